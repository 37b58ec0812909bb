# Charm tagging in Z decays, after "Classifying LEP Data with Support Vector Algorithms".
title: Charm tagging at LEP
channel: hemispheres
signal: c
mixture: {b: 0.2158, c: 0.1722, light: 0.6120}  # the Standard Model's

source: {energy: 91.1876, events_per_shard: 8600}
detector: opal
reconstruction:
  tracks: {cone: 0.7}

sizes:  # hemispheres of each flavour: a third for training (A and C), for validation and for the test
  A: 11111
  C: 22222
  validation: 33333
  test: 33333

trainings: [pooled, single, cascade]
cascade: {keep: 0.95}
replicas: 5
taggers:
  ann: {label: Network, select: 14, hidden: 14, hidden_stage2: 14, learning_rate: 0.02, weight_decay: 1e-4}
  svm: {label: SVM, select: 14, width: [1, 2], c: [0.3, 3], background_weight: [2, 8]}
  bdt: {label: BDT, select: 14, trees: 200, learning_rate: 0.1}

scans:
  resolution:
    label: Scale of the track widths
    setting: detector.resolution_scale
    values: [0.75, 1.25]
    systematic: false
  size:
    label: Training hemispheres per flavour (A + C)
    setting: [sizes.A, sizes.C]
    values: [[1k, 2k], [3k, 7k]]

evaluation:
  working_points: [0.2, 0.4, 0.6, 0.8, 0.9]
  headline: 0.4
  pt_bins: [0, 20, 25, 30, 35, 40, 100]
  eta_bins: [0, 0.25, 0.5, 0.75, 1.25]
verdicts: {reference: ann}
figures: {first: curves}
