format: jb-book
root: intro
parts:
  - caption: The idea
    chapters:
      - file: background/concepts
      - file: background/erasers
      - file: background/controls
      - file: background/instead
      - file: install
  - caption: "Part I: why removal fails"
    chapters:
      - file: theory/index
      - file: theory/max-margin
      - file: theory/leaky-probes
      - file: theory/mixing
      - file: theory/norm-decay
      - file: theory/adversary-objective
      - file: theory/adversary-loss
  - caption: "Part II: removal in practice"
    chapters:
      - file: removal/index
      - file: removal/probes
      - file: removal/inlp-synthetic
      - file: removal/inlp-encoders
      - file: removal/adversarial-synthetic
      - file: removal/adversarial-encoders
      - file: removal/your-data
  - caption: "Part III: amnesic probing"
    chapters:
      - file: amnesic/index
      - file: theory/mean-projection
      - file: theory/random-projections
      - file: amnesic/probing
      - file: amnesic/damage
      - file: amnesic/selectivity
      - file: amnesic/arithmetic
      - file: amnesic/your-model
  - caption: "Part IV: erasers against the truth"
    chapters:
      - file: bridge/clean-heads
      - file: bridge/compare
      - file: bridge/law
      - file: bridge/guide
  - caption: "Part V: your own model"
    chapters:
      - file: practice/audit
      - file: practice/calibration
      - file: practice/repair
      - file: practice/erase
      - file: practice/scrub
  - caption: Reference
    chapters:
      - file: reference/claims
      - file: reference/errata
      - file: reference/gallery
      - file: reference/glossary
      - file: reference/command-line
      - file: practice/options
      - file: reference/erasers
      - file: reference/scrubbing
      - file: reference/api
      - file: reference/experiments
      - file: reference/performance
      - file: reference/data
      - file: reference/limits
      - file: reference/extending
      - file: reference/bibliography
