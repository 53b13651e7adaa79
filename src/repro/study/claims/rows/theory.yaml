# Part I, and the linear algebra of Part III. Each `rule` is a function in theory.py or
# theory_probes.py. `claim.read_rows` explains the fields.

rows:
  - source: Kumar Lemma 3.1
    main: In theory, a probe reads features that are not the concept's, even when it needs none.
    claim: A max-margin probe uses the task block if that separates its margin points
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: leak
    rule: _sufficiency
    run: {of_probe: true}

  - source: Kumar Lemma C.5
    claim: A max-margin head uses the concept block if that separates its margin points
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: leak
    rule: _sufficiency
    run: {of_probe: false}

  - source: Kumar Lemma C.1
    claim: With one concept column, a probe leaks only if the task block separates its margin points
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: converse
    rule: _necessity
    run: {of_probe: true}

  - source: Kumar Lemma C.2
    claim: With one task column, a head leaks only if the concept block separates its margin points
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: converse
    rule: _necessity
    run: {of_probe: false}

  - source: Kumar Lemma C.3
    claim: >-
      With one causal column, two opposed margin points of different classes keep a classifier clean
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: converse
    rule: _blocked
    run: {same_class: false}

  - source: Kumar Lemma C.4
    claim: With one causal column, two opposed margin points of one class keep a classifier clean
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: converse
    rule: _blocked
    run: {same_class: true}

  - source: Kumar Theorem 3.2
    main: In theory, INLP mixes the concept into the task's features, and can destroy them all.
    claim: "Part 1(a): one step of INLP mixes the task and concept blocks"
    paper: proved in both texts; revised part 1(a) states a hypothesis that the early proof left out
    revised: mended
    page: theory/mixing
    evidence: mixing-theorem
    rule: _mixes

  - source: Kumar revised Theorem 3.2
    claim: "Part 1(b): projecting out a probe with no concept weight damages the task block alone"
    paper: proved in the revised text, which calls the case "very unlikely"
    revised: new
    page: theory/mixing
    evidence: wrong-block
    rule: _wrong_block

  - source: Kumar Lemma D.1
    claim: A step of INLP is irreversible
    paper: proved in both texts
    revised: unchanged
    page: theory/mixing
    evidence: mixing-theorem
    rule: _not_invertible

  - source: Kumar Lemma D.3
    claim: Successive probes trained by SGD are orthogonal
    paper: quoted from Ravfogel et al. in a remark that no proof uses, with no word on where training starts
    revised: unchanged
    page: theory/mixing
    evidence: zero-start
    rule: _orthogonal

  - source: Kumar Theorem 3.2
    main: In theory, INLP mixes the concept into the task's features, and can destroy them all.
    claim: "Part 2: repeated steps of INLP can shrink every point to zero"
    paper: argued in both texts; the revision adds the hypothesis of its Lemma C.2
    revised: unchanged
    page: theory/norm-decay
    evidence: inlp-stops
    rule: _destroys

  - source: Kumar Lemma D.2
    claim: A probe in a new direction shrinks every non-zero point
    paper: proved in the early text; revised Lemma C.2 adds a hypothesis that excludes our exception
    revised: mended
    page: theory/norm-decay
    evidence: unshrunk-points
    rule: _every_point_shrinks

  - source: Kumar revised Lemma C.2
    claim: >-
      A probe in a new direction shrinks each non-zero point that began with a component along it
    paper: proved in the revised text
    revised: new
    page: theory/norm-decay
    evidence: oblique-probe
    rule: _points_with_a_component_shrink

  - source: Kumar Theorem 3.3
    main: In theory, adversarial training can prefer an encoder that uses the concept.
    claim: "Part 1: an encoder can use the concept and leave the adversary's accuracy unchanged"
    paper: proved in both texts, with one adversary for both encoders
    revised: unchanged
    page: theory/adversary-objective
    evidence: same-accuracy
    rule: _same_accuracy

  - source: Kumar revised Theorem 3.3
    main: In theory, adversarial training can prefer an encoder that uses the concept.
    claim: >-
      Part 2: under Assumption D.1, the combined objective prefers an encoder that uses the concept
    paper: proved in the revised text
    revised: new
    page: theory/adversary-objective
    evidence: combined-objective
    rule: _combined_objective

  - source: Kumar revised Lemma D.1
    claim: >-
      After a small tilt, the margin points of the head and of the adversary are among the old ones
    paper: proved in the revised text
    revised: new
    page: theory/adversary-objective
    evidence: steady-margins
    rule: _steady_margins

  - source: Kumar Lemma E.1
    claim: Any tilt that widens the margin lowers the encoding of every point with c = −1
    paper: proved in the early text; the revision drops it
    revised: dropped
    page: theory/adversary-loss
    evidence: far-point
    rule: _gains
    run: {label: -1, adverse: "the points (1, 1) and (4, 1) at α = 0.8", means: fails as stated}

  - source: Kumar Lemma E.2
    claim: A small enough tilt raises the encoding of every point with c = +1
    paper: proved in the early text; the revision drops it
    revised: dropped
    page: theory/adversary-loss
    evidence: gain-bound
    rule: _gains
    run: {label: 1, adverse: a tilt beyond that bound, means: holds}

  - source: Kumar Lemma E.3
    claim: The tilt raises the adversary's loss
    paper: proved in the early text for β = −1; the revision drops it
    revised: dropped
    page: theory/adversary-loss
    evidence: sign-of-beta
    rule: _fixed_adversary

  - source: Kumar Lemma E.4
    claim: At a fixed norm, cross-entropy and the max-margin loss are boundary-distance losses
    paper: proved in the early text; the revision drops it
    revised: dropped
    page: theory/adversary-loss
    evidence: sign-of-beta
    rule: _the_two_losses

  - source: Kumar Theorem 3.3
    claim: >-
      Part 2: an encoder that uses the concept can widen the margin and raise the adversary's loss
    paper: proved in the early text; the revision replaces it with a claim that holds
    revised: replaced
    page: theory/adversary-loss
    evidence: reversal
    rule: _higher_loss

  - source: Dobrzeniecka Section 2.2
    claim: MP removes one direction for each of the k classes
    paper: k directions
    page: theory/mean-projection
    evidence: mp-rank
    rule: _directions

  - source: Dobrzeniecka Section 2.2
    claim: MP removes the linear information about a concept
    paper: measured; MP is called heuristic
    page: theory/mean-projection
    evidence: guarding
    rule: _guards

  - source: Dobrzeniecka Section 2.2
    claim: LEACE guards with the least squared change
    paper: cited
    page: theory/mean-projection
    evidence: least-squares
    rule: _least_squares
