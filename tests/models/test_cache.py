import pytest
import torch

from repro.tensor_file import cached

TENSORS = {"vectors": torch.arange(6.0).view(2, 3), "count": torch.tensor(3)}


def computations():
    """How often the tensors were computed in getting them once."""
    calls = []
    found = cached("vectors", "key", lambda: calls.append(1) or TENSORS)
    torch.testing.assert_close(found, TENSORS, rtol=0, atol=0)
    return len(calls)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-1] + b"\x01",
        lambda content: content[:-4],
        lambda content: content.replace(b"[2,3]", b"[3,2]"),
        lambda content: content.replace(b"F32", b"I32"),
        lambda content: content.replace(b"description", b"descriptioz"),
        lambda content: b"",
    ],
)
def test_a_damaged_entry_is_computed_again(own_cache, damage):
    assert [computations(), computations()] == [1, 0]
    path = own_cache / "vectors" / "key.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    assert [computations(), computations()] == [1, 0]
