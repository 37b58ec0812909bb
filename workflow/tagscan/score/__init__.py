"""Models and test candidates to per-jet scores."""
