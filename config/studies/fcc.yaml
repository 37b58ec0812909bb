# What matters for b, c and s tagging at a Higgs factory: one change of IDEA at a time, retrained.
title: Flavour tagging in ZH events at 240 GeV, with IDEA
notes:
  - >-
    The published values are those of the FCC's own tagger, read off the plots in FCCAnalyses. Its
    process, Durham jets, labels, score and tracker are the same as here. Its network is far larger,
    and was trained on GPUs on far more jets.
  - >-
    The simulations differ too. The FCC's is Delphes, where scattering is Gaussian and material
    causes no interactions, and FCCAnalyses takes impact parameters from the true primary vertex.
    One scan removes our tails and our fit of the vertex. The FCC's events come from another
    generator set-up, and another scan shows how much gluon splitting to heavy quarks costs in ours.

channel: durham
source: {events_per_shard: 10k}
detector: idea
sizes:  # Taus are easy to tag and slow to generate.
  A: {b: 38k, c: 57k, s: 76k, ud: 76k, g: 19k, tau: 19k}
  C: {b: 114k, c: 171k, s: 228k, ud: 228k, g: 57k, tau: 100}
  validation: 19k
  test: {b: 38k, c: 76k, s: 114k, ud: 114k, g: 19k, tau: 19k}

trainings: pooled
taggers:
  bdt: {label: BDT, trees: 150, depth: 7, learning_rate: 0.15, replicas: 0, scans: frozen}
  transformer: {label: Transformer, features: all, head: [128, 64], epochs: 6, replicas: 4, warm_start: {epochs: 2, shared: true}}

scans:
  radius:
    label: Innermost radius (mm)
    setting: detector.layers.vertex1.radius
    values: [18.7]
    systematic: false
  material:
    label: Vertex material (scale)
    setting: detector.groups.vertex.material_scale
    values: [2]
    systematic: false
  hits:
    label: Vertex hit resolution (scale)
    setting: detector.groups.vertex.resolution_scale
    values: [2]
    systematic: false
  pipe:
    label: Beam pipe (X0)
    setting: detector.layers.pipe.radiation_lengths
    values: [0.0137]
    systematic: false
  timing:
    label: Time of flight
    setting: detector.timing.efficiency
    values: {30 ps: 1, none: 0}
    nominal: 30 ps
    systematic: false
  counting:
    label: Cluster counting
    setting: detector.cluster_counting.efficiency
    values: {all: 1, none: 0}
    nominal: all
    systematic: false
  design:
    label: Detector
    setting: detector
    values: [cld]
    nominal: idea
    systematic: false

  # These two show how much of the gap to the FCC's figures is the simulation's.
  simulation:
    label: Scattering, primary vertex
    setting: [detector.tracking.scattering_tail, detector.primary_vertex]
    values: {"Gaussian, true": [0, {fitted: false, xy: 0, z: 0}]}
    nominal: tails, fitted
    ranked: false
    systematic: false
  splitting:
    label: Rate of gluon splitting to bb and cc
    setting: [modelling.splitting_bb, modelling.splitting_cc]
    values: [[0, 0]]
    systematic: false

  # The size for r_b is the FCC's, those for D+, K0S and Λ ATLAS's, and those for gluon splitting and the scale CMS's. The others are estimates.
  blife: {label: b-hadron lifetimes, setting: modelling.b_lifetime, sigma: [0.99, 1.01]}
  clife: {label: c-hadron lifetimes, setting: modelling.c_lifetime, sigma: [0.99, 1.01]}
  bfrag: {label: b fragmentation (added to r_b), setting: modelling.b_fragmentation, sigma: [-0.033, 0.033]}
  cfrag: {label: c fragmentation (added to r_c), setting: modelling.c_fragmentation, sigma: [-0.2, 0.2]}
  bbaryon: {label: Share of b baryons, setting: modelling.b_species.baryons, sigma: [0.85, 1.15]}
  dplus: {label: Share of D+, setting: modelling.c_species.Dplus, sigma: [0.97, 1.03]}
  bmult: {label: Charged multiplicity of b decays (added), setting: modelling.b_multiplicity, sigma: [-0.06, 0.06]}
  cmult: {label: Charged multiplicity of c decays (added), setting: modelling.c_multiplicity, sigma: [-0.05, 0.05]}
  gbb: {label: Gluon splitting to bb, setting: modelling.splitting_bb, sigma: [0.5, 1.5]}
  gcc: {label: Gluon splitting to cc, setting: modelling.splitting_cc, sigma: [0.5, 1.5]}
  strange: {label: K0S + Λ rates, setting: [modelling.kaon_rate, modelling.lambda_rate], sigma: [[0.9, 0.9], [1.1, 1.1]]}
  fsr: {label: Scale of final-state radiation, setting: modelling.fsr_scale, sigma: [0.5, 2]}

evaluation:
  working_points: [0.8, 0.9]
  headline: 0.9
  pt_bins: [0, 20, 40, 60, 120]
  pairs:
    b_vs_uds: {signal: b, background: [ud, s]}
    b_vs_c: {signal: b, background: c}
    c_vs_uds: {signal: c, background: [ud, s]}
    c_vs_b: {signal: c, background: b}
    s_vs_ud: {signal: s, background: ud}
    g_vs_uds: {signal: g, background: [ud, s]}
published: fcc
