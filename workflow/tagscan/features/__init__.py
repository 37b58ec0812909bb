"""Measured events to the features of candidates, as expressions on awkward arrays."""
