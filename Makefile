PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: book test benchmark gpu install clean

book: $(READY)
	$(BIN)/jupyter-book build book/ --warningiserror --nitpick --keep-going

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest --numprocesses auto --dist loadfile

benchmark: $(READY)
	$(BIN)/python -m benchmarks

# It installs nothing, so that it runs without a network: in .venv if that is there, or else in
# PYTHON. It skips tests/conftest.py, which needs the tools of the other tests.
# DEVICE=cpu is a rehearsal, at toy sizes, that publishes nothing.
DEVICE := cuda
gpu: RUN = PYTHONPATH="src:$$PYTHONPATH" HF_HUB_OFFLINE=1 REPRO_CACHE="$${REPRO_CACHE:-build/cache}" \
	$(or $(wildcard $(BIN)/python),$(PYTHON))
gpu:
ifneq ($(DEVICE),cpu)
	@$(RUN) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch finds no GPU.")'
endif
	$(RUN) -m pytest --noconftest tests/test_devices.py
	$(RUN) -m benchmarks --device $(DEVICE) --generated --only scrub erasers bert \
		$(if $(filter cpu,$(DEVICE)),--small,--publish)

install: $(READY)

clean:
	rm -rf book/_build

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[book,dev]"
	touch $@
