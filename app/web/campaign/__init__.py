"""The screen of one campaign, with a module for each of its tabs."""
