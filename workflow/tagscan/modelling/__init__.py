"""Changes of the physics model that need only new weights for the same events."""
