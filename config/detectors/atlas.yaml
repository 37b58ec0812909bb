# ATLAS's inner detector of Runs 2 and 3. Lengths are in mm, momenta in GeV, angles in rad.
# Each figure is marked as sourced (docs/detector.md names the sources) or as an estimate.
field: 2  # sourced
max_eta: 2.5  # sourced
tracking: {min_hits: 7, min_wires: 10000}  # estimate: seven silicon hits; straws alone make no track

# All interaction lengths but the pipe's are estimated as silicon's, and all efficiencies are estimates.
layers:
  pipe: {radius: 24, radiation_lengths: 0.003, interaction_lengths: 0.002}  # estimate

  # The radius and the resolution along z are sourced. The rest is estimated.
  pixel0: {radius: 33.25, half_length: 332, radiation_lengths: 0.019, resolution: [0.010, 0.040], efficiency: 0.99, group: pixels}
  # Positions, resolutions and material are sourced.
  pixel1: {radius: 50.5, half_length: 400.5, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel2: {radius: 88.5, half_length: 400.5, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel3: {radius: 122.5, half_length: 400.5, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel_disks1: {z: 495, radius: 88.8, outer_radius: 149.6, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel_disks2: {z: 580, radius: 88.8, outer_radius: 149.6, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel_disks3: {z: 650, radius: 88.8, outer_radius: 149.6, radiation_lengths: 0.025, resolution: [0.010, 0.115], efficiency: 0.97, group: pixels}
  pixel_support: {radius: 230, half_length: 2700, radiation_lengths: 0.02}  # estimate

  # Two sides of 24 µm at 40 mrad give the sourced 17 x 580 µm. Positions and material are estimates.
  strips1: {radius: 299, half_length: 749, radiation_lengths: 0.03, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strips2: {radius: 371, half_length: 749, radiation_lengths: 0.03, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strips3: {radius: 443, half_length: 749, radiation_lengths: 0.03, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strips4: {radius: 514, half_length: 749, radiation_lengths: 0.03, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks1: {z: 854, radius: 337, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks2: {z: 934, radius: 275, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks3: {z: 1092, radius: 275, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks4: {z: 1300, radius: 275, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks5: {z: 1400, radius: 275, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks6: {z: 1771, radius: 275, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks7: {z: 2115, radius: 337, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks8: {z: 2505, radius: 408, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}
  strip_disks9: {z: 2720, radius: 439, outer_radius: 560, radiation_lengths: 0.035, resolution: 0.0235, stereo: 0.04, efficiency: 0.99, group: strips}

  # Its 36 hits are sourced, and the rest estimated. One cylinder stands for the barrel and the end caps.
  straws: {radius: 563, outer_radius: 1066, half_length: 2710, wires: 36, radiation_lengths: 0.12, resolution: 0.13}

# Estimates of what the pattern recognition loses and invents, beyond what the layers explain.
efficiency: 0.98
tails: {fraction: 0.02, scale: 3}
fakes: {rate: 0.005, d0: 0.3, z0: 0.5}

# Estimates, as in `lhc`.
leptons:
  min_pt: 3
  electron: {efficiency: 0.7, fake_rate: 0.005}
  muon: {efficiency: 0.95, fake_rate: 0.005}
primary_vertex: {fitted: true}
beam_spot: {xy: 0.010, z: 40}
pileup: {mean: 50}
jet_resolution: {axis: 0.02, pt: 0.12}
