"""Check and analyse a file."""
