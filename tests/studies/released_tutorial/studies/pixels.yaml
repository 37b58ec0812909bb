title: A better pixel layer
source: {jets_per_shard: 10k}
pileup_pool: {events: 2000}
detector: upgrade
sizes: {A: 10k, C: 10k, validation: 10k, test: {b: 10k, light: 30k}}
trainings: pooled
taggers:
  bdt: {features: wide, trees: 200}
scans:
  scattering:
    label: Scattering term of d0 (mm GeV)
    setting: detector.resolution.d0.scattering
    values: [0.06]
  mu:
    setting: detector.pileup.mean
    values: [60]
grids:
  both: [scattering, mu]
evaluation: {working_points: [0.7, 0.77, 0.85], headline: 0.77}
