# Dobrzeniecka's result tables, and the book's own checks of them.
# `claim.read_rows` explains the fields.

shared:
  - &ewt UD English EWT in place of the paper's treebank.
  - &authors The authors' one-pass INLP, and concept-erasure's defaults for LEACE; one seed.
  - &converged INLP's probes are trained to convergence.
  - &probe The probe that judges is trained to convergence, on the eraser's own rows.
  - &retraining The decoder is frozen, with 4,000 targets.
  - &sample Masked, there are 30,000 training and 10,000 test pieces.
  - &early The paper has over a million. INLP stops sooner here than it did there, and so its control is smaller.
  - &precise MP and LEACE erase more precisely than INLP.
  - &pass MP and LEACE do more harm than as many random directions.
  - &fails On two properties, INLP does no more harm than a comparable random removal.

rows:
  - source: Dobrzeniecka Table 1
    claim: "Unmasked: each eraser leads to a large drop in a probe's accuracy."
    paper: From 77 to 92% before, to 10 to 34% after.
    page: amnesic/probing
    evidence: fig-amnesic-probing
    setup: [*ewt, *authors, *probe]
    rule: probing
    run: {name: amnesic-authors, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: MP and LEACE pass the information control."
    main: *pass
    paper: On every property, each does more harm than as many random directions.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt]
    rule: precise pass
    run: {name: amnesic, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: INLP costs more accuracy than MP and LEACE do."
    main: *precise
    paper: On every property, by 13 points or more.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*ewt, *authors]
    rule: precision
    run: {name: amnesic-authors, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 2
    claim: "Unmasked: INLP fails the information control on dep and f-pos."
    main: *fails
    paper: Its control removes 779 and 765 directions, and does more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*ewt, *authors]
    rule: inlp fails
    run: {name: amnesic-authors, setting: unmasked, property: [dep, f-pos]}

  - source: Dobrzeniecka Table 4
    claim: "Unmasked: gold labels restore more accuracy after MP and LEACE than after INLP."
    main: *precise
    paper: By 0.2 to 10 points.
    page: amnesic/selectivity
    evidence: amnesic-gold-labels
    setup: [*ewt, *converged, *retraining]
    rule: selectivity
    run: {name: amnesic, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 12
    claim: "Unmasked: INLP changes the vectors far more than MP and LEACE do."
    main: *precise
    paper: It lowers the rank by 198 to 629, and they by at most 34.
    page: amnesic/damage
    evidence: fig-amnesic-geometry
    setup: [*ewt, *authors]
    rule: geometry
    run: {name: amnesic-authors, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 6
    claim: "Masked: each eraser leads to a large drop in a probe's accuracy."
    paper: From 73 to 84% before, to 11 to 28% after.
    page: amnesic/probing
    evidence: fig-amnesic-probing
    setup: [*ewt, *authors, *sample, *probe]
    rule: probing
    run: {name: amnesic-authors, setting: masked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 8
    claim: "Masked: MP and LEACE pass the information control."
    main: *pass
    paper: On every property, each does more harm than as many random directions.
    page: amnesic/damage
    evidence: fig-amnesic-damage
    setup: [*ewt, *sample]
    rule: precise pass
    run: {name: amnesic, setting: masked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 8
    claim: "Masked: INLP costs more accuracy than MP and LEACE do."
    main: *precise
    paper: On every property, by 13 points or more.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*ewt, *authors, *sample]
    rule: precision
    run: {name: amnesic-authors, setting: masked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 8
    claim: "Masked: INLP fails the information control on dep and f-pos."
    main: *fails
    paper: Its control removes 738 and 900 directions, and does more harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*ewt, *authors, *sample, *early]
    rule: inlp fails
    run: {name: amnesic-authors, setting: masked, property: [dep, f-pos]}

  - source: Dobrzeniecka Table 9
    claim: "Masked: gold labels restore more accuracy after MP and LEACE than after INLP."
    main: *precise
    paper: By 0.2 to 3 points.
    page: amnesic/selectivity
    evidence: amnesic-gold-labels
    setup: [*ewt, *sample, *converged, *retraining]
    rule: selectivity
    run: {name: amnesic, setting: masked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Table 7
    claim: "Masked: INLP changes the vectors far more than MP and LEACE do."
    main: *precise
    paper: It lowers the rank by 210 to 440, and they by at most 37.
    page: amnesic/damage
    evidence: fig-amnesic-geometry
    setup: [*ewt, *authors, *sample]
    rule: geometry
    run: {name: amnesic-authors, setting: masked, property: [dep, f-pos, c-pos]}

  - source: Dobrzeniecka Tables 2 and 8
    claim: "INLP passes the information control on c-pos."
    paper: There 240 random directions do less harm than INLP.
    page: amnesic/damage
    evidence: amnesic-authors
    setup: [*ewt, *authors, *sample]
    rule: inlp passes
    run: {name: amnesic-authors, setting: [unmasked, masked], property: c-pos}

  - source: Dobrzeniecka Table 3
    claim: "Erasing c-pos mainly harms the prediction of function words."
    paper: Conjunctions, determiners and pronouns lose 50 to 80 points.
    page: amnesic/damage
    evidence: fig-amnesic-categories
    setup: [*ewt, *converged, *sample]
    rule: categories
    run: {name: amnesic, setting: [unmasked, masked], property: c-pos}

  - source: This book, amnesic probing
    claim: "Unmasked: after MP and LEACE, a probe trained on rows that the eraser never saw still reads the property."
    paper: not claimed; its probe trains on the eraser's own rows
    page: amnesic/probing
    evidence: amnesic-unseen
    setup: [*ewt]
    rule: unseen
    run: {name: amnesic-unseen, setting: unmasked, property: [dep, f-pos, c-pos]}

  - source: This book, amnesic probing
    claim: "Masked: after MP and LEACE, a probe trained on rows that the eraser never saw still reads the property."
    paper: not claimed; its probe trains on the eraser's own rows
    page: amnesic/probing
    evidence: amnesic-unseen
    setup: [*ewt, *sample]
    rule: unseen
    run: {name: amnesic-unseen, setting: masked, property: [dep, f-pos, c-pos]}

  - source: This book, amnesic probing
    claim: "The authors' INLP costs more than a random removal of its own rank."
    paper: not claimed; its control has INLP's nominal count, which is larger
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt, *authors, *sample]
    rule: equal rank
    run: {name: amnesic-authors, setting: [unmasked, masked], property: [dep, f-pos, c-pos]}

  - source: This book, amnesic probing
    claim: "Masked, and run for all 20 rounds, the authors' INLP fails the paper's control on dep and f-pos."
    paper: not claimed; its INLP ran for 18 and 20 rounds there
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt, *authors, *sample]
    rule: unstopped
    run: {name: amnesic-authors, setting: masked, property: [dep, f-pos]}

  - source: This book, amnesic probing
    claim: "With probes that converge, INLP passes even the paper's control."
    paper: not claimed; its probes get one pass a round
    page: amnesic/damage
    evidence: amnesic-equal-rank
    setup: [*ewt, *converged, *sample]
    rule: converged
    run: {name: amnesic, setting: [unmasked, masked], property: [dep, f-pos, c-pos]}

  - source: This book, amnesic probing
    claim: "Gold labels help more after erasure than they do with nothing erased."
    paper: not claimed; it compares gold labels only with an untrained network
    page: amnesic/selectivity
    evidence: fig-amnesic-selectivity
    setup: [*ewt, *converged, *sample, *retraining]
    rule: restoration
    run: {name: amnesic, setting: [unmasked, masked], property: [dep, f-pos, c-pos]}
