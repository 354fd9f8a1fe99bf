"""The audio that codecs are evaluated on: the benchmark's own corpora and tasks, or the user's."""

from earmark.benchmarks.audiocodecbench.data.corpus import Corpus, ProbeTask
from earmark.benchmarks.audiocodecbench.data.find import CORPUS_NAMES, find_corpora

__all__ = ["CORPUS_NAMES", "Corpus", "ProbeTask", "find_corpora"]
