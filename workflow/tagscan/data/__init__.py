"""The tables that pass between the steps: events, candidates and scores, and their storage."""
