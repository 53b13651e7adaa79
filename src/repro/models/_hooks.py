"""Reading and changing what passes through a torch model, and leaving the model as it was."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import deepcopy
from typing import Any, Literal, NamedTuple, NoReturn
from unittest.mock import patch  # the standard way to set an attribute for one block

import torch
from torch import Tensor, nn

from repro.errors import InputError
from repro.tensors import full_precision

Change = Callable[[Tensor], Tensor]
Arguments = Mapping[str, Any]  # a model's keyword arguments


class Site(NamedTuple):
    """A place in a model: the input or the output of the module of that name."""

    module: str
    side: Literal["input", "output"]

    def __str__(self) -> str:
        return f"the {self.side} of {self.module}"


@contextmanager
def nested(blocks: Iterable[AbstractContextManager[Any]]) -> Iterator[None]:
    """One `with` block for many."""
    with ExitStack() as stack:
        for block in blocks:
            stack.enter_context(block)
        yield


def hooked(model: nn.Module, changes: Mapping[Site, Change]) -> AbstractContextManager[None]:
    """Inside the block, the states at each site pass through its change."""
    return nested(_hook(model, site, change) for site, change in changes.items())


def remembering(
    model: nn.Module, names: Iterable[str], outputs: dict[str, Any]
) -> AbstractContextManager[None]:
    """Inside the block, a named module runs only if its output is not yet in `outputs`."""

    def remembered(name: str) -> AbstractContextManager[Any]:
        module = model.get_submodule(name)
        forward = module.forward

        def once(*args: Any, **kwargs: Any) -> Any:
            if name not in outputs:
                outputs[name] = forward(*args, **kwargs)
            output = outputs[name]  # of which the model gets a copy, as it may change it in place
            return output.clone() if isinstance(output, Tensor) else deepcopy(output)

        return patch.object(module, "forward", once)

    return nested(map(remembered, names))


def read(model: nn.Module, site: Site, inputs: Arguments) -> Tensor:
    """The states at `site`, before any change to an output. The model runs no further."""

    def stop(states: Tensor) -> NoReturn:
        raise _Reached(states)

    try:
        with hooked(model, {site: stop}):
            model(**inputs)
    except _Reached as reached:
        states: Tensor = reached.args[0]
        return states
    raise InputError(f"This model is not supported: {site} cannot be read.")


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Run unpadded batches, uncompiled and in the model's dtype, with no dropout or gradients."""
    with (
        ExitStack() as stack,
        torch.no_grad(),
        full_precision(),
        torch.compiler.set_stance("force_eager"),
    ):
        for module in model.modules():
            stack.callback(setattr, module, "training", module.training)
        config = model.config.get_text_config()
        if getattr(config, "pad_token_id", 0) is None and not model.can_generate():
            # A decoder that classifies refuses a batch without one. No token has this id.
            stack.enter_context(patch.object(config, "pad_token_id", -1))
        model.eval()
        yield


def _hook(model: nn.Module, site: Site, change: Change) -> Any:
    def among(value: Any) -> Any:  # the states come alone, or first in a tuple
        return change(value) if isinstance(value, Tensor) else (change(value[0]), *value[1:])

    def before(_: nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
        if args:
            return among(args), kwargs
        return args, kwargs | {"hidden_states": change(kwargs["hidden_states"])}

    module = model.get_submodule(site.module)
    if site.side == "input":
        return module.register_forward_pre_hook(before, with_kwargs=True)
    # First in line, so that the hooks with which transformers records hidden states see it.
    return module.register_forward_hook(lambda *call: among(call[-1]), prepend=True)


class _Reached(Exception):
    """Ends a forward pass early."""
