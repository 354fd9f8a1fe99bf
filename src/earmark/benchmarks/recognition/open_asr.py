"""The Open ASR Leaderboard's nine public sets of short-form English, as of October 2026, and their mean."""

from dataclasses import replace
from functools import partial

from earmark.benchmarks.base import Suite
from earmark.benchmarks.recognition import earnings22
from earmark.benchmarks.recognition.librispeech import CLEAN, OTHER
from earmark.benchmarks.recognition.speech_set import Cluster, SpeechSet, in_column, in_name
from earmark.scoring.transcripts import CER, WER
from earmark.scoring.transcripts.protocols import LEADERBOARD_WER, is_scored_by_leaderboard

_RULES = (WER, LEADERBOARD_WER, CER)
_MONSOON = "MonsoonASR-Open-ASR-leaderboard-en-IN"

_english = partial(SpeechSet, language="en", rules=_RULES, is_scored=is_scored_by_leaderboard)


def _config(name: str, config: str, size: int, what: str, cluster: Cluster | None) -> SpeechSet:
    """`size` is without the references that have no words."""
    return _english(
        name=f"open-asr/{name}",
        summary=f"{size:,} utterances {what}",
        data=f"hub:hf-audio/open-asr-leaderboard,config={config},split=test",
        called=config.replace("_", " ") + "(?! clean)",
        size=size,
        cluster=cluster,
    )


_SETS = (
    _config("ami", "ami_cleaned", 7715, "from meetings", in_name(r"_H\d+_([A-Z]+\d+)")),
    _english(
        name="open-asr/earnings22",
        summary="6 earnings calls, sent in 341 chunks and scored whole",
        data=f"hub:{earnings22.CHUNKS},split=test",
        called="earnings22 cleaned aa chunked",
        size=6,
        chunks=earnings22.load_calls,
    ),
    _config("gigaspeech", "gigaspeech_cleaned", 18757, "from videos and podcasts", in_name(r"([^/]+)_S\d+")),
    replace(CLEAN, name="open-asr/librispeech-clean", rules=_RULES),
    replace(OTHER, name="open-asr/librispeech-other", rules=_RULES),
    replace(
        _config("spgispeech", "spgispeech", 39341, "from earnings calls", in_name("(.+)/")), names_repeat=True
    ),
    _config("urgent", "urgent2024", 1000, "in noise and reverberation", None),
    _english(
        name="open-asr/monsoon",
        summary="2,102 utterances from conversations in Indian English",
        data=f"hub:VoiceArena/{_MONSOON},split=test",
        called="monsoon en in|monsoonasr open asr leaderboard en in",
        size=2102,
        cluster=in_column("speaker_id"),
        group_by=("gender",),
        subfolder=_MONSOON,
    ),
    _config(
        "voxpopuli", "voxpopuli_cleaned_aa", 628, "from the European Parliament", in_name(r"(.+:\d\d)_\d+")
    ),
)

BENCHMARKS = tuple(each.benchmark() for each in _SETS)
SUITES = (Suite("open-asr", [each.name for each in _SETS], mean="wer"),)
