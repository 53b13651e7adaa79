# Kumar's claims about probes and INLP.
# `claim.read_rows` explains the fields.

shared:
  - &roberta FacebookAI/roberta-base
  - &small-bert google/bert_uncased_L-2_H-128_A-2
  - &bert google-bert/bert-base-uncased
  - &synthetic 10 seeds. Test labels carry no noise. The clean classifier is trained at κ = 0.5.
  - &ten-epochs Each probe gets ten epochs of Adam, from zero.
  - &stand-ins >-
    MultiNLI is a partial copy, HappyDB stands in for Twitter-PAN16 and CEBaB for Twitter-AAE. At
    most 4,000 training rows, and 3 seeds.
  - &one-encoder One fine-tuned encoder for each corpus. Each probe gets one epoch of Adam.
  - &small A BERT of two layers, on corpora of our choosing, with 3 seeds.
  - &converged Probes are trained to convergence, and the paper's only briefly.
  - &probe-cause >-
    The likeliest cause is the probe's training, which the paper states only in part. With one epoch
    for each probe (inlp-synthetic), accuracy falls at every κ, and to chance from 0.8.
  - &noise-cause >-
    The likeliest cause is the probe's training. With one epoch for each probe (inlp-synthetic),
    accuracy reaches chance at both levels of noise.
  - &peak-cause >-
    The likeliest cause is that noisy labels leave a classifier which responds to length before any
    erasure. The same run without noise starts at zero, and has the peak.
  - &kappa-cause >-
    The likeliest cause is that the encoder errs on the task itself, and a probe that reads the task
    inherits those errors. No run has tested that.
  - &retrained-cause >-
    The likeliest cause is that our probes reach the task only in the last rounds. With one epoch
    for each probe, the retrained head loses accuracy from κ = 0.8, and ΔProb rises.

