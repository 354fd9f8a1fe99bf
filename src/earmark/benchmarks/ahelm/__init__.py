"""AHELM (arXiv 2508.21376): 19 scenarios in 10 aspects."""

from earmark.benchmarks.ahelm.aspects import ASPECTS, SUITES

__all__ = ["ASPECTS", "BENCHMARKS", "SUITES"]

BENCHMARKS = ()
