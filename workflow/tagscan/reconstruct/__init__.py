"""Measured tracks to candidates: impact parameters and the secondary vertex."""
