"""The ledger: each claim of the two papers, beside our evidence and a verdict."""

from repro.study.claims import adversarial, amnesic, amnesic_tables, inlp_figures, theory
from repro.study.claims.claim import Claim, Verdict

__all__ = ["Claim", "Verdict", "all_claims"]


def all_claims() -> list[Claim]:
    """Theory is checked afresh, and experiments are judged from the published tables."""
    return (
        theory.claims()
        + inlp_figures.claims()
        + adversarial.claims()
        + amnesic_tables.claims()
        + amnesic.checked()
        + amnesic_tables.claims("bridge.yaml")
    )
