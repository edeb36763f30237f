"""The race between labtrio's planner and other optimisers."""
