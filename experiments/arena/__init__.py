"""The arena: any agent experiments on a world that can fool it, and is scored against that world's truth."""
