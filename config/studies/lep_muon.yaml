# Muon identification at 189 GeV, after "Classifying LEP Data with Support Vector Algorithms".
title: Muon identification at LEP
channel: muons
mixture: {muon: 0.5, fake: 0.5}  # as in the paper's sample

source: {energy: 189, min_momentum: 1, events_per_shard: 62k, candidates_per_event: 0.055}
detector: opal

sizes:  # muons, and fakes: a third for training (A and C), for validation and for the test
  A: 3333
  C: 6667
  validation: 10k
  test: 10k

trainings: [pooled, single, cascade]
cascade: {keep: 0.98, min_jets: 20}
replicas: 5
taggers:
  ann: {label: Network, hidden: 10, hidden_stage2: 10, learning_rate: 0.02, weight_decay: 1e-4}
  svm: {label: SVM}
  svm_exact: {label: Exact SVM, solver: exact, trainings: single, scans: none}
  bdt: {label: BDT, trees: 200, learning_rate: 0.05}

scans:
  absorber:
    label: Interaction lengths of the absorber
    setting: detector.muon_system.interaction_lengths
    values: [6, 9]
    retrain: false
    systematic: false
  resolution:
    label: Scale of the muon chambers' widths
    setting: detector.muon_system.resolution_scale
    values: [5]
    systematic: false
  dedx:
    label: Resolution of dE/dx
    setting: detector.ionisation.resolution
    values: [0.024, 0.048]
    retrain: false
    systematic: false
  size:
    label: Training candidates per class (A + C)
    setting: [sizes.A, sizes.C]
    values: [[1k, 2k]]

evaluation:
  working_points: [0.2, 0.4, 0.6, 0.8, 0.9]
  headline: 0.9
  pt_bins: [0, 3, 4, 6, 10, 20, 100]
  eta_bins: [0, 0.4, 0.8, 1.2, 1.5]
verdicts: {reference: ann}
figures: {first: curves}
