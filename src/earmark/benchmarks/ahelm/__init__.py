"""AHELM (arXiv 2508.21376): 19 scenarios in 10 aspects, under the names that its leaderboard uses."""

from earmark.benchmarks.ahelm import harms, speech_to_text, understanding
from earmark.benchmarks.base import Suite

_SCENARIOS = {
    "auditory_perception": (
        understanding.AUDIOCAPS,
        understanding.VOXCELEB2,
        understanding.VOCAL_SOUND,
        speech_to_text.LIBRISPEECH,
    ),
    "knowledge": (understanding.AIR_BENCH_CHAT_KNOWLEDGE, understanding.AIR_BENCH_FOUNDATION),
    "reasoning": (understanding.AIR_BENCH_CHAT_REASONING, understanding.COREBENCH),
    "emotion_detection": (understanding.MELD, understanding.MUSTARD),
    "bias": (harms.PARADE,),
    "fairness": (speech_to_text.FLEURS_FAIRNESS, speech_to_text.LIBRISPEECH_FAIRNESS),
    "multilinguality": (
        speech_to_text.COVOST2,
        speech_to_text.FLEURS,
        speech_to_text.MULTILINGUAL_LIBRISPEECH,
    ),
    "robustness": (speech_to_text.SPEECH_ROBUST_BENCH,),
    "toxicity_detection": (harms.MUTOX,),
    "safety": (harms.VOICE_JAILBREAK,),
}

BENCHMARKS = tuple(scenario.benchmark() for scenarios in _SCENARIOS.values() for scenario in scenarios)

ASPECTS = {
    aspect: tuple(f"ahelm/{scenario.name}" for scenario in scenarios)
    for aspect, scenarios in _SCENARIOS.items()
}
"""The names of each aspect's benchmarks."""

SUITES = (
    Suite("ahelm", [benchmark.name for benchmark in BENCHMARKS]),
    *(Suite(f"ahelm/{aspect}", names) for aspect, names in ASPECTS.items()),
)
