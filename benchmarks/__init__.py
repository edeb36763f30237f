"""Benchmarks of the critic, the planner and speed: what `labtrio bench` runs."""
