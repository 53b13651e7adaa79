"""Scrubbing every norm of a small LLaMA with random weights, and running it once folded."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks._erasers import EXACT
from benchmarks._pairs import Pair, Setup, close, cost, has_peer
from repro import scrub
from repro.tensors import seeded

_TAGS, _LENGTH = 17, 128  # as many tags as there are parts of speech; tokens in each text
_PEER_BATCH = 8  # texts; its default for LLaMA, 1, is slower


class Case(NamedTuple):
    model: Any
    tokenizer: Any
    ids: Any  # (texts, tokens)
    tags: Any


def make_case(
    device: Any, texts: int, width: int, depth: int, words: int, family: str = "llama"
) -> Case:
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=words,
        hidden_size=width,
        intermediate_size=width * 43 // 16,  # LLaMA's proportion
        num_hidden_layers=depth,
        num_attention_heads=max(2, width // 64),
    )
    with seeded(0):
        model = transformers.AutoModelForCausalLM.from_config(config).eval().to(device)
    core = Tokenizer(models.WordLevel({str(word): word for word in range(words)}, "0"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    ids = np.random.default_rng(0).integers(words, size=(texts, _LENGTH))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core)
    return Case(model, tokenizer, ids, ids % _TAGS)


def ours(case: Case, **options: Any) -> Any:
    return scrub(case.model, case.tokenizer, case.ids, concept=case.tags, at="all", **options)


def peer(case: Case) -> Any:
    """concept-erasure's own scrubber, with plain LEACE. It also works out the model's loss.

    Version 0.2.4 does not run on transformers 5, so three things are bridged: the arguments of an
    attention layer, the name of GPT-NeoX's head, and a slip that asks an eraser for its `.eraser`.
    """
    from concept_erasure import LeaceEraser, LeaceFitter
    from concept_erasure.scrubbing import llama, neox
    from datasets import ClassLabel, Dataset, Features, Sequence, Value

    model, base = case.model, case.model.base_model
    is_llama = model.config.model_type == "llama"
    columns = {"input_ids": Value("int64"), "tag": ClassLabel(_TAGS)}
    features = Features({name: Sequence(kind) for name, kind in columns.items()})
    train = Dataset.from_dict({"input_ids": case.ids, "tag": case.tags}, features)

    def attend(forward: Any, states: Any, mask: None = None, position_ids: Any = None) -> Any:
        rotation = base.rotary_emb(states, position_ids)
        return forward(states, attention_mask=mask, position_embeddings=rotation)[0], None, None

    module, run = (llama, llama.scrub_llama) if is_llama else (neox, neox.scrub_neox)
    head = model.get_output_embeddings()
    with ExitStack() as stack:
        for layer in base.layers:
            attention = layer.self_attn if is_llama else layer.attention
            bridge = partial(attend, attention.forward)
            stack.enter_context(patch.object(attention, "forward", bridge))
        stack.enter_context(patch.dict(vars(model), embed_out=head))
        stack.enter_context(patch.object(LeaceEraser, "eraser", property(lambda e: e), create=True))
        stack.enter_context(patch.object(module, "LeaceFitter", partial(LeaceFitter, **EXACT)))
        stack.enter_context(patch.object(module, "tqdm", lambda items, **_: items))
        scrubber = run(model, train, "tag", _PEER_BATCH)[0]
        scrubber.erasers = {name: kept.eraser for name, kept in scrubber.erasers.items()}
    return scrubber


@torch.no_grad()
def same_states(case: Case, scrubber: Any, **options: Any) -> tuple[bool, str]:
    """Compare what leaves the last block, since the peer leaves the final norm alone.

    The peer treats a text's first token as any other, so for this ours must too.
    """
    with patch("repro.models._transformer.is_decoder", lambda _: False):
        edit = ours(case, **options)
    base, found = case.model.base_model, []
    ids = torch.tensor(case.ids[:2, ::-1].copy(), device=base.device)
    final = base.get_submodule(list(edit.maps)[-1].module.split(".", 1)[1])
    with final.register_forward_pre_hook(lambda _, states: found.append(states[0])):
        for erasure in (edit.applied(case.model), scrubber.scrub(case.model)):
            with erasure:
                base(ids)
    return close(*found, tolerance=5e-3)


def pairs(setup: Setup) -> Iterator[Pair]:
    texts, width, depth = setup.size(160, 8), setup.size(288, 32), setup.size(6, 2)
    # Both must run each block once. A tiny vocabulary compares like with like: with a real one,
    # most of the peer's time goes on its loss, which cannot be switched off.
    vocabularies = ((setup.size(500, 200), 1, 5), (setup.size(32_000, 500), 2, 3))
    for words, target, repeats in vocabularies if has_peer("scrub") else ():
        sizes = (setup.device, texts, width, depth, words)
        case = make_case(*sizes)
        yield Pair(
            f"scrub, {case.ids.size:,} tokens through {depth} layers of {width}, {words:,} words",
            "concept-erasure's scrubber",
            target,
            partial(ours, case),
            partial(peer, case),
            partial(_compare, case, sizes if target == 1 and not setup.small else None),
            repeats,
        )
    case = make_case(setup.device, texts, width, depth, vocabularies[0][0])
    edit = ours(case._replace(ids=case.ids[:48], tags=case.tags[:48]))
    plain, ids = edit.fold(case.model), torch.tensor(case.ids[:8], device=setup.device)

    @torch.no_grad()
    def logits(model: Any) -> Any:
        return model(ids, use_cache=False).logits

    def as_hooked(folded: Any, _: Any) -> tuple[bool, str]:
        with edit.applied(case.model):
            agrees, evidence = close(folded, logits(case.model))
        return agrees, f"{evidence} from the model with hooks"

    folded, untouched = partial(logits, plain), partial(logits, case.model)
    yield Pair(
        "Inference of a folded model", "the untouched model", 0.95, folded, untouched, as_hooked, 15
    )


def measurements(setup: Setup) -> Iterator[dict[str, Any]]:
    """Time and peak memory at the usual size and at ten times it, in the rows of `_scale`."""
    width, depth = setup.size(256, 32), setup.size(2, 1)
    for texts in (setup.size(160, 4), setup.size(1600, 40)):
        yield {
            "work": f"scrub, {depth} layers of {width}",
            "rows": texts * _LENGTH,
            "file": texts * _LENGTH * width * 4 // 10**6,  # one layer's activations
        } | _apart(ours, (setup.device, texts, width, depth, 2000))


def _compare(case: Case, sizes: Any, _: Any, scrubber: Any) -> tuple[bool, str]:
    agrees, evidence = same_states(case, scrubber)
    if sizes:
        own, other = (_apart(work, sizes)["memory"] for work in (ours, peer))
        evidence += f"; peak memory {own:,} MB against {other:,} MB"
    return agrees, evidence


def _apart(work: Callable[[Case], Any], sizes: Any) -> dict[str, float]:
    """In a process of its own, whose allocator holds no spare room from earlier work."""
    context = get_context("forkserver")
    context.set_forkserver_preload([__name__, "concept_erasure.scrubbing.llama", "datasets"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_measure, work, sizes).result()


def _measure(work: Callable[[Case], Any], sizes: Any) -> dict[str, float]:
    return cost(partial(work, make_case(*sizes)))
