"""Building designs: the classical ones, the optimal search, blocks, run order and a design's properties."""
