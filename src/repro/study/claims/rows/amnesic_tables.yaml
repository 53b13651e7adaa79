# Dobrzeniecka's result tables. A run of `amnesic` takes every published seed.
# `claim.read_rows` explains the fields.

shared:
  - &ewt UD English EWT in place of the paper's treebank, and probes trained to convergence.
  - &retraining The decoder is frozen, with 4,000 targets.
  - &masked-sizes 30,000 training and 10,000 test pieces.
  - &authors UD English EWT. One-pass INLP and concept-erasure's defaults.

rows:
  - source: Dobrzeniecka Table 1
    claim: "Unmasked: each eraser brings a probe down to about the majority class."
    paper: From 73 to 92% before, to 10 to 34% after.
    page: amnesic/probing
    evidence: fig-amnesic-probing
    setup: [*ewt]
    rule: probing
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: MP and LEACE pass the information control."
    paper: On every property, each does more harm than as many random directions.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt]
    rule: precise pass
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: INLP costs more accuracy than MP and LEACE do."
    paper: On every property, by 13 points or more.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt]
    rule: inlp costs more
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: INLP fails the information control on dep and f-pos."
    paper: There, as many random directions do more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt]
    rule: inlp fails
    run:
      name: amnesic
      property: [dep, f-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 4
    claim: "Unmasked: gold labels restore more accuracy after MP and LEACE than after INLP."
    paper: By 0.2 to 10 points.
    page: amnesic/selectivity
    evidence: amnesic-gold-labels
    setup: [*ewt, *retraining]
    rule: selectivity
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 12
    claim: "Unmasked: INLP changes the vectors far more than MP and LEACE do."
    paper: It lowers the rank by 198 to 629, and they by at most 37.
    page: amnesic/geometry
    evidence: fig-amnesic-geometry
    setup: [*ewt]
    rule: geometry
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: unmasked

  - source: Dobrzeniecka Table 6
    claim: "Masked: each eraser brings a probe down to about the majority class."
    paper: From 73 to 92% before, to 10 to 34% after.
    page: amnesic/probing
    evidence: fig-amnesic-probing
    setup: [*ewt, *masked-sizes]
    rule: probing
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: masked

  - source: Dobrzeniecka Table 8
    claim: "Masked: MP and LEACE pass the information control."
    paper: On every property, each does more harm than as many random directions.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt, *masked-sizes]
    rule: precise pass
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: masked

  - source: Dobrzeniecka Table 8
    claim: "Masked: INLP costs more accuracy than MP and LEACE do."
    paper: On every property, by 13 points or more.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt, *masked-sizes]
    rule: inlp costs more
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: masked

  - source: Dobrzeniecka Table 8
    claim: "Masked: INLP fails the information control on dep and f-pos."
    paper: There, as many random directions do more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt, *masked-sizes]
    rule: inlp fails
    run:
      name: amnesic
      property: [dep, f-pos]
      setting: masked

  - source: Dobrzeniecka Table 9
    claim: "Masked: gold labels restore more accuracy after MP and LEACE than after INLP."
    paper: By 0.2 to 10 points.
    page: amnesic/selectivity
    evidence: amnesic-gold-labels
    setup: [*ewt, *masked-sizes, *retraining]
    rule: selectivity
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: masked

  - source: Dobrzeniecka Table 7
    claim: "Masked: INLP changes the vectors far more than MP and LEACE do."
    paper: It lowers the rank by 198 to 629, and they by at most 37.
    page: amnesic/geometry
    evidence: fig-amnesic-geometry
    setup: [*ewt, *masked-sizes]
    rule: geometry
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: masked

  - source: Dobrzeniecka Table 3
    claim: Erasing c-pos mainly harms the prediction of function words.
    paper: Conjunctions, determiners and pronouns lose 50 to 80 points.
    page: amnesic/categories
    evidence: fig-amnesic-categories
    setup: [*ewt]
    rule: categories
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: [unmasked, masked]

  - source: Dobrzeniecka Section 4
    claim: On dep and f-pos, removing as many random dimensions does as much harm as INLP.
    paper: The control is called comparable, and has INLP's nominal count.
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt]
    rule: equal rank
    run:
      name: amnesic
      property: [dep, f-pos]
      setting: [unmasked, masked]

  - source: Dobrzeniecka Section 3, step 3
    claim: Gold labels win back accuracy that erasure took.
    paper: Accuracy with gold labels is compared with an untrained network's.
    page: amnesic/selectivity
    evidence: fig-amnesic-selectivity
    setup: [*ewt, *retraining]
    rule: restoration
    run:
      name: amnesic
      property: [dep, f-pos, c-pos]
      setting: [unmasked, masked]

  - source: Dobrzeniecka Table 2
    claim: "Unmasked, with the authors' settings: LEACE passes the information control."
    paper: On every property, it does more harm than as many random directions.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*authors]
    rule: precise pass
    run:
      name: amnesic-authors
      property: [dep, f-pos, c-pos]
      seed: 0

  - source: Dobrzeniecka Table 2
    claim: "Unmasked, with the authors' settings: INLP fails the information control on dep."
    paper: As many random directions do more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*authors]
    rule: inlp as printed
    run:
      name: amnesic-authors
      property: dep
      seed: 0

  - source: Dobrzeniecka Table 2
    claim: "Unmasked, with the authors' settings: INLP fails the information control on f-pos."
    paper: As many random directions do more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*authors]
    rule: inlp as printed
    run:
      name: amnesic-authors
      property: f-pos
      seed: 0

  - source: Dobrzeniecka Table 2
    claim: "Unmasked, with the authors' settings: INLP passes the information control on c-pos."
    paper: As many random directions do less harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*authors]
    rule: inlp as printed
    run:
      name: amnesic-authors
      property: c-pos
      seed: 0
