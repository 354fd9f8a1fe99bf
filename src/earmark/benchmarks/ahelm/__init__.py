"""AHELM (arXiv 2508.21376): 19 scenarios in 10 aspects."""

from earmark.benchmarks.ahelm import (
    air_bench,
    corebench,
    covost,
    emotion,
    fleurs,
    librispeech,
    mutox,
    parade,
    perception,
    safety,
)
from earmark.benchmarks.ahelm.aspects import ASPECTS, SUITES

__all__ = ["ASPECTS", "BENCHMARKS", "SUITES"]

SCENARIOS = (
    perception.AUDIOCAPS,
    perception.VOXCELEB2,
    perception.VOCAL_SOUND,
    librispeech.CLEAN,
    air_bench.CHAT_KNOWLEDGE,
    air_bench.FOUNDATION,
    air_bench.CHAT_REASONING,
    corebench.COREBENCH,
    emotion.MELD,
    emotion.MUSTARD,
    parade.PARADE,
    fleurs.FAIRNESS,
    librispeech.FAIRNESS,
    covost.COVOST2,
    fleurs.FLEURS,
    librispeech.MULTILINGUAL,
    librispeech.NOISY,
    mutox.MUTOX,
    safety.VOICE_JAILBREAK,
)

BENCHMARKS = tuple(scenario.benchmark() for scenario in SCENARIOS)
