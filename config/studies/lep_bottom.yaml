# A check of the detector model: a vertex tag like those of LEP, on the events of `lep_charm`.
extends: lep_charm
title: b-tagging at LEP
signal: b

trainings: pooled
replicas: null
taggers:
  ann: {label: Vertex tag, select: null, features: [decay_length, sv_significance, sv_tracks]}
  ann_all: {label: Full network, select: 14, learning_rate: 0.02, weight_decay: 1e-4}  # 14 of all 27 variables
  svm: null
  bdt: null
scans:  # what a worse tracker would give
  size: null
  resolution: {values: [2]}
  z0:
    label: Width of z0 (mm)
    setting: detector.resolution.z0.constant
    values: [1]  # as without silicon strips across the beam
    systematic: false
evaluation: {working_points: [0.25, 0.4, 0.6], headline: 0.25}
