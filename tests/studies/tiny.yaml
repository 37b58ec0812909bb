# The smallest study that has every kind of job.
source: {jets_per_shard: 1000}
pileup_pool: {events: 100}
detector: paper
label: parton
sizes: {A: 1000, C: 2000, validation: 1000, test: {b: 1000, light: 2000}}
replicas: 0
cascade: {keep: 0.9, min_jets: 10}
taggers:
  bdt: {trees: 20, learning_rate: 0.3}
  fisher: {trainings: single, scans: none}
scans:
  pileup: {setting: detector.pileup.luminosity, values: [0.03], retrain: false}
  resolution: {setting: detector.resolution_scale, values: [1.5]}
  size: {setting: [sizes.A, sizes.C], values: [[500, 1000]]}
evaluation: {working_points: [0.6, 0.7], resamples: 100}
