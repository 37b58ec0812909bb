# A first look at the study `fcc`. Its samples are far too small to match the FCC's tagger.
extends: fcc
title: A first look at flavour tagging in ZH events, with IDEA
notes: The published values are those of the FCC's own tagger, which had far more jets.

source: {events_per_shard: 5300}
sizes: {A: 10k, C: 20k, validation: 5k, test: 10k}

taggers:
  bdt: {trees: 60, depth: 4, learning_rate: 0.2}
  transformer: {epochs: 3, batch_size: 256, replicas: 0, warm_start: {epochs: 1}}

scans:  # the innermost radius, cluster counting and gluon splitting stay
  material: null
  hits: null
  pipe: null
  timing: null
  design: null
  simulation: null
  blife: null
  clife: null
  bfrag: null
  cfrag: null
  bbaryon: null
  dplus: null
  bmult: null
  cmult: null
  gbb: null
  gcc: null
  strange: null
  fsr: null

published: fcc
