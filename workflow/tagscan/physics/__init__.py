"""Helices, vertex fits, V0s, jets and shapes. These know no paths, settings or workflow."""
