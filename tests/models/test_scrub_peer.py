"""Scrubbing agrees with concept-erasure's scrubber, bridged to this version of transformers."""

from pathlib import Path

import pytest
import torch


@pytest.mark.parametrize("family", ["llama", "gpt_neox"])
def test_every_norm_is_scrubbed_as_concept_erasure_scrubs_it(family, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks._scrub import make_case, peer, same_states

    case = make_case("cpu", texts=8, width=32, depth=3, words=500, family=family)
    torch.manual_seed(0)
    for name, module in case.model.named_modules():
        # In GPT-NeoX the peer fits the second norm on the output of the first, which that norm
        # never reads. That comes to the same only while the first has weight 1 and bias 0.
        if family == "gpt_neox" and name.endswith("input_layernorm"):
            module.eps = 1e-12
        elif name.endswith("norm"):
            module.eps = 1e-12
            for weight in module.parameters():
                weight.data += 0.2 * torch.randn_like(weight)
    scrubber = peer(case)
    assert len(scrubber.erasers) == 6
    agrees, evidence = same_states(case, scrubber)
    assert agrees, evidence
    assert not same_states(case, scrubber, eraser="MP, centred")[0]
