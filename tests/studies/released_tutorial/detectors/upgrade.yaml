extends: lhc
resolution:
  d0: {constant: 0.008, scattering: 0.035}
pileup: {mean: 20}
