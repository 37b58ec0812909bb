# Top pairs in an LHC-like detector, with b, c and light jets. A good start for your own study.
title: Flavour tagging in top pairs at 13.6 TeV

source:
  card: ttbar
  energy: 13600
  jets: {min_pt: 20, max_eta: 2.5}
  jets_per_shard: {b: 20k, c: 7k, light: 40k}  # about the mixture that top pairs give
detector: lhc
reconstruction:
  # On the validation sample `bdt` does better with these, and `bdt_wide` with those of the scan `tracks`.
  tracks: {min_pt: 1, max_d0: 1, max_z0_sin_theta: 1.5}
  token_tracks: {min_pt: 0.5, max_d0: 3.5, max_z0_sin_theta: 5}  # the transformer's
label: hadron
flavours: [b, c, light]
charm_fraction: 0.07
reweight: true

sizes:
  A: {b: 20k, c: 7k, light: 40k}
  C: {b: 100k, c: 35k, light: 200k}
  validation: {b: 20k, c: 7k, light: 40k}
  test: {b: 40k, c: 14k, light: 80k}

trainings: pooled
taggers:
  bdt: {label: BDT, features: paper, trees: 200, learning_rate: 0.1}
  bdt_wide: {label: Wide BDT, features: wide, trees: 200, learning_rate: 0.1}
  transformer: {label: Transformer, scans: frozen, epochs: 12, replicas: 0}  # each would take minutes

scans:
  mu:
    label: Mean number of collisions
    setting: detector.pileup.mean
    values: [0, 140, 200]
    systematic: false
  resolution:
    label: Scale of the track widths
    setting: detector.resolution_scale
    values: [0.75, 1.25]
    systematic: false
  mismodel:
    label: True over assumed track widths
    setting: detector.mismodel_scale
    values: [0.9, 1.1]
    retrain: false
  tails:
    label: Share of tracks in the tails
    setting: detector.tails.fraction
    values: [0, 0.1]
    retrain: false
  efficiency:
    label: Scale of the tracking efficiency
    setting: detector.efficiency_scale
    values: [0.95]
  radius:
    label: Largest radius at which a track may start (mm)
    setting: detector.max_radius
    values: [33]  # as if a hit in the innermost layer were required
    systematic: false
  tracks:  # so that the trees can be set against the transformer on equal inputs
    label: Least pT (GeV) + largest d0 + largest z0 sin θ (mm) of the trees' tracks
    setting: [reconstruction.tracks.min_pt, reconstruction.tracks.max_d0, reconstruction.tracks.max_z0_sin_theta]
    values: [[0.5, 3.5, 5]]
    systematic: false

figures: {first: comparisons}
verdicts: {reference: bdt_wide}  # the strongest baseline
evaluation:
  working_points: [0.6, 0.7, 0.77, 0.85]
  headline: 0.7
  pt_bins: [20, 30, 45, 60, 90, 150, 1000]
