# The paper's events and tracker, judged as today: a fitted vertex, hadron labels, and charm jets.
extends: paper
title: The paper's tracker with a fitted vertex, hadron labels and charm

# The paper smears the vertex by five times the tracks' width. That would hold back the trees alone:
# a transformer finds the vertex again from its tracks.
detector:
  primary_vertex: {fitted: true}
  beam_spot: {xy: 0.015}  # ATLAS's design
reconstruction: {significance_with_vertex_error: true}
label: hadron
flavours: [b, c, light]
charm_fraction: 0.07
sizes:
  validation: {c: 25k}
  test: {c: 50k}

trainings: [pooled, single, cascade]
cascade: {keep: 0.95}
taggers:
  bdt: {features: paper, trees: 200, learning_rate: 0.1}  # a tree for each class in each round
  bdt_wide: {label: Wide BDT, features: wide, trees: 200, learning_rate: 0.1}
  transformer: {label: Transformer, trainings: pooled, scans: frozen, epochs: 12, vertex_task: 1, replicas: 0}
  ann: null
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
evaluation:
  working_points: [0.85, 0.88, 0.9]  # At tighter ones too few light jets survive.
  headline: 0.85
verdicts: {reference: bdt_wide}  # the strongest baseline
figures: {first: comparisons}
