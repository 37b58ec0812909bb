# "A multivariate approach to heavy flavour tagging with cascade training", with paired errors
# and the controls that it lacks. docs/configuration.md explains every key.
title: b-tagging with cascade training in WH events
seed: 1

source:
  energy: 14000
  higgs_mass: 120
  jets: {radius: 0.4, min_pt: 15, max_eta: 2.5}
detector: paper
reconstruction: {significance_with_vertex_error: false}  # as the paper defines it
label: parton

sizes:  # jets of each flavour
  A: 25k
  C: 135k
  validation: {b: 25k, light: 100k}
  test: {b: 100k, light: 400k}

trainings: [single, cascade, gated, pooled]
cascade: {keep: 0.9}
taggers:
  bdt: {label: BDT, trees: 500}
  ann: {label: Network, hidden: 14, hidden_stage2: 15, epochs: 100}
  svm: {label: SVM, trainings: [single, cascade], scans: none, replicas: 0}  # its search is slow
  fisher: {label: Fisher, trainings: single, scans: none}
  weight_d0: &alone {kind: variable, features: weight_d0, trainings: single, scans: none}
  weight_z0: {<<: *alone, features: weight_z0}
  sv_significance: {<<: *alone, features: sv_significance}
  sv_mass: {<<: *alone, features: sv_mass}
  sv_fraction: {<<: *alone, features: sv_fraction}
  max_d0_significance: {<<: *alone, features: max_d0_significance}
  max_z0_significance: {<<: *alone, features: max_z0_significance}

scans:
  pileup:
    label: Pile-up luminosity per crossing (1/mb)
    setting: detector.pileup.luminosity
    values: [0.015, 0.030, 0.045]
    systematic: false  # conditions to choose from, not an uncertainty
  resolution:
    label: Scale of the track widths
    setting: detector.resolution_scale
    values: [0.5, 0.75, 1.25, 1.5]
    systematic: false
  efficiency:
    label: Scale of the tracking efficiency
    setting: detector.efficiency_scale
    values: [0.95, 0.90]
  size:
    label: Training jets per flavour (A + C)
    setting: [sizes.A, sizes.C]
    values: [[15k, 75k], [55k, 255k], [75k, 315k]]
  mismodel:
    label: True over assumed track widths
    setting: detector.mismodel_scale
    values: [0.75, 1.25]
    retrain: false
  vertex:
    label: Scale of the primary vertex's widths
    setting: detector.primary_vertex.scale
    values: [0.75, 1.25]
    retrain: false
  splitting:
    label: Rate of gluon splitting to bb and cc
    setting: [modelling.splitting_bb, modelling.splitting_cc]
    sigma: [[0.5, 0.5], [1.5, 1.5]]  # as CMS varies it

evaluation:
  working_points: [0.4, 0.5, 0.6, 0.7]
  headline: 0.6
published: cascade-b-tagging
