# CLD, the all-silicon detector for FCC-ee. Lengths are in mm, momenta in GeV, angles in rad.
# "Sourced" figures are those of Delphes's cards/delphes_card_FCCeeDetWithSiTracking.tcl, unless
# another source is named. All interaction lengths are estimated as silicon's.
field: 2  # sourced
tracking: {min_hits: 4}  # estimate

layers:
  pipe: {radius: 10, radiation_lengths: 0.00666}  # sourced

  # Double layers at 13, 35 and 57 mm, 1 mm apart: sourced from k4geo's CLD. Their lengths,
  # material and resolution, and the three double disks, are estimates.
  vertex1: {radius: 13, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex2: {radius: 14, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex3: {radius: 35, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex4: {radius: 36, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex5: {radius: 57, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex6: {radius: 58, half_length: 109, radiation_lengths: 0.003, resolution: [0.003, 0.003], group: [vertex, inner]}
  disks1: {z: 159, radius: 24, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}
  disks2: {z: 161, radius: 24, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}
  disks3: {z: 229, radius: 34.5, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}
  disks4: {z: 231, radius: 34.5, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}
  disks5: {z: 299, radius: 45, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}
  disks6: {z: 301, radius: 45, outer_radius: 102, radiation_lengths: 0.0035, resolution: [0.003, 0.003], group: vertex}

  # Sourced. Each layer includes the support that the card puts beside it.
  inner1: {radius: 127, half_length: 481.6, radiation_lengths: 0.0119, resolution: [0.007, 0.09], group: tracker}
  inner2: {radius: 400, half_length: 481.6, radiation_lengths: 0.0119, resolution: [0.007, 0.09], group: tracker}
  inner3: {radius: 670, half_length: 692.3, radiation_lengths: 0.0119, resolution: [0.007, 0.09], group: tracker}
  support_tube: {radius: 686, half_length: 2300, radiation_lengths: 0.0155, group: tracker}
  outer1: {radius: 1000, half_length: 1264.2, radiation_lengths: 0.0128, resolution: [0.007, 0.09], group: tracker}
  outer2: {radius: 1568, half_length: 1264.2, radiation_lengths: 0.0115, resolution: [0.007, 0.09], group: tracker}
  outer3: {radius: 2136, half_length: 1264.2, radiation_lengths: 0.0115, resolution: [0.007, 0.09], group: tracker}
  inner_disks1: {z: 524, radius: 79.5, outer_radius: 457, radiation_lengths: 0.0135, resolution: [0.007, 0.09], group: tracker}
  inner_disks2: {z: 808, radius: 123.5, outer_radius: 652, radiation_lengths: 0.0133, resolution: [0.007, 0.09], group: tracker}
  inner_disks3: {z: 1093, radius: 166, outer_radius: 663, radiation_lengths: 0.0133, resolution: [0.007, 0.09], group: tracker}
  inner_disks4: {z: 1377, radius: 207.5, outer_radius: 660.5, radiation_lengths: 0.0136, resolution: [0.007, 0.09], group: tracker}
  inner_disks5: {z: 1661, radius: 249.5, outer_radius: 657, radiation_lengths: 0.0136, resolution: [0.007, 0.09], group: tracker}
  inner_disks6: {z: 1946, radius: 293, outer_radius: 640, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  inner_disks7: {z: 2190, radius: 330, outer_radius: 647, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  outer_disks1: {z: 1310, radius: 718, outer_radius: 2080, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  outer_disks2: {z: 1617, radius: 718, outer_radius: 2080, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  outer_disks3: {z: 1883, radius: 718, outer_radius: 2080, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  outer_disks4: {z: 2190, radius: 718, outer_radius: 2080, radiation_lengths: 0.0139, resolution: [0.007, 0.09], group: tracker}
  cables1: {z: 501.6, radius: 127, outer_radius: 650, radiation_lengths: 0.006, group: tracker}
  cables2: {z: 712.3, radius: 651.7, outer_radius: 686, radiation_lengths: 0.006, group: tracker}
  cables3: {z: 1284.2, radius: 990, outer_radius: 2080, radiation_lengths: 0.006, group: tracker}

primary_vertex: {fitted: true}
beam_spot: {xy: 0.010, z: 0.64}  # estimate: FCC-ee at 240 GeV, with its horizontal width for both
acceptance: {min_theta: 5.7, max_theta: 174.3}  # sourced: |eta| < 3
photons: {stochastic: 0.16, constant: 0.01, angle: 0.001, min_energy: 0.1}  # estimate: silicon and tungsten
neutral_hadrons: {stochastic: 0.5, constant: 0.02, angle: 0.01, min_energy: 0.5}  # estimate
leptons:  # estimate
  min_pt: 1
  electron: {efficiency: 0.99, fake_rate: 0.002}
  muon: {efficiency: 0.99, fake_rate: 0.002}
timing: {resolution: 30, radius: 2250, half_length: 2500}  # estimate: as in `idea`; in ps
