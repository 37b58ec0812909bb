"""Set finished studies side by side."""
