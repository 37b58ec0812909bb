"""Scores to metrics and paired comparisons, with their intervals."""
