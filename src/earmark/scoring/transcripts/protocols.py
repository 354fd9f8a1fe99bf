"""The official error rates of the recognition benchmarks, as near as plain rules come to their scorers.

`REPORT_WER` follows Qwen2-Audio's script, from which most model reports' scorers descend, and
`LEADERBOARD_WER` the Open ASR Leaderboard's. docs/benchmarks.md says where each differs.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from earmark.scoring.normalisers import SparingNormaliser, apply_whisper
from earmark.scoring.transcripts.compounds import compound_distance
from earmark.scoring.transcripts.edits import characters, words
from earmark.scoring.transcripts.official import official_rule, whisper_basic


def _original_whisper() -> Any:
    """The library expands four more words than Whisper itself, whose normaliser both scorers copied."""
    from whisper_normalizer.english import EnglishTextNormalizer

    normaliser = EnglishTextNormalizer()
    for word in ("kinda", "sorta", "dunno", "cause"):
        normaliser.replacers.pop(rf"\b{word}\b", None)
    return normaliser


# Model reports

_SPECIAL_TOKEN = re.compile(r"<\|[^|]{0,100}\|>")
_LONGEST_NUMBER = 12
_NUMBER = rf"[0-9]{{1,{_LONGEST_NUMBER}}}"
_NUMERAL = re.compile(
    rf"(?P<above>{_NUMBER})/(?P<below>{_NUMBER})"
    rf"|(?P<whole>{_NUMBER})(?:\.(?P<places>{_NUMBER}))?(?P<percent>[%％])?(?=(?P<next>.?))"
)
_DIGIT_NAMES = str.maketrans("0123456789", "零一二三四五六七八九")


@cache
def _report_english() -> Callable[[str], str]:
    return SparingNormaliser(_original_whisper())


@lru_cache(maxsize=8)  # WER and CER share an item's texts
def _as_in_reports(text: str, language: str | None) -> str:
    from earmark.scoring.transcripts.folding import converter

    text = re.sub(r" (?=[!,.?;:])", "", " ".join(_SPECIAL_TOKEN.sub(" ", text).split()))
    if language == "zh":
        return " ".join(filter(_is_counted, _NUMERAL.sub(_in_mandarin, text.replace(" ", "")).lower()))
    if language == "yue":
        return " ".join(apply_whisper(whisper_basic(), converter("t2s").convert(text)).replace(" ", ""))
    if language == "en":  # the script then applies the basic normaliser too, which splits 1.5 and drops $
        text = apply_whisper(_report_english(), text)
    return apply_whisper(whisper_basic(), text)


def _is_counted(character: str) -> bool:
    """Every other character is a unit, even a Latin letter, though the rate is called WER."""
    return character.isalnum() or not (character.isascii() or unicodedata.category(character)[0] == "P")


def _in_mandarin(numeral: re.Match[str]) -> str:
    """Years and other long numbers are read digit by digit, unless a unit follows."""
    if numeral["below"]:
        return f"{_cardinal(numeral['below'])}分之{_cardinal(numeral['above'])}"
    whole, places, unit = numeral["whole"], numeral["places"], numeral["next"]
    is_amount = len(whole) < 4 or places or numeral["percent"] or (unit.isalpha() and unit != "年")
    said = _cardinal(whole) if is_amount else whole.translate(_DIGIT_NAMES)
    after = f"点{places.translate(_DIGIT_NAMES)}" if places else ""
    return ("百分之" if numeral["percent"] else "") + said + after


def _cardinal(digits: str) -> str:
    from earmark.scoring.transcripts.number_words import spell

    return re.sub("(?<!十)二(?=[百千万亿])", "两", spell(int(digits), "zh").replace(" ", ""))


def _unspaced(text: str, language: str | None) -> str:
    normalised = _as_in_reports(text, language)
    return normalised.replace(" ", "") if language in ("zh", "yue") else normalised


REPORT_WER = official_rule("wer", _as_in_reports, words)
REPORT_CER = official_rule("cer", _unspaced, characters)

# The Open ASR Leaderboard

_FILLERS = r"\b(?:ah[ahm]?|eh(?:ehe)?|em|hmm?|hu[hm]|mmm?|mhu?m|uh(?:m|uh)?|umm?)\b"
_BRACKETED = r"[<\[][^>\]]{0,200}[>\]]|\([^)]{1,200}\)"
_PRONOUNS = "it|s?he|th(?:is|at)|t?here|wh(?:at|o|en|ere|y)|how"
# The alignment makes other compounds free. These differ in their letters, or would be read as numbers.
_COMPOUNDS = {r"\ball? +right\b": "alright", r"\bet *cetera\b": "etc", r"\bo *k\b|\bkay\b": "okay"}


def is_scored_by_leaderboard(reference: str) -> bool:
    """It leaves out a clip whose reference has no words once normalised, or is a marker."""
    text = re.sub(f"{_BRACKETED}|{_FILLERS}", "", reference.lower())
    found = re.findall(r"[^\W_]+", text)
    return bool(found) and " ".join(found) != "ignore time segment in scoring"


@cache
def _leaderboard_english() -> Callable[[str], str]:
    normaliser = _original_whisper()
    numbers, spellings = normaliser.standardize_numbers, normaliser.standardize_spellings
    normaliser.ignore_patterns = _FILLERS
    normaliser.replacers = dict(
        (rf"\b({_PRONOUNS})'s\b", r"\1 is") if pair[0] == r"'s\b" else pair
        for pair in normaliser.replacers.items()
    )
    normaliser.standardize_numbers = lambda text: numbers(_with_compounds(text))
    normaliser.standardize_spellings = lambda text: _with_acronyms(spellings(text))
    changed: Callable[[str], str] = normaliser
    return changed


def _with_compounds(text: str) -> str:
    for pattern, word in _COMPOUNDS.items():
        text = re.sub(pattern, word, text)
    return re.sub(r"\b([ap]) +m\b", r"\1m", text)


def _with_acronyms(text: str) -> str:
    """Single letters and digits in a row are one word. With "a" or "i" among them, it takes three."""
    joined = []
    for is_single, group in groupby(text.split(), lambda word: len(word) == 1 and word.isalnum()):
        run = list(group)
        fewest = 3 if {"a", "i"} & set(run) else 2
        joined += ["".join(run)] if is_single and len(run) >= fewest else run
    return " ".join(joined)


def _as_on_leaderboard(text: str, _: str | None) -> str:
    return apply_whisper(_leaderboard_english(), text)


LEADERBOARD_WER = official_rule("wer", _as_on_leaderboard, str.split, compound_distance)
