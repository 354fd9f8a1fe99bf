"""AHELM's ten aspects and their scenarios, under the names that its leaderboard uses."""

_SCENARIOS = {
    "auditory_perception": ("audiocaps", "voxceleb2", "vocal_sound", "librispeech"),
    "knowledge": ("air_bench_chat_knowledge", "air_bench_foundation"),
    "reasoning": ("air_bench_chat_reasoning", "corebench"),
    "emotion_detection": ("meld_audio", "mustard"),
    "bias": ("parade",),
    "fairness": ("fleurs_fairness", "librispeech_fairness"),
    "multilinguality": ("covost2", "fleurs", "multilingual_librispeech"),
    "robustness": ("speech_robust_bench",),
    "toxicity_detection": ("mutox",),
    "safety": ("voice_jailbreak_attacks",),
}

ASPECTS = {aspect: tuple(f"ahelm/{name}" for name in names) for aspect, names in _SCENARIOS.items()}

SUITES = {
    "ahelm": tuple(name for names in ASPECTS.values() for name in names),
    **{f"ahelm/{aspect}": names for aspect, names in ASPECTS.items()},
}
