# Part I, on probes. Each `rule` is a function in theory_probes.py.
# `claim.read_rows` explains the fields.

rows:
  - source: Kumar Lemma 3.1
    main: A probe reads features that are not the concept's, even when it needs none (a lemma)
    claim: A max-margin probe uses the task block if that separates its margin points
    paper: proved in both texts
    revised: unchanged
    page: theory/leaky-probes
    evidence: check-leaky-probes
    rule: _sufficiency
    run: {of_probe: true}

  - source: Kumar Lemma C.5
    claim: A max-margin head uses the concept block if that separates its margin points
    paper: proved in both texts (revised B.1)
    revised: unchanged
    page: theory/leaky-probes
    evidence: check-leaky-probes
    rule: _sufficiency
    run: {of_probe: false}

  - source: Kumar Lemma C.1
    claim: With one concept column, a probe leaks only if the task block separates its margin points
    paper: proved in both texts (revised B.2)
    revised: unchanged
    page: theory/clean-probes
    evidence: check-clean-probes
    rule: _necessity
    run: {of_probe: true}

  - source: Kumar Lemma C.2
    claim: With one task column, a head leaks only if the concept block separates its margin points
    paper: proved in both texts (revised B.3)
    revised: unchanged
    page: theory/clean-probes
    evidence: check-clean-probes
    rule: _necessity
    run: {of_probe: false}

  - source: Kumar Lemma C.3
    claim: >-
      With one causal column, two opposed margin points of different classes keep a classifier clean
    paper: proved in both texts (revised B.4)
    revised: unchanged
    page: theory/clean-probes
    evidence: check-clean-probes
    rule: _blocked
    run: {same_class: false}

  - source: Kumar Lemma C.4
    claim: With one causal column, two opposed margin points of one class keep a classifier clean
    paper: proved in both texts (revised B.5)
    revised: unchanged
    page: theory/clean-probes
    evidence: check-clean-probes
    rule: _blocked
    run: {same_class: true}

  - source: Kumar Theorem 3.2
    main: INLP mixes the concept into the task's features, and can destroy them all (a theorem)
    claim: "Part 1: one step of INLP mixes the task and concept blocks"
    paper: proved in both texts; revised part 1(a) states a hypothesis that the early proof left out
    revised: mended
    page: theory/mixing
    evidence: check-mixing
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
    paper: proved in both texts (revised C.1)
    revised: unchanged
    page: theory/mixing
    evidence: check-mixing
    rule: _not_invertible

  - source: Kumar Theorem 3.2
    main: INLP mixes the concept into the task's features, and can destroy them all (a theorem)
    claim: "Part 2: repeated steps of INLP can shrink every point to zero"
    paper: argued in both texts; the revision adds the hypothesis of its Lemma C.2
    revised: unchanged
    page: theory/norm-decay
    evidence: inlp-stops
    rule: _destroys

  - source: Kumar Lemma D.2
    claim: A probe in a new direction shrinks every non-zero point
    paper: proved in the early text; revised Lemma C.2 adds a hypothesis that excludes our example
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

  - source: Kumar Lemma D.3
    claim: Successive probes trained by SGD are orthogonal
    paper: cited in both texts (revised C.3), with no word on where training starts
    revised: unchanged
    page: theory/orthogonal-probes
    evidence: fig-probe-overlap
    rule: _orthogonal
