"""Dobrzeniecka's side claims, which need no table of results."""

import numpy as np

from repro.study import dobrzeniecka as paper
from repro.study.claims.claim import Claim, Verdict
from repro.study.claims.judging import at, published_rows
from repro.study.simulations import leak_from_outliers

_PAGE = "amnesic/arithmetic"


def checked() -> list[Claim]:
    return [_rising_rank(), _random_control(), _outliers()]


def _rising_rank() -> Claim:
    ranks = at(published_rows("amnesic-authors", property="c-pos"), table="ranks").iloc[0]
    real, seeming = ranks["rank"], ranks["before"] - ranks["after"]
    return Claim(
        "Dobrzeniecka Table 12",
        "MP raises the rank of the vectors.",
        "a rank change of −17 for 12 classes, perhaps from removing noise",
        f"No linear map raises a rank. On our vectors MP removes {real:.0f} dimensions, which "
        f"NumPy's default cut-offs report as {seeming:.0f} if the result has a finer dtype.",
        Verdict.FAILS if seeming < real else Verdict.INCONCLUSIVE,
        _PAGE,
        rule="The paper's way of measuring understates a known loss of rank.",
        setup="Unmasked c-pos, on UD English EWT.",
        evidence="fig-rank-cut-offs",
    )


def _random_control() -> Claim:
    row = at(paper.printed(), setting="unmasked", method="INLP").iloc[0]
    count, lost = int(row["nominal"]), int(row["rank change"])
    span = np.linalg.matrix_rank(np.random.default_rng(0).uniform(-1, 1, (count, paper.WIDTH)))
    return Claim(
        "Dobrzeniecka Section 3",
        "The random control removes an amount comparable to what INLP removes.",
        f"for dep, {count} random directions, and a rank change of {lost}",
        f"{count} random directions span {span} of the {paper.WIDTH} dimensions.",
        Verdict.FAILS if lost < span == paper.WIDTH else Verdict.HOLDS,
        _PAGE,
        rule="It fails if the control deletes the whole space and INLP does not.",
        evidence="nominal-count",
        main="On two properties, INLP does no more harm than a comparable random removal.",
    )


def _outliers() -> Claim:
    clean, dirty = leak_from_outliers(0), leak_from_outliers(300)
    shown = max(clean["MP"], dirty["MP, trimmed"]) < 0.6 and dirty["MP"] > 0.8
    return Claim(
        "Dobrzeniecka Section 5",
        "MP is sensitive to outliers.",
        "argued, not measured; it suggests removing them first",
        f"With 1% of far outliers, a probe's accuracy after MP rises from {clean['MP']:.2f} to "
        f"{dirty['MP']:.2f}; trimming brings it to {dirty['MP, trimmed']:.2f}. After LEACE it is "
        f"{dirty['LEACE']:.2f}.",
        Verdict.HOLDS if shown else Verdict.NOT_REPRODUCED,
        _PAGE,
        rule="Accuracy is above 0.8 with outliers, and below 0.6 without them or after trimming.",
        setup="Two Gaussian classes. The outliers lie 300 standard deviations away.",
        evidence="fig-outliers",
    )
