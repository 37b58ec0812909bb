"""Truth to measured tracks: smearing, efficiency and pile-up."""
