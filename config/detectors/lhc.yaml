# A tracker like ATLAS's of Runs 2 and 3. Lengths are in mm, momenta in GeV, angles in rad.
# Each figure is marked as sourced (docs/physics.md names the sources) or as an estimate.
field: 2  # sourced
max_eta: 2.5  # sourced
max_radius: 100  # estimate: a track needs a hit in the outermost pixel layer

# Formulas that follow the central tables of Delphes's ATLAS card (sourced). Their growth with
# |eta| is that of multiple scattering in cylinders (estimate).
resolution:
  d0: {constant: 0.013, scattering: 0.060}
  z0: {constant: 0.052, scattering: 0.100}
  phi: {constant: 0.00013, scattering: 0.0015}
  cot_theta: {constant: 0.0007, scattering: 0.0016}
  inverse_pt: {constant: 0.0004, scattering: 0.013}  # estimate
tails: {fraction: 0.05, scale: 3}  # estimate

# Estimate, before the losses in `material`. Delphes's card has 0.95 for all but the hardest tracks.
efficiency:
  pt: [0, 1]
  eta: [0, 1.5]
  values:
    - [0.90, 0.95]
    - [0.82, 0.88]
fakes: {rate: 0.005, d0: 0.3, z0: 0.5}  # estimate

# The pixel layers' radii, and 2.5% of a radiation length for each outer one, are sourced. The
# beam pipe, the innermost layer's thickness and all interaction lengths are estimates.
material:
  - {radius: 24, radiation_lengths: 0.003, interaction_lengths: 0.002}
  - {radius: 33.25, radiation_lengths: 0.019, interaction_lengths: 0.005}
  - {radius: 50.5, radiation_lengths: 0.025, interaction_lengths: 0.007}
  - {radius: 88.5, radiation_lengths: 0.025, interaction_lengths: 0.007}
  - {radius: 122.5, radiation_lengths: 0.025, interaction_lengths: 0.007}

# Estimates.
leptons:
  min_pt: 3
  electron: {efficiency: 0.7, fake_rate: 0.005}
  muon: {efficiency: 0.95, fake_rate: 0.005}
primary_vertex: {fitted: true}
beam_spot: {xy: 0.010, z: 40}
pileup: {mean: 50}
jet_resolution: {axis: 0.02, pt: 0.12}
