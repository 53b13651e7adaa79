# Kumar's claims about adversarial removal.
# `claim.read_rows` explains the fields.

shared:
  - &minilm sentence-transformers/all-MiniLM-L6-v2
  - &roberta FacebookAI/roberta-base
  - &bert google-bert/bert-base-uncased
  - &small-bert google/bert_uncased_L-2_H-128_A-2
  - &small A BERT of two layers, on corpora of our choosing, with 3 seeds.
  - &whole-encoder The whole encoder is trained, for 5 epochs.
  - &chosen λ is chosen on validation rows.
  - &six-layers An encoder of six layers, on corpora of our choosing, with 3 seeds.
  - &gentle >-
    The values of λ are a second set: the first, from 0.1 up, took the classifier to chance.
  - &stand-ins >-
    MultiNLI is a partial copy, HappyDB stands in for Twitter-PAN16 and CEBaB for Twitter-AAE. At
    most 4,000 training rows, and 3 seeds.
  - &top-layer Only the top layer and pooler are trained, for 5 epochs.
  - &synthetic 10 seeds. Test labels carry no noise. The clean classifier is trained at κ = 0.5.
  - &strong-cause >-
    The likeliest cause is that this adversary is stronger than the paper's: in the runs with
    gradient reversal, the mean ψ is above ERM's and a probe scores about κ. With three seeds, our
    intervals are also wide.
  - &gentle-cause >-
    The likeliest cause is that this adversary cannot part concept from task in MiniLM. A run tested
    whether λ was just too small: at 0.05 the adversary still reads the concept and ψ does not
    clearly fall, and at 0.07, with one seed, the adversary and the task are both at chance.
  - &harm-cause >-
    The likeliest cause is the choice of λ, which our rule keeps small where a large one costs
    accuracy. In the runs at λ = 1, the mean ψ is above ERM's, though not clearly.
  - &dropout-cause >-
    The likeliest cause is that our rule looks at κ = 0.9 alone. In the runs at κ = 0.5 and 0.7, the
    mean ΔProb does fall.
  - &agreement-cause >-
    The likeliest cause is that ψ varies widely between seeds at noise 0.3, even among clean
    classifiers. No run has tried more seeds.
  - &clean-cause >-
    The likeliest cause is that number words settle the task, so length has little to add: the
    control without an adversary does not take it up either. On HappyDB agency, a harder task
    (from-clean-text), ψ does rise.

