"""Study files to validated settings and points."""
