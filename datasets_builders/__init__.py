"""datasets builders, one file a corpus or terminology."""
