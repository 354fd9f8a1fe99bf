"""Several runs side by side: paired differences, ranks and win rates."""

from earmark.report.comparison.result import Comparison

__all__ = ["Comparison"]
