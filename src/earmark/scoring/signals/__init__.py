"""How close a codec's output is to its input, and how steady its token ids are."""

from earmark.scoring.signals.alignment import align
from earmark.scoring.signals.metrics import SIGNAL_METRICS, SignalMetric, measure
from earmark.scoring.signals.token_ids import codebook_use, match_ids

__all__ = ["SIGNAL_METRICS", "SignalMetric", "align", "codebook_use", "match_ids", "measure"]
