# A first look at flavour tagging at a Higgs factory. Its samples are far too small to match the FCC's tagger.
title: Flavour tagging in ZH events at 240 GeV, with IDEA

channel: durham
source: {events_per_shard: 5300}
detector: idea
sizes: {A: 10k, C: 10k, validation: 2k, test: 10k}

trainings: pooled
taggers:
  bdt: {label: BDT, trees: 60, learning_rate: 0.2, replicas: 0, scans: frozen}
  transformer: {label: Transformer, epochs: 4, batch_size: 256, replicas: 0, scans: frozen}

scans:
  splitting:
    label: Gluon splitting to bb + cc
    setting: [modelling.splitting_bb, modelling.splitting_cc]
    values: [[0, 0]]
    systematic: false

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
