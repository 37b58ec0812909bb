"""What runs, with which settings and resources, and what is out of date."""
