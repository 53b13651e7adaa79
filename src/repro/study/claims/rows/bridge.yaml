# What each paper says of the other's ground.
# `claim.read_rows` explains the fields.

shared:
  - &clean-heads Heads built to ignore the concept, at κ = 0.9; 30 runs.
  - &ewt UD English EWT in place of the paper's treebank, and probes trained to convergence.

rows:
  - source: Kumar Appendix B
    claim: Other methods that erase after training can be expected to damage a clean classifier too.
    paper: conjectured; the revised text says it under Limitations, of methods based on a probe
    revised: unchanged
    page: bridge/clean-heads
    evidence: fig-conviction
    setup: [*clean-heads]
    rule: damage
    run:
      name: conviction
      scenario: [gaussian, synthetic]
      kappa: 0.9

  - source: Dobrzeniecka Section 4
    claim: With MP or LEACE, passing both controls shows that the model uses the property.
    paper: argued; never tried on a model that is known not to
    page: bridge/clean-heads
    evidence: fig-conviction
    setup: [*clean-heads]
    rule: acquittal
    run:
      name: conviction
      scenario: [gaussian, synthetic]
      kappa: 0.9

  - source: Dobrzeniecka Section 3, step 2
    claim: Beating the random control ties the loss to the property that was erased.
    paper: argued; never tried on a meaningless property
    page: bridge/placebo
    evidence: fig-placebo-accuracy
    setup: [*ewt, "Ten nonsense properties for each real one."]
    rule: placebo
    run:
      name: amnesic
      setting: [unmasked, masked]
      property: [dep, f-pos, c-pos]
