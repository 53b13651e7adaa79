# This book's own tests of amnesic probing. Neither paper makes these claims.
# `claim.read_rows` explains the fields.

shared:
  - &clean-heads Heads built to ignore the concept, at κ = 0.9; 20 runs.
  - &ewt UD English EWT in place of the paper's treebank.

rows:
  - source: This book, clean heads
    claim: MP and LEACE damage a classifier that ignores a correlated concept, as INLP does.
    paper: not claimed; Kumar et al. conjecture it of other methods that are based on a probe
    page: bridge/clean-heads
    evidence: fig-conviction
    setup: [*clean-heads]
    rule: damage
    run:
      name: conviction
      scenario: [gaussian, synthetic]
      kappa: 0.9

  - source: This book, clean heads
    claim: With MP or LEACE, passing both controls shows that the model uses the concept.
    paper: not claimed; Dobrzeniecka et al. take a pass as evidence that the loss is due to the concept
    page: bridge/clean-heads
    evidence: fig-conviction
    setup: [*clean-heads]
    rule: acquittal
    run:
      name: conviction
      scenario: [gaussian, synthetic]
      kappa: 0.9

  - source: This book, placebo
    claim: Only a property that means something costs more than random directions.
    paper: not claimed; neither paper tries a meaningless property
    page: bridge/clean-heads
    evidence: fig-placebo-accuracy
    setup: [*ewt]
    rule: placebo
    run:
      name: amnesic
      setting: [unmasked, masked]
      property: [dep, f-pos, c-pos]
