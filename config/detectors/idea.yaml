# IDEA, for FCC-ee. Lengths are in mm, momenta in GeV, angles in rad.
# "Sourced" figures are those of Delphes's cards/delphes_card_IDEA.tcl.
field: 2  # sourced
tracking: {min_hits: 6, min_wires: 6}  # sourced

# Sourced, but for the interaction lengths, which are estimated as silicon's.
layers:
  pipe: {radius: 10, radiation_lengths: 0.00683}
  vertex1: {radius: 13.7, half_length: 96.5, radiation_lengths: 0.0033, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex2: {radius: 23.7, half_length: 160.9, radiation_lengths: 0.0033, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex3: {radius: 34, half_length: 257, radiation_lengths: 0.0033, resolution: [0.003, 0.003], group: [vertex, inner]}
  vertex4: {radius: 141, half_length: 163.1, radiation_lengths: 0.00443, resolution: [0.003, 0.003], group: vertex}
  vertex5: {radius: 315, half_length: 340, radiation_lengths: 0.00443, resolution: [0.007, 0.007], group: vertex}
  vertex4_end: {z: 195, radius: 141, outer_radius: 156, radiation_lengths: 0.0122, group: vertex}
  vertex5_end: {z: 369, radius: 315, outer_radius: 345, radiation_lengths: 0.0084, group: vertex}
  disks1: {z: 302.3, radius: 34, outer_radius: 280, radiation_lengths: 0.0097, resolution: [0.007, 0.007], group: vertex}
  disks2: {z: 620, radius: 73, outer_radius: 300, radiation_lengths: 0.0097, resolution: [0.007, 0.007], group: vertex}
  disks3: {z: 930, radius: 108, outer_radius: 300, radiation_lengths: 0.0097, resolution: [0.007, 0.007], group: vertex}
  inner_wall: {radius: 345, half_length: 2125, radiation_lengths: 0.00084, group: chamber}
  # Its layers of wires lie from 360 to 2000 mm.
  chamber: {radius: 352.6, outer_radius: 2007.4, half_length: 2000, wires: 112, radiation_lengths: 0.00286, resolution: 0.1, stereo: [0.0204, 0.1127], group: chamber}
  outer_wall: {radius: 2020, half_length: 2125, radiation_lengths: 0.012, group: chamber}
  end_plates: {z: 2125, radius: 345, outer_radius: 2020, radiation_lengths: 0.045, group: chamber}
  wrapper1: {radius: 2040, half_length: 2350, radiation_lengths: 0.005, resolution: [0.007, 0.09], group: wrapper}
  wrapper2: {radius: 2060, half_length: 2350, radiation_lengths: 0.005, resolution: [0.007, 0.09], group: wrapper}
  wrapper_disks1: {z: 2300, radius: 300, outer_radius: 2020, radiation_lengths: 0.005, resolution: [0.007, 0.09], group: wrapper}
  wrapper_disks2: {z: 2320, radius: 300, outer_radius: 2020, radiation_lengths: 0.005, resolution: [0.007, 0.09], group: wrapper}
  # The card's coil and preshower are left out: behind so much material a hit adds nothing.

primary_vertex: {fitted: true}
beam_spot: {xy: 0.010, z: 0.64}  # estimate: FCC-ee at 240 GeV, with its horizontal width for both
acceptance: {min_theta: 5.7, max_theta: 174.3}  # sourced: |eta| < 3
photons: {stochastic: 0.03, constant: 0.005, angle: 0.001, min_energy: 0.1}  # energy sourced; the rest estimated
neutral_hadrons: {stochastic: 0.3, constant: 0.01, angle: 0.01, min_energy: 0.5}  # likewise
leptons:  # estimate
  min_pt: 1
  electron: {efficiency: 0.99, fake_rate: 0.002}
  muon: {efficiency: 0.99, fake_rate: 0.002}
cluster_counting: {efficiency: 1}  # sourced: helium and isobutane, with every cluster counted
timing: {resolution: 30, radius: 2250, half_length: 2500}  # sourced; in ps
