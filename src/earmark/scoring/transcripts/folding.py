"""Removing what differs in writing alone: case, Unicode forms, optional marks and Chinese script variants."""

import html
import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from earmark.scoring.normalisers import plain_forms
from earmark.scoring.transcripts.languages import HAN, guess_language

if TYPE_CHECKING:
    from opencc import OpenCC


CURRENCY_SIGNS = "$£€¥₹₩₽₺¢"
# The symbols beyond ASCII that are read aloud.
SPOKEN_SIGNS = CURRENCY_SIGNS + "°×÷±§‰"
CHINESE = ("zh", "yue")

_ALIASES = {"no": "nb", "tl": "fil", "cmn": "zh"}
# As subtitle files and some services escape them.
_ENTITY = re.compile(r"&(?:amp|apos|quot|lt|gt|nbsp|#\d{2,4}|#x[0-9a-fA-F]{2,4});")
_GREEK_CAPITALS = re.compile("[Α-Ω]{2}")
# NFKC would run these into the digits before them: 1½ is not 11/2, and 10² is not 102.
_BEFORE_NFKC = re.compile("[¼-¾⅐-⅞²³¹⁰⁴-⁹]+")
_LOOK_ALIKES = str.maketrans({"º": "°", "´": "'", "，": ", "})
_SAME = {
    **dict.fromkeys("’‘ʼ′", "'"),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("“”″", '"'),
    "⁄": "/",
    "٫": ".",
    "٬": ",",
    "٪": "%",
    "ё": "е",
    "œ": "oe",
    "〇": "零",
}
# Hebrew and Arabic vowel points, the Arabic stretching line, and variation selectors.
_OPTIONAL_MARKS = re.compile(r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670\ufe00-\ufe0f]")
# Variants that OpenCC converts only inside the phrases that it knows.
_CHINESE_VARIANTS = str.maketrans("著瞭妳", "着了你")


class Conventions(NamedTuple):
    """How both sides of one pair are read."""

    # None is an unknown language in Latin letters, and "" one in another script.
    language: str | None
    # Whether the capital of ı is I, as in Turkish.
    dotless_i: bool
    # Greek in capitals is written without accents.
    greek_capitals: bool


def conventions(language: str | None, reference: str, reply: str) -> Conventions:
    """The reply has no say in the language, which sets the number of reference words."""
    if language:
        code = language.lower().replace("_", "-").partition("-")[0]
        language = _ALIASES.get(code, code)
    else:
        language = guess_language(reference)
    both = reference + reply
    dotless_i = language in ("tr", "az") or (language is None and "ı" in both)
    return Conventions(language, dotless_i, _GREEK_CAPITALS.search(both) is not None)


def fold(text: str, how: Conventions) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if not text.isascii():
        if how.language == "en":
            text = text.replace("²", " squared ").replace("³", " cubed ")
        text = plain_forms(_BEFORE_NFKC.sub(r" \g<0>", text.translate(_LOOK_ALIKES)))
    if how.dotless_i:
        text = text.replace("I", "ı")
    if text.isascii():
        return text.lower()
    text = _OPTIONAL_MARKS.sub("", plain_forms(text.casefold().replace("i\u0307", "i")))
    if how.language == "en":
        text = re.sub("[À-ɏ]", lambda letter: _unaccented(letter[0]), text)
    if how.greek_capitals:
        text = re.sub(r"[\u0386-\u03ce\u1f00-\u1fff]", lambda letter: _unaccented(letter[0]), text)
    if how.language != "ja" and re.search(f"[{HAN}]", text):
        text = _simplified(text)
    return "".join(map(_plain_character, text))


@cache
def _unaccented(letter: str) -> str:
    return {"æ": "ae", "ø": "o"}.get(letter) or unicodedata.normalize("NFD", letter)[0]


@cache
def _plain_character(character: str) -> str:
    if character.isascii() or character in SPOKEN_SIGNS + "【】":
        return character
    if character in _SAME:
        return _SAME[character]
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if category == "Cf":  # these sit inside words, and must not split them
        return ""
    return " " if category[0] in "PSZ" or category in ("Cc", "Cs") else character


def _simplified(text: str) -> str:
    """By phrase and then by character, so that a wrong neighbour does not change how a character converts."""
    text = re.sub(rf"(?<=[{HAN}]) +(?=[{HAN}])", "", text)
    text = re.sub(rf"[{HAN}]+", lambda run: converter("t2s").convert(run[0]), text)
    return re.sub(f"[{HAN}]", lambda han: _simplified_character(han[0]), text).replace("甚么", "什么")


@cache
def _simplified_character(character: str) -> str:
    simplified: str = converter("hk2s").convert(character)
    return simplified.translate(_CHINESE_VARIANTS)


@cache
def converter(name: str) -> "OpenCC":
    from opencc import OpenCC

    return OpenCC(name)
