"""Fitting and applying MP and LEACE."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from benchmarks._pairs import Limit, Pair, Setup, close, has_peer, timed
from repro import Leace, MeanProjection

CLASSES = 45
# Without its shrinkage and its cut-off, concept-erasure finds the same map as we do.
EXACT = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-4}


def labelled_vectors(rows: int, width: int) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    concept = torch.randint(CLASSES, (rows,))
    X = torch.randn(rows, width).mul_(torch.linspace(0.5, 2, width))
    return X.add_((torch.randn(CLASSES, width) / 4)[concept]), concept


def pairs(setup: Setup) -> Iterator[Pair]:
    data = labelled_vectors(setup.size(200_000, 4000), setup.size(768, 96))
    X, concept = (values.to(setup.device) for values in data)
    flops, rate = len(X) * X.shape[1] ** 2, _product_rate(X)  # Σ x xᵀ is symmetric
    reading = _fastest(lambda: X.sum())
    products = Limit(f"matrix products at {rate / 1e9:,.0f} GFLOP/s", flops / rate)
    bandwidth = Limit(f"memory read at {X.nbytes / reading / 1e9:,.0f} GB/s", reading)
    for name, dtype in {"float32": torch.float32, "float64": torch.float64}.items():
        yield Pair(
            "MP fit, {:,} × {}, {} classes".format(*X.shape, CLASSES),
            f"one pass that sums the matrix, in {name}",
            1 / 3,
            lambda: MeanProjection().fit(X, concept=concept),
            lambda dtype=dtype: sum(rows.sum(0, dtype=dtype) for rows in X.split(1024)),
            lambda ours, total: close(ours._moments.mean * len(X), total),
            repeats=9,
            limit=bandwidth,
        )
    if not has_peer("LEACE"):
        return
    from concept_erasure import LeaceEraser

    quantity, indicators = X[:, 0] + torch.randn_like(X[:, 0]), one_hot(concept).float()
    kinds = {f"{CLASSES} classes": (concept, indicators), "a quantity": (quantity, quantity)}
    for kind, (ours, theirs) in kinds.items():
        yield Pair(
            f"LEACE fit, the same vectors, {kind}",
            "concept-erasure",
            2,
            lambda z=ours: Leace().fit(X, concept=z),
            lambda z=theirs: LeaceEraser.fit(X, z, **EXACT),
            lambda ours, peer: close(ours.transform(X[:1000]), peer(X[:1000])),
            limit=products,
        )
    eraser, peer = Leace().fit(X, concept=concept), LeaceEraser.fit(X, indicators, **EXACT)
    yield Pair(
        f"Applying an eraser of rank {eraser.rank_}, input checks included",
        "concept-erasure",
        1,
        lambda: eraser.transform(X),
        lambda: peer(X),
        lambda ours, theirs: close(ours[::50], theirs[::50]),
    )


def _product_rate(X: Tensor) -> float:
    """Float32 operations a second in a square product, by the faster of torch and NumPy."""
    side = min(4 * X.shape[1], len(X))
    square = torch.randn(side, side, device=X.device)
    matrices = [square, square.numpy()] if X.is_cpu else [square]
    return 2 * side**3 / min(_fastest(lambda m=m: m @ m) for m in matrices)


def _fastest(work: Callable[[], object]) -> float:
    return min(timed(work)[0] for _ in range(5))
