"""Where models come from: the hub or a folder. No remote code is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from os.path import expanduser
from pathlib import Path
from typing import Any

import torch

from repro.errors import InputError, MissingDataError
from repro.files import AnyPath
from repro.tensors import choose_device

_CLASSES = {
    "encoder": "AutoModel",
    "classifier": "AutoModelForSequenceClassification",
    "language model": "AutoModelForMaskedLM",  # or, if it is a decoder, the next
    "causal language model": "AutoModelForCausalLM",
}


def load_pretrained(
    name: AnyPath, kind: str = "encoder", device: Any = "cpu", dtype: torch.dtype | str = "auto"
) -> tuple[Any, Any]:
    """The model, in its own dtype unless one is given, and its tokenizer.

    Every weight must come from the checkpoint, except an encoder's pooler.
    """
    import transformers

    name, device = expanduser(name), choose_device(device)  # noqa: PTH111 (keeps a hub's name)
    with loading(name, kind):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if kind == "language model" and is_decoder(config):
            kind = "causal language model"
        model, report = getattr(transformers, _CLASSES[kind]).from_pretrained(
            name, dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
    made_up = [key for key in report["missing_keys"] if kind != "encoder" or "pooler" not in key]
    if made_up:
        raise InputError(f"{name} is not a trained {kind}: it lacks {min(made_up)}.")
    with loading(name, "tokenizer"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    return model.to(device), tokenizer


def is_decoder(config: Any) -> bool:
    """Whether each token sees only those before it, whatever head the model has."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    if type(config) in MODEL_FOR_MASKED_LM_MAPPING or config.model_type == "xlnet":
        return bool(getattr(config, "is_decoder", False))
    return type(config) in MODEL_FOR_CAUSAL_LM_MAPPING


@contextmanager
def quietly() -> Iterator[None]:
    """Without this, a checkpoint saved with another head draws a report on unused weights."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def saving() -> Iterator[None]:
    try:
        with quietly():
            yield
    except Exception as error:  # on a full disk, safetensors and tokenizers raise no OSError
        raise OSError(f"The model could not be written, so nothing was: {error}") from error


@contextmanager
def loading(name: str, part: str) -> Iterator[None]:
    """Load the tokenizer, or a kind of model, quietly. A failure becomes one line."""
    try:
        with quietly():
            yield
    except Exception as error:  # each file format has errors of its own, some a bare Exception
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        if "Unrecognized configuration class" in cause:  # the rest lists every class that is
            raise InputError(f"{name} is not a {part}.") from error
        if not Path(name).is_dir():
            raise MissingDataError(
                f"Could not load the {part} {name!r}: {cause}. Check the name, or download it "
                "from huggingface.co on another machine and pass its folder."
            ) from error
        raise InputError(
            f"{name} has no {part} that can be read: {cause}. If its files are missing or damaged, "
            "copy them again, or in a Git clone run `git lfs pull`."
        ) from error
