"""The figures, by matplotlib."""