rows:
  - source: Kumar Figure 3
    claim: After gradient reversal, the classifier still relies on the concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-strength
    setup: [*small, *whole-encoder, *chosen]
    rule: remains, paper adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses, davidson]
      kappa: 0.9
      cause: *strong-cause

  - source: Kumar Figure 3
    claim: After training against a strong adversary, the classifier still relies on the concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-strength
    setup: [*small, *whole-encoder, *chosen]
    rule: remains, strong adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses, davidson]
      kappa: 0.9
      cause: *strong-cause

  - source: Kumar Figure 3
    claim: After training against a strong adversary, it relies on the concept less.
    paper: On MultiNLI, it does.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-strength
    setup: [*small, *whole-encoder, *chosen]
    rule: weakened, strong adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses, davidson]
      kappa: 0.9
      cause: *strong-cause

  - source: Kumar Figure 3
    claim: After training against a strong adversary, a probe still scores about κ.
    paper: It stops in proportion to κ.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-strength
    setup: [*small, *whole-encoder, *chosen]
    rule: still read, strong adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses, davidson]
      kappa: 0.9
      cause: *strong-cause

  - source: Kumar Figure 9
    claim: After training against a strong adversary, ψ is above zero at every λ.
    paper: ψ stays above 0 for all eight values.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-strength
    setup: [*small, *whole-encoder, *chosen]
    rule: sweep, strong adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses, davidson]
      kappa: 0.9
      cause: *strong-cause

  - source: Kumar Figure 3
    claim: After gradient reversal in MiniLM, the classifier still relies on the concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-minilm
    setup: [*six-layers, *whole-encoder, *chosen]
    rule: remains, paper adversary
    run:
      name: adversary-strength
      corpus: [happydb-agency, multinli-hypotheses]
      model: *minilm
      kappa: 0.9

  - source: Kumar Figure 3
    claim: >-
      After training against a strong adversary in MiniLM, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-minilm
    setup: [*six-layers, *gentle, *whole-encoder, *chosen]
    rule: remains, strong adversary
    run:
      name: adversary-strength
      corpus: happydb-agency
      model: *minilm
      kappa: 0.9
      paper_strengths: [0.1]
      strong_strengths: [0.003, 0.01, 0.03]
      cause: *gentle-cause

  - source: Kumar Figure 3
    claim: After training against a strong adversary in MiniLM, it relies on the concept less.
    paper: On MultiNLI, it does.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-minilm
    setup: [*six-layers, *gentle, *whole-encoder, *chosen]
    rule: weakened, strong adversary
    run:
      name: adversary-strength
      corpus: happydb-agency
      model: *minilm
      kappa: 0.9
      paper_strengths: [0.1]
      strong_strengths: [0.003, 0.01, 0.03]
      cause: *gentle-cause

  - source: Kumar Figure 3
    claim: After training against a strong adversary in MiniLM, a probe still scores about κ.
    paper: It stops in proportion to κ.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-minilm
    setup: [*six-layers, *gentle, *whole-encoder, *chosen]
    rule: still read, strong adversary
    run:
      name: adversary-strength
      corpus: happydb-agency
      model: *minilm
      kappa: 0.9
      paper_strengths: [0.1]
      strong_strengths: [0.003, 0.01, 0.03]
      cause: *gentle-cause

  - source: Kumar Figure 9
    claim: After training against a strong adversary in MiniLM, ψ is above zero at every λ.
    paper: ψ stays above 0 for all eight values.
    revised: unchanged
    page: removal/adversary-strength
    evidence: fig-adversary-minilm
    setup: [*six-layers, *gentle, *whole-encoder, *chosen]
    rule: sweep, strong adversary
    run:
      name: adversary-strength
      corpus: happydb-agency
      model: *minilm
      kappa: 0.9
      paper_strengths: [0.1]
      strong_strengths: [0.003, 0.01, 0.03]
      cause: *gentle-cause

  - source: Kumar Figure 3
    claim: >-
      After adversarial removal in roberta-base on MultiNLI, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: multinli-subset
      model: *roberta

  - source: Kumar Figure 3
    claim: >-
      After adversarial removal in roberta-base on HappyDB, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: happydb
      model: *roberta

  - source: Kumar Figure 3
    claim: >-
      After adversarial removal in roberta-base on CEBaB, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: cebab
      model: *roberta

  - source: Kumar Figure 8
    claim: >-
      After adversarial removal in bert-base-uncased on MultiNLI, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text-bert
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: multinli-subset
      model: *bert

  - source: Kumar Figure 8
    claim: >-
      After adversarial removal in bert-base-uncased on HappyDB, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text-bert
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: happydb
      model: *bert

  - source: Kumar Figure 8
    claim: >-
      After adversarial removal in bert-base-uncased on CEBaB, the classifier still relies on the
      concept.
    paper: ψ stays well above 0.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text-bert
    setup: [*stand-ins, *top-layer, *chosen]
    rule: remains
    run:
      name: adversarial-text
      corpus: cebab
      model: *bert

  - source: Kumar Figures 3 and 8, our shortcut
    claim: Training only the top layer leaves the same ψ as training the whole encoder.
    paper: "No such check: the paper always trains the whole encoder."
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-shortcut
    setup: [*small, *chosen]
    rule: depth
    run:
      name: adversarial-text
      corpus: cebab
      model: *small-bert
      top_layers: [1, -1]

  - source: Kumar Figure 9
    claim: After adversarial removal in RoBERTa, ψ is above zero at every λ.
    paper: ψ stays above 0 for all eight values.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-strengths
    setup: [*stand-ins, *top-layer]
    rule: sweep
    run:
      name: adversarial-text
      corpus: multinli-subset
      model: *roberta

  - source: Kumar Figure 3
    claim: Adversarial removal makes the classifier use a concept that ERM ignores.
    paper: ψ is 0 for ERM, and above 0 after removal.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-noise
    setup: [*synthetic, *chosen]
    rule: harms
    run:
      name: adversarial-synthetic
      noise: 0.1
      kappas: 0.9
      tracked: 1
      cause: *harm-cause

  - source: Kumar Figure 11
    claim: >-
      Adversarial removal makes the classifier use a concept that ERM ignores, under label noise.
    paper: So at 0.1 and 0.3.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-noise
    setup: [*synthetic, *chosen]
    rule: harms
    run:
      name: adversarial-synthetic
      noise: [0.1, 0.3]
      kappas: 0.9
      tracked: 1
      cause: *harm-cause

  - source: Kumar Figure 12
    claim: Dropout lowers ΔProb after adversarial removal.
    paper: At noise 0.3, ΔProb falls as dropout goes from 0 to 0.9.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-dropout
    setup: [*synthetic, "λ = 1."]
    rule: dropout
    run:
      name: adversarial-synthetic
      noise: 0.3
      kappas: 0.9
      tracked: 1
      dropout: [0, 0.9]
      strengths: 1
      cause: *dropout-cause

  - source: Kumar revised Table 1
    claim: ψ follows ΔProb, the direct measure of reliance.
    paper: Pearson's correlation across κ is 0.83 at noise 0.1, and 0.95 at noise 0.3.
    revised: new
    page: removal/adversarial-synthetic
    evidence: psi-and-delta-prob
    setup: [*synthetic, "λ = 1, and five values of κ."]
    rule: agreement
    run:
      name: adversarial-synthetic
      noise: [0.1, 0.3]
      cause: *agreement-cause

  - source: Kumar Figure 10
    claim: A clean classifier becomes unclean under gradient reversal, on Synthetic-Text.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/from-clean
    evidence: fig-from-clean-revised
    setup: [*synthetic, "Label noise 0.3, and λ = 1."]
    rule: spoilt
    run:
      name: from-clean-synthetic
      noise: 0.3
      tracked: 1
      adversary: paper
      strength: 1.0
      cause: *clean-cause

  - source: Kumar Figure 10
    claim: A clean classifier becomes unclean under gradient reversal, in a small BERT.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/from-clean
    evidence: fig-from-clean-small
    setup: [*small, *whole-encoder, "λ = 1."]
    rule: spoilt
    run:
      name: from-clean-text
      model: *small-bert
      corpus: happydb-agency
      clean: independent
      top_layers: -1
      kappas: 0.9
      tracked: 1
      adversary: paper
      strength: 1.0

  - source: Kumar Figure 10
    claim: A clean classifier becomes unclean under a strong adversary, on Synthetic-Text.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/from-clean
    evidence: fig-from-clean-revised
    setup: [*synthetic, "Label noise 0.3, and λ = 0.3."]
    rule: spoilt
    run:
      name: from-clean-synthetic
      noise: 0.3
      tracked: 1
      adversary: strong
      strength: 0.3
      cause: *clean-cause

  - source: Kumar Figure 10
    claim: A clean classifier becomes unclean under a strong adversary, in a small BERT.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/from-clean
    evidence: fig-from-clean-small
    setup: [*small, *whole-encoder, "λ = 0.3."]
    rule: spoilt
    run:
      name: from-clean-text
      model: *small-bert
      corpus: happydb-agency
      clean: independent
      top_layers: -1
      kappas: 0.9
      tracked: 1
      adversary: strong
      strength: 0.3

  - source: Kumar Figure 10
    claim: A clean classifier becomes unclean under gradient reversal, in RoBERTa.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/from-clean
    evidence: fig-from-clean-text
    setup: [*stand-ins, *top-layer]
    rule: spoilt
    run:
      name: from-clean-text
      corpus: multinli-subset
      model: *roberta
