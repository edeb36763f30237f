"""The planner on measured tables, with descriptors, lists of candidates and related runs."""
