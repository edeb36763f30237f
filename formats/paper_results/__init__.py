"""What rules can read from a paper: sample sizes, effects, and whose result each one is."""

from labtrio.formats.paper_results.attribution import Origin, Sentence, read_sentences
from labtrio.formats.paper_results.effect_sizes import Effect, effects
from labtrio.formats.paper_results.notation import numbers_in
from labtrio.formats.paper_results.sample_sizes import Sample, samples

__all__ = ["Effect", "Origin", "Sample", "Sentence", "effects", "numbers_in", "read_sentences", "samples"]
