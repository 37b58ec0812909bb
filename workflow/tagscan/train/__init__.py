"""Candidates to models: likelihood templates, taggers and their trainings."""
