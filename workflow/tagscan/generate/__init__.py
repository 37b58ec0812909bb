"""What sources are built from: Pythia, readers of event files, and the making of a shard."""
