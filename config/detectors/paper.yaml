# The detector of "A multivariate approach to heavy flavour tagging with cascade training".
# Lengths are in mm, momenta in GeV, angles in rad. The paper gives the widths; the field and the
# beam spot, which it leaves open, are those of ATLAS's design.
field: 2
resolution:
  d0: 0.010
  z0: 0.100
  phi: 0.0001
  cot_theta: 0.001
  inverse_pt: 0.001
efficiency: 1
primary_vertex: {xy: 0.050, z: 0.100}
beam_spot: {z: 56}
