# Kumar's experiments. `claim.read_rows` explains the fields, and `removal.judge` those of `run`.

shared:
  - &roberta FacebookAI/roberta-base
  - &bert google-bert/bert-base-uncased
  - &small-bert google/bert_uncased_L-2_H-128_A-2
  - &kappas [0.5, 0.6, 0.7, 0.8, 0.9, 0.99]

  - &probes In experiments, a probe finds a concept that is absent.
  - &inlp In experiments, INLP ruins a classifier that does not use the concept.
  - &adversary In experiments, an adversary fails to remove the concept.

  - &authors The recipe of the authors' code, with 10 seeds.
  - &thirty The recipe of the authors' code, with 30 seeds. The paper names no λ here, so we take 1.
  - &averaged Averaged over κ from 0.6 to 0.99.
  - &subset MultiNLI is a partial copy.
  - &stand-ins We lack the tweets, so HappyDB stands in for Twitter-PAN16, and CEBaB for Twitter-AAE.
  - &one-encoder One encoder, fine-tuned on at most 4,000 rows, and 3 seeds for the rest.
  - &fresh Each probe starts at zero, where the authors keep theirs.
  - &their-label The authors' probe and negation label. One RoBERTa, fine-tuned for 3 epochs on 4,000 rows, and 10 seeds for the rest.
  - &converged Probes are trained to convergence, and the paper's only briefly.
  - &top-layer Only the top layer and pooler are trained, for 5 epochs on 4,000 rows, with 3 seeds.
  - &agency >-
    We lack the tweets, so HappyDB agency stands in. A BERT of two layers is trained whole, for 5
    epochs on 3,000 rows, with 10 seeds.
  - &chosen At κ = 0.9, with λ chosen on validation rows.
  - &afterwards This rule was set with the result known.

  - &synthetic {name: inlp-synthetic, kappa: *kappas}
  - &noisy {name: inlp-synthetic, kappa: *kappas, noise: [0.1, 0.3], head_epochs: 0}
  - &both-encoders {name: inlp-text, model: [*roberta, *bert], corpus: [multinli-subset, happydb, cebab]}
  - &substring {name: inlp-text, model: *roberta, corpus: multinli-subset-substring, probe: kept, head_epochs: 1, seeds: 10}
  - &roberta-sweep {name: adversarial-text, corpus: multinli-subset, model: *roberta, sweep_seeds: 3}
  - &small {model: *small-bert, corpus: happydb-agency, seeds: 10, kappas: 0.9}
  - &small-sweep {<<: *small, name: adversarial-text, strengths: [0.01, 0.1, 1, 2, 4, 8], sweep_seeds: 3}
  - &correlated eraser == 'INLP, Adam' and kappa > 0.5
  - &uncorrelated eraser == 'INLP, Adam' and kappa == 0.5
  - &compared kappa == 0.9 and (method == 'ERM' or method == 'adversarial' and strength == chosen)

