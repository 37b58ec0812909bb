# Every scan of `paper` on small samples: a check of the installation, too small to publish.
extends: paper
title: Every scan of the paper study, on small samples

source: {jets_per_shard: 8k}
pileup_pool: {events: 1000}
sizes:
  A: 4k
  C: 8k
  validation: 4k
  test: {b: 8k, light: 16k}
taggers:
  bdt: {trees: 200}
  svm: {centres: 100}
scans:
  pileup: {values: [0.03]}
  resolution: {values: [1.25]}
  efficiency: {values: [0.9]}
  size: {values: [[2k, 4k]]}
  mismodel: {values: [0.75, 1.25]}
  vertex: {values: [1.25]}
published: cascade-b-tagging
