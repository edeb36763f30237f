"""Filled sheets, earlier runs and people's own plans, turned into messages. A bad one is refused whole."""
