# Does cascade training beat the same jets used plainly? On the events of `paper`, at nominal,
# with training replicas, and with each tagger's cascade cut chosen on the validation sample.
extends: paper
title: Cascade training against the same data used plainly

replicas: 5
cascade: {keep: [0.75, 0.8, 0.85, 0.9, 0.95]}
taggers:
  adaboost: {label: AdaBoost, trees: 500, min_leaf: 7000}
  svm: null
  fisher: null
  weight_d0: null
  weight_z0: null
  sv_significance: null
  sv_mass: null
  sv_fraction: null
  max_d0_significance: null
  max_z0_significance: null
scans: null
published: cascade-b-tagging
