"""Pythia events to shards of truth: jets and their charged particles."""
