# Part I, on adversaries and erasers. Each `rule` is a function in theory.py.
# `claim.read_rows` explains the fields.

rows:
  - source: Kumar Theorem 3.3
    main: Adversarial training can prefer an encoder that uses the concept (a theorem)
    claim: "Part 1: an encoder can use the concept and leave the adversary's accuracy unchanged"
    paper: proved in both texts, with one adversary for both encoders
    revised: unchanged
    page: theory/adversary-accuracy
    evidence: same-accuracy
    rule: _same_accuracy

  - source: Kumar revised Theorem 3.3
    main: Adversarial training can prefer an encoder that uses the concept (a theorem)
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
    page: theory/adversary-lemmas
    evidence: far-point
    rule: _negative_points

  - source: Kumar Lemma E.2
    claim: A small enough tilt raises the encoding of every point with c = +1
    paper: proved in the early text; the revision drops it
    revised: dropped
    page: theory/adversary-lemmas
    evidence: check-adversary-lemmas
    rule: _positive_points

  - source: Kumar Lemma E.3
    claim: The tilt raises the adversary's loss
    paper: proved in the early text for β = −1; the revision drops it
    revised: dropped
    page: theory/adversary-lemmas
    evidence: sign-of-beta
    rule: _fixed_adversary

  - source: Kumar Lemma E.4
    claim: At a fixed norm, cross-entropy and the max-margin loss are boundary-distance losses
    paper: proved in the early text; the revision drops it
    revised: dropped
    page: theory/adversary-lemmas
    evidence: check-adversary-lemmas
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
    page: theory/leace
    evidence: least-squares
    rule: _least_squares

  - source: Dobrzeniecka Section 4
    claim: MP and LEACE remove the same information
    paper: similar results
    page: theory/leace
    evidence: shared-kernel
    rule: _shared_kernel

  - source: Dobrzeniecka Table 12
    claim: Removing r of d directions at random leaves a cosine of about √(1 − r/d)
    paper: 0.99 at r = 12, 0.97 at r = 41, 0.96 at r = 45, 0.83 at r = 240
    page: theory/random-projections
    evidence: check-random-projections
    rule: _random_cosine