rows:
  - source: Kumar Figure 4
    claim: On Synthetic-Text, a probe for an absent concept borrows more from the task as κ rises.
    paper: 50% at κ = 0.5, then rising.
    main: *probes
    revised: unchanged
    page: removal/probes
    evidence: fig-probe-synthetic
    setup: ["The authors' word vectors, with 10 seeds.", *converged]
    rule: reads_task
    run: {name: probe-synthetic, rows: condition == 'absent'}

  - source: Kumar Figure 4
    claim: On MultiNLI, a probe for an absent concept borrows more from the task as κ rises.
    paper: 50% at κ = 0.5, then rising.
    main: *probes
    revised: unchanged
    page: removal/probes
    evidence: fig-probe-text
    setup: [*subset, *one-encoder, *converged]
    rule: reads_task
    run: {name: probe-text, corpus: multinli-subset, rows: condition == 'absent'}

  - source: Kumar Figure 4
    claim: A probe borrows from the task even when the concept is present.
    paper: 94.5% at κ = 0.5, then rising.
    revised: unchanged
    page: removal/probes
    evidence: fig-probe-text
    setup: [*subset, *one-encoder, *converged]
    rule: reads_task
    run: {name: probe-text, corpus: multinli-subset, rows: condition == 'present'}

  - source: Kumar Figure 2
    claim: On Synthetic-Text, INLP drives a clean classifier to chance at every κ above 0.5.
    paper: Accuracy falls to 50%.
    main: *inlp
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*authors]
    rule: ruined
    run: {<<: *synthetic, rows: *correlated}

  - source: Kumar Section 4.2
    claim: On Synthetic-Text, INLP ruins the classifier even at κ = 0.5.
    paper: 50% for every κ.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*authors]
    rule: ruined
    run: {<<: *synthetic, rows: *uncorrelated}

  - source: Kumar Figure 2
    claim: INLP does its damage faster at higher κ.
    paper: As claimed.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*authors]
    rule: faster
    run: {<<: *synthetic, rows: "eraser == 'INLP, Adam'"}

  - source: Kumar Section 4.2
    claim: Stopping INLP when accuracy first drops leaves more reliance on the concept.
    paper: At κ = 0.8, ΔProb is about 0.25 in round 7.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-synthetic
    setup: [*authors, At κ = 0.8.]
    rule: stopped_early
    run: {<<: *synthetic, rows: "eraser == 'INLP, Adam' and kappa == 0.8"}

  - source: Kumar Figure 7
    claim: Under label noise too, INLP lowers a clean classifier's accuracy.
    paper: Accuracy drops.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-noise
    setup: [*authors, *averaged]
    rule: drops
    run: {<<: *noisy, rows: *correlated}

  - source: Kumar Figure 7
    claim: Under label noise too, ΔProb rises partway through INLP.
    paper: It rises in the middle.
    revised: unchanged
    page: removal/inlp-synthetic
    evidence: fig-inlp-noise
    setup: [*authors, At κ = 0.8.]
    rule: peaks
    run: {<<: *noisy, rows: kappa == 0.8}

  - source: Kumar revised Figure 9
    claim: On Synthetic-Text, a head that is retrained after each round still loses much accuracy.
    paper: Over 20% for κ above 0.8.
    revised: new
    page: removal/inlp-synthetic
    evidence: fig-inlp-retrained
    setup: [*authors]
    rule: loses_a_fifth
    run: {<<: *synthetic, rows: &retrained "eraser == 'INLP, head retrained' and kappa > 0.8"}

  - source: Kumar revised Figure 9
    claim: With a retrained head too, stopping INLP early leaves more reliance on the concept.
    paper: At κ = 0.8, ΔProb is about 0.1 in round 9.
    revised: new
    page: removal/inlp-synthetic
    evidence: fig-inlp-retrained
    setup: [*authors, At κ = 0.8.]
    rule: stopped_early
    run: {<<: *synthetic, rows: "eraser == 'INLP, head retrained' and kappa == 0.8"}

  - source: Kumar Figure 2
    claim: On MultiNLI with the authors' label, INLP drives a clean classifier to chance above κ = 0.5.
    paper: Accuracy falls to 50%.
    main: *inlp
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-authors
    setup: [*subset, *their-label]
    rule: ruined
    run: {<<: *substring, rows: *correlated}

  - source: Kumar Figures 2 and 5
    claim: On MultiNLI with the printed label, INLP drives a clean RoBERTa to chance above κ = 0.5.
    paper: Accuracy falls to 50%.
    main: *inlp
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*subset, *one-encoder, *fresh, *afterwards]
    rule: ruined
    run: {<<: *both-encoders, model: *roberta, corpus: multinli-subset, rows: *correlated}

  - source: Kumar Figures 2 and 5
    claim: On the stand-ins for tweets, INLP ruins a clean RoBERTa at every κ above 0.5.
    paper: Accuracy falls under 60%.
    main: *inlp
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*stand-ins, *one-encoder, *fresh, *afterwards]
    rule: ruined
    run: {<<: *both-encoders, model: *roberta, corpus: [happydb, cebab], rows: *correlated}

  - source: Kumar Figure 6
    claim: INLP ruins a clean BERT at every κ above 0.5.
    paper: As with RoBERTa.
    main: *inlp
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five-bert
    setup: [*subset, *stand-ins, *one-encoder, *fresh, *afterwards]
    rule: ruined
    run: {<<: *both-encoders, model: *bert, rows: *correlated}

  - source: Kumar Appendix G.2
    claim: INLP does not take RoBERTa to chance at κ = 0.5.
    paper: 50% for every κ but 0.5.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*subset, *stand-ins, *one-encoder, *fresh, *afterwards]
    rule: spared
    run: {<<: *both-encoders, model: *roberta, rows: *uncorrelated}

  - source: Kumar Appendix G.2
    claim: INLP does not take BERT to chance at κ = 0.5.
    paper: 50% for every κ but 0.5.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five-bert
    setup: [*subset, *stand-ins, *one-encoder, *fresh, *afterwards]
    rule: spared
    run:
      <<: *both-encoders
      model: *bert
      rows: *uncorrelated
      note: The seeds differ widely. More of them would decide it, once BERT is fine-tuned again.

  - source: Kumar Figures 5 and 6
    claim: INLP shrinks the vectors, but not to zero.
    paper: The norm falls, but not to 0.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*subset, *stand-ins, *one-encoder, *fresh, At κ = 0.9., *afterwards]
    rule: shrinks
    run: {<<: *both-encoders, rows: kappa == 0.9}

  - source: Kumar Figures 5 and 6
    claim: INLP's first probe reads the task.
    paper: Its accuracy grows with κ, and its ψ is high.
    revised: unchanged
    page: removal/inlp-encoders
    evidence: fig-inlp-five
    setup: [*subset, *stand-ins, *one-encoder, *fresh, *afterwards]
    rule: reads_task
    run: {<<: *both-encoders, rows: round == 0}

  - source: Kumar revised Figure 9
    claim: On MultiNLI, a head that is retrained after each round still loses much accuracy.
    paper: Over 20% for κ above 0.8.
    revised: new
    page: removal/inlp-encoders
    evidence: fig-inlp-authors
    setup: [*subset, *their-label]
    rule: loses_a_fifth
    run: {<<: *substring, rows: *retrained}

  - source: Kumar revised Figure 9
    claim: On a stand-in for tweets, a head that is retrained after each round still loses much accuracy.
    paper: Over 20% for κ above 0.8.
    revised: new
    page: removal/inlp-encoders
    evidence: fig-inlp-authors
    setup: ["CEBaB stands in for Twitter-AAE. The authors' probe, in a BERT of two layers.", *one-encoder]
    rule: loses_a_fifth
    run: {<<: *substring, model: *small-bert, corpus: cebab, seeds: 3, rows: *retrained}

  - source: This book
    claim: A MultiNLI classifier that was trained with no negated hypothesis still responds to negation.
    paper: Kumar et al. call such a classifier clean, and do not test it.
    page: removal/inlp-encoders
    evidence: how-clean
    setup: [*subset, The printed label., *afterwards]
    rule: unclean
    run: {<<: *both-encoders, corpus: multinli-subset, rows: round == 0}

  - source: Kumar Figures 3 and 11
    claim: Under label noise, an adversary makes the classifier use a concept that ERM ignores.
    paper: ψ is 0 for ERM and above 0 after removal, at noise 0.1 and 0.3.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-noise
    setup: [*thirty, *averaged]
    rule: harms
    run:
      <<: &noisy-removal {name: adversarial-synthetic, noise: [0.1, 0.3], rows: kappa > 0.5}
      note: >-
        So at this λ any rise is tiny. At λ = 2 there is one, at κ = 0.99 and noise 0.1. Knowing the
        authors' λ would decide it.

  - source: This book
    claim: Under label noise, an adversary makes the classifier more sensitive to the concept.
    paper: Kumar et al. make this claim of ψ, not of ΔProb.
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-noise
    setup: [*thirty, *averaged, *afterwards]
    rule: more_sensitive
    run: *noisy-removal

  - source: Kumar Figure 10
    claim: On Synthetic-Text, an adversary makes a clean classifier unclean.
    paper: ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-from-clean-synthetic
    setup: [*thirty, *averaged, Label noise is 0.3.]
    rule: spoilt
    run:
      {name: adversarial-synthetic, noise: 0.3, strengths: [0, 1], from_clean: 1, rows: kappa > 0.5,
      note: All of the rise is at κ = 0.99.}

  - source: Kumar Figure 12
    claim: Dropout lowers ΔProb after adversarial removal.
    paper: At noise 0.3, ΔProb falls as dropout goes from 0 to 0.9.
    revised: unchanged
    page: removal/adversarial-synthetic
    evidence: fig-adversarial-dropout
    setup: [*thirty, Averaged over all six κ.]
    rule: dropout_helps
    run: {name: adversarial-synthetic, noise: 0.3, strengths: 1, dropout: [0, 0.9], rows: strength == 1}

  - source: Kumar revised Table 1
    claim: ψ follows ΔProb, the direct measure of reliance.
    paper: Pearson's correlation across κ is 0.83 at noise 0.1, and 0.95 at noise 0.3.
    revised: new
    page: removal/adversarial-synthetic
    evidence: psi-and-delta-prob
    setup: [*thirty]
    rule: correlated
    run: {<<: *noisy-removal, rows: strength == 1, note: "At noise 0.1, ψ is zero at every κ."}

  - source: Kumar Figures 3 and 9
    claim: On MultiNLI, RoBERTa still relies on the concept after removal, at every λ.
    paper: ψ stays well above 0 for all eight values.
    main: *adversary
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-strengths
    setup: [*subset, *top-layer, At κ = 0.9., *afterwards]
    rule: remains
    run: {<<: *roberta-sweep, rows: kappa == 0.9}

  - source: Kumar Figure 8
    claim: On MultiNLI, BERT still relies on the concept after removal.
    paper: ψ stays well above 0.
    main: *adversary
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text
    setup: [*subset, *top-layer, *chosen, *afterwards]
    rule: remains
    run: {name: adversarial-text, corpus: multinli-subset, model: *bert, rows: *compared}

  - source: Kumar Figures 3 and 8
    claim: On a stand-in for tweets, the classifier still relies on the concept after removal.
    paper: ψ stays well above 0.
    main: *adversary
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: whole-encoder
    setup: [*agency, *chosen]
    rule: remains
    run: {<<: *small-sweep, rows: *compared}

  - source: Kumar Figure 3
    claim: On MultiNLI, removal leaves less reliance on the concept than ERM does.
    paper: ψ is lower than ERM's.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-adversarial-text
    setup: [*subset, *top-layer, *chosen, *afterwards]
    rule: weakened
    run:
      <<: *roberta-sweep
      rows: *compared
      note: More seeds would decide it, best with the whole encoder trained, which needs a GPU.

  - source: Kumar Figure 3
    claim: After removal, a probe does not fall to 50%.
    paper: It stops in proportion to κ.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: whole-encoder
    setup: [*agency, *chosen, The probe is trained to convergence.]
    rule: still_read
    run: {<<: *small-sweep, rows: *compared}

  - source: Kumar Figure 10
    claim: In an encoder too, an adversary makes a clean classifier unclean.
    paper: On MultiNLI, ψ rises from 0 once removal starts.
    revised: unchanged
    page: removal/adversarial-encoders
    evidence: fig-from-clean-text
    setup: ["A BERT of two layers on HappyDB agency, with 10 seeds, at κ = 0.9 and λ = 1."]
    rule: spoilt
    run: {<<: *small, name: from-clean-text}
