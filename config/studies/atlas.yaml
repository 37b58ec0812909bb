# The top pairs of `lhc` in a tracker of layers like ATLAS's, with a full table of systematics.
title: Flavour tagging in top pairs, in ATLAS's tracker

source:
  card: ttbar
  energy: 13600
  jets: {min_pt: 20, max_eta: 2.5}
  jets_per_shard: {b: 20k, c: 7k, light: 40k}  # about the mixture that top pairs give
detector: atlas
reconstruction:  # chosen on samples A and validation
  tracks: {min_pt: 1, max_d0: 1, max_z0_sin_theta: 1.5, max_missing_inner_hits: 0}
  vertex_tracks: {max_missing_inner_hits: 0}
  token_tracks: {}  # the default cuts, with any hits
label: hadron
flavours: [b, c, light]
charm_fraction: 0.07
reweight: true

sizes:
  A: {b: 20k, c: 7k, light: 40k}
  C: {b: 100k, c: 35k, light: 200k}
  validation: {b: 20k, c: 7k, light: 40k}
  test: {b: 100k, c: 35k, light: 200k}

trainings: pooled
taggers:
  bdt: {label: BDT, features: paper, trees: 200, learning_rate: 0.1, scans: frozen}
  bdt_wide: {label: Wide BDT, features: wide, trees: 200, learning_rate: 0.1}
  transformer: {label: Transformer, scans: frozen, epochs: 12, replicas: 0}  # each would take minutes

scans:
  radius:
    label: Radius of the innermost layer (mm)
    setting: detector.layers.pixel0.radius
    values: [27, 40]
    systematic: false
  mu:
    label: Mean number of collisions
    setting: detector.pileup.mean
    values: [140]
    retrain: false
    systematic: false
  material:
    label: Scale of the material
    setting: detector.groups.all.material_scale
    sigma: [0.9, 1.1]  # estimate
    retrain: false
  hits:
    label: Scale of the pixels' hit efficiency
    setting: detector.groups.pixels.efficiency_scale
    values: [0.97]  # estimate
    retrain: false

  # The sizes for r_b, D+, K0S and Λ are ATLAS's, and those for gluon splitting and the scales CMS's. The others are estimates.
  blife: {label: b-hadron lifetimes, setting: modelling.b_lifetime, sigma: [0.99, 1.01]}
  clife: {label: c-hadron lifetimes, setting: modelling.c_lifetime, sigma: [0.99, 1.01]}
  bfrag: {label: b fragmentation (added to r_b), setting: modelling.b_fragmentation, sigma: [-0.04, 0.04]}
  cfrag: {label: c fragmentation (added to r_c), setting: modelling.c_fragmentation, sigma: [-0.2, 0.2]}
  bbaryon: {label: Share of b baryons, setting: modelling.b_species.baryons, sigma: [0.85, 1.15]}
  dplus: {label: Share of D+, setting: modelling.c_species.Dplus, sigma: [0.97, 1.03]}
  bmult: {label: Charged multiplicity of b decays (added), setting: modelling.b_multiplicity, sigma: [-0.06, 0.06]}
  cmult: {label: Charged multiplicity of c decays (added), setting: modelling.c_multiplicity, sigma: [-0.05, 0.05]}
  gbb: {label: Gluon splitting to bb, setting: modelling.splitting_bb, sigma: [0.5, 1.5]}
  gcc: {label: Gluon splitting to cc, setting: modelling.splitting_cc, sigma: [0.5, 1.5]}
  strange: {label: K0S + Λ rates, setting: [modelling.kaon_rate, modelling.lambda_rate], sigma: [[0.9, 0.9], [1.1, 1.1]]}
  fsr: {label: Scale of final-state radiation, setting: modelling.fsr_scale, sigma: [0.5, 2]}
  isr: {label: Scale of initial-state radiation, setting: modelling.isr_scale, sigma: [0.5, 2]}

verdicts: {reference: bdt_wide}  # the strongest baseline
evaluation:
  working_points: [0.6, 0.7, 0.77, 0.85]
  headline: 0.7
  pt_bins: [20, 30, 45, 60, 90, 150, 1000]
