# The flavour of the tag-side B meson: a transformer like Belle II's TFlaT against categories.
# The events and the detector are a stand-in for Belle II's simulation.
title: B0 flavour tagging in a detector like Belle II
channel: b_mesons

source: {electron_energy: 7, positron_energy: 4, events_per_shard: 50k}
detector: belle2

sizes:  # mesons of each flavour
  A: 100k
  C: 400k
  validation: 50k
  test: 150k

trainings: pooled
replicas: 0  # Each would take as long as the rest of the study.
taggers:
  bdt: {label: Category BDT, features: categories, trees: 1200, depth: 7, min_child_weight: 50, subsample: 0.7}
  transformer: {label: Transformer, epochs: 9}

scans:
  identification:
    label: Scale of the separations between species
    setting: detector.identification.scale
    values: [0.75, 1.25]
    retrain: false
    systematic: false
  efficiency:
    label: Scale of the tracking efficiency
    setting: detector.efficiency_scale
    values: [0.9, 0.95]
    retrain: false
    systematic: false
  background:
    label: Background photons in an event
    setting: detector.background.photons
    values: [0, 6]
    retrain: false
    systematic: false
  decays:
    label: Decay table
    setting: source.decays
    values: {Belle II: belle2}
    nominal: Pythia
    retrain: false
  size:
    label: Training mesons per flavour (A + C)
    setting: [sizes.A, sizes.C]
    values: [[5k, 20k], [20k, 80k]]
figures: {first: comparisons}