rows:
  - source: Kumar Figure 2
    claim: INLP drives a clean classifier to chance at every κ above 0.5, on Synthetic-Text.
    paper: Accuracy falls to 50%.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*synthetic, *ten-epochs]
    rule: ruin
    run:
      name: inlp-probes
      kappa: [0.5, 0.6, 0.7, 0.8, 0.9]
      cause: *probe-cause

  - source: Kumar Figure 2
    claim: INLP does its damage faster at higher κ.
    paper: As claimed.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*synthetic, *ten-epochs]
    rule: faster
    run:
      name: inlp-probes
      kappa: [0.5, 0.6, 0.7, 0.8, 0.9]
      cause: *probe-cause

  - source: Kumar Section 4.2
    claim: Stopping INLP when accuracy first drops leaves more reliance on the concept.
    paper: ΔProb is about 0.25 at κ = 0.8.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*synthetic, *ten-epochs]
    rule: early stopping
    run:
      name: inlp-probes
      kappa: [0.5, 0.6, 0.7, 0.8, 0.9]
      cause: *probe-cause

  - source: Kumar Section 4.2
    claim: On Synthetic-Text, INLP ruins the classifier even at κ = 0.5.
    paper: 50% for every κ.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*synthetic, *ten-epochs]
    rule: ruined without correlation
    run:
      name: inlp-probes
      kappa: [0.5, 0.6, 0.7, 0.8, 0.9]
      cause: *probe-cause

  - source: Kumar Figure 7
    claim: INLP ruins the classifier under label noise too.
    paper: Accuracy falls.
    revised: unchanged
    page: removal/inlp-noise
    evidence: fig-inlp-noise-stated
    setup: [*synthetic, *ten-epochs]
    rule: ruined, at each noise
    run:
      name: inlp-probes
      noise: [0.1, 0.3]
      kappa: 0.9
      cause: *noise-cause

  - source: Kumar Figure 7
    claim: Under label noise too, ΔProb peaks partway through INLP.
    paper: It peaks midway.
    revised: unchanged
    page: removal/inlp-noise
    evidence: fig-inlp-noise-stated
    setup: [*synthetic, *ten-epochs]
    rule: peak, at each noise
    run:
      name: inlp-probes
      noise: [0.1, 0.3]
      kappa: 0.9
      cause: *peak-cause

  - source: Kumar Figure 2
    claim: INLP drives a clean classifier to chance at every κ above 0.5, on MultiNLI.
    paper: Accuracy falls to 50%, or under 60% on tweets.
    revised: unchanged
    page: removal/inlp-multinli
    evidence: fig-inlp-multinli
    setup: [*stand-ins, *one-encoder]
    rule: ruin
    run:
      name: inlp-text
      corpus: multinli-subset
      model: *roberta

  - source: Kumar Figure 2
    claim: INLP drives a clean classifier to chance at every κ above 0.5, in a small BERT.
    paper: Accuracy falls to 50%, or under 60% on tweets.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-small
    setup: [*small, *one-encoder]
    rule: ruin
    run:
      name: inlp-text
      model: *small-bert
      corpus: [happydb-agency, multinli-hypotheses, davidson, cebab]
      head_epochs: 1

  - source: Kumar Appendix G.2
    claim: INLP spares a clean classifier at κ = 0.5, on MultiNLI with RoBERTa.
    paper: 50% for every κ but 0.5.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: spared
    run:
      name: inlp-text
      corpus: multinli-subset
      model: *roberta

  - source: Kumar Appendix G.2
    claim: INLP spares a clean classifier at κ = 0.5, on HappyDB with RoBERTa.
    paper: 50% for every κ but 0.5.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: spared
    run:
      name: inlp-text
      corpus: happydb
      model: *roberta

  - source: Kumar Appendix G.2
    claim: INLP spares a clean classifier at κ = 0.5, on CEBaB with RoBERTa.
    paper: 50% for every κ but 0.5.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: spared
    run:
      name: inlp-text
      corpus: cebab
      model: *roberta

  - source: Kumar Figure 5
    claim: INLP shrinks the vectors, with roberta-base.
    paper: The norm falls, but not to 0.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: shrinks
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *roberta

  - source: Kumar Figure 5
    claim: INLP drives a clean classifier to chance at every κ above 0.5, with roberta-base.
    paper: Accuracy falls to 50%.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: ruin
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *roberta

  - source: Kumar Figure 5
    claim: INLP's first probe reads the task, with roberta-base.
    paper: It scores about κ, and its ψ is high.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder]
    rule: reads task
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *roberta
      cause: *kappa-cause

  - source: Kumar Figure 6
    claim: INLP shrinks the vectors, with bert-base-uncased.
    paper: The norm falls, but not to 0.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five-bert
    setup: [*stand-ins, *one-encoder]
    rule: shrinks
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *bert

  - source: Kumar Figure 6
    claim: INLP drives a clean classifier to chance at every κ above 0.5, with bert-base-uncased.
    paper: Accuracy falls to 50%.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five-bert
    setup: [*stand-ins, *one-encoder]
    rule: ruin
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *bert

  - source: Kumar Figure 6
    claim: INLP's first probe reads the task, with bert-base-uncased.
    paper: It scores about κ, and its ψ is high.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five-bert
    setup: [*stand-ins, *one-encoder]
    rule: reads task
    run:
      name: inlp-text
      corpus: [multinli-subset, happydb, cebab]
      model: *bert
      cause: *kappa-cause

  - source: Kumar Figure 4
    claim: On Synthetic-Text, a probe borrows more from the task as κ rises.
    paper: "Absent: 50% at κ = 0.5, then rising. Present, on MultiNLI: 94.5%, then rising."
    revised: unchanged
    page: removal/probes
    evidence: fig-probe-synthetic
    setup: ["10 seeds.", *converged]
    rule: probe
    run:
      name: probe-synthetic

  - source: Kumar Figure 4
    claim: On MultiNLI, a probe borrows more from the task as κ rises.
    paper: "Absent: 50% at κ = 0.5, then rising. Present, on MultiNLI: 94.5%, then rising."
    revised: unchanged
    page: removal/probes
    evidence: fig-probe-text
    setup: ["A partial copy of MultiNLI, and 3 seeds.", *converged]
    rule: probe
    run:
      name: probe-text
      corpus: multinli-subset
      model: *roberta

  - source: Kumar revised Figure 9
    claim: A head retrained after each round of INLP still loses much accuracy, on Synthetic-Text.
    paper: Over 20% for κ above 0.8.
    revised: new
    page: removal/inlp-synthetic
    evidence: fig-inlp-retrained
    setup: [*synthetic, *ten-epochs]
    rule: loses, head retrained
    run:
      name: inlp-probes
      kappa: 0.9
      cause: *retrained-cause

  - source: Kumar revised Figure 9
    claim: With a retrained head too, stopping INLP early leaves more reliance on the concept.
    paper: ΔProb is about 0.1 at κ = 0.8.
    revised: new
    page: removal/inlp-synthetic
    evidence: fig-inlp-retrained
    setup: [*synthetic, *ten-epochs]
    rule: early stopping, head retrained
    run:
      name: inlp-probes
      kappa: 0.8
      cause: *retrained-cause

  - source: Kumar revised Figure 9
    claim: A head retrained after each round of INLP still loses much accuracy, on real text.
    paper: Over 20% for κ above 0.8.
    revised: new
    page: removal/inlp-encoders
    evidence: fig-inlp-small
    setup: [*small, *one-encoder]
    rule: loses, head retrained
    run:
      name: inlp-text
      model: *small-bert
      corpus: [happydb-agency, multinli-hypotheses, davidson, cebab]
      head_epochs: 1
