"""Users' tables of jets: their formats, their layouts, and expressions of their columns."""
