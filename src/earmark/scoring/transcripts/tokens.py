"""From a transcript to its tokens."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Literal, NamedTuple

from earmark.scoring.transcripts import english, other_languages
from earmark.scoring.transcripts.edits import words
from earmark.scoring.transcripts.folding import Conventions, fold
from earmark.scoring.transcripts.readings import Token, in_turn, optional
from earmark.scoring.transcripts.scanning import Scanner

_LONGEST_SILENCE = 6
_WORDS = attrgetter("words")


class Transcript(NamedTuple):
    tokens: list[Token]
    # The usual reading.
    words: list[str]
    # "tags" if it had any, and "brackets" if it has words in them.
    causes: frozenset[str]


@lru_cache(maxsize=64)
def read(text: str, how: Conventions) -> Transcript:
    if how.language in ("en", None):
        scan = english.scanner(surely_english=how.language == "en")
    else:
        scan = other_languages.scanner(how.language or "")
    tokens: list[Token] = []
    causes = set()
    for passage in _passages(fold(text, how)):
        if passage.kind == "speech":
            tokens += scan(passage.text)
            if _has_brackets(passage.text):
                causes.add("brackets")
        else:
            causes.add("tags")
            if passage.kind == "either":
                tokens.append(_possible_tag(passage.text, scan))
    if not all(map(_WORDS, tokens)):
        tokens = list(_without_long_silences(tokens))
    return Transcript(tokens, list(chain.from_iterable(map(_WORDS, tokens))), frozenset(causes))


def _without_long_silences(tokens: list[Token]) -> Iterator[Token]:
    """A loop of fillers or tags has no words, and searching through all of it would take quadratic time."""
    silent = 0
    for token in tokens:
        silent = 0 if token.words else silent + 1
        if silent <= _LONGEST_SILENCE:
            yield token


@lru_cache(maxsize=1024)
def _possible_tag(text: str, scan: Scanner) -> Token:
    return Token(text, optional(in_turn("", *(token.readings for token in scan(text)))))


# Telling non-speech tags and a model's markup from words that stand in brackets

_CLOCK = r"\d{1,2}(?::\d\d){1,2}(?:[.,]\d{1,3})?"
_INSTANT = rf"(?:{_CLOCK}|\d{{1,5}}\.\d{{1,3}}[ ]?s?)"
_SPEAKER = r"(?:speaker|spk)[ _]?(?:\d{1,3}|[a-z])"
_MARKUP = re.compile(
    rf"""
    \blanguage\ [a-z ,]{{1,40}}<asr_text>                      # Qwen3-ASR names the language first
    | <\|[^<>|]{{0,60}}\|> | </?[a-z][\w:-]{{0,30}}(?:\ [\w:-]{{1,30}}=[^<>]{{1,200}}|\ ?/)>
    | \A\s*webvtt\b | (?:^\d{{1,5}}\r?\n)?{_CLOCK}\ ?-->\ ?{_CLOCK}   # subtitles
    | <v\ [^<>]{{1,40}}> | ^(?=00:\d\d:){_CLOCK}
    | [\[(<]\ ?{_INSTANT}\ ?(?:-{{1,2}}>|-|,)\ ?{_INSTANT}\ ?[\]>]
    | [\[<]{_CLOCK}[\]>] | \((?=00:){_CLOCK}\) | <\d{{1,5}}\.\d{{1,3}}> | \[\d{{1,5}}\.\d{{1,3}}s\]
    | [\[(<]{_SPEAKER}[\])>] | (?:^|(?<=[.?!]\ )){_SPEAKER}:
    | \+\+[a-z_]{{1,30}}\+\+ | %hesitation\b | !sil\b
    """,
    re.VERBOSE | re.MULTILINE,
)
# No markup or tag is without one of these. Most texts are, and `_MARKUP` is slow to search.
_MAY_BE_TAGGED = re.compile(r"[\[<({【*:+%]|!sil|webvtt")
_BRACKETED = re.compile(
    r"\[[^\[\]]{1,60}\]|<[^<>]{1,60}>|\([^()]{1,60}\)|\{[^{}]{1,60}\}|【[^【】]{1,60}】|\*[^*\s][^*]{0,60}\*"
)
_OPENING = re.compile(r"[\[<({【]")
_LOCALE = re.compile(r"[a-z]{2,3}[-_][a-z0-9]{2,4}")

# What transcribers and subtitles call sounds, and the lack of them. These take English endings.
_SOUND_STEMS = """
    applau applaud background bang bark beep bell blank breath breathe buzz chatter cheer chime chirp chuckle
    clap clatter click cough crackle creak cries crosstalk cry ding exhale footstep foreign gasp giggle groan
    growl grunt gulp gunshot hesitation hiccup hiss honk hum humm inaudible incomprehensible indiscernible
    indistinct inhale instrumental knock laugh laughter lipsmack meow moan mumble murmur music mutter noise
    overlap pant pause ring roar rumble rustle scoff scream shout sigh sil silence sing siren slam slamm smack
    snicker sneeze sniff sniffle snore snort sob sobb sound splash squeak static stutter throat thud thunder
    typing unclear unintelligible unk wheeze whimper whirr whisper whistle whoosh yawn applause clapp
"""
_OTHER_SOUNDS = """
    applaus beifall gelächter geräusch geräusche husten hustet lachen lacht musik räuspern räuspert rauschen
    seufzt stille unverständlich applaudissements bruit bruits musique rire rires rit soupir toux tousse
    aplausos música risa risas ríe ruido silencio suspiro suspira tos ininteligible applausi musica risata
    risate ride rumore silenzio riso risos ruído silêncio tosse gelach muziek stilte onverstaanbaar muzyka
    oklaski śmiech cisza alkış alkışlar gülüşmeler kahkaha müzik gürültü sessizlik аплодисменты кашель музыка
    неразборчиво смех смеется тишина шум موسيقى تصفيق ضحك संगीत हंसी तालियां 음악 박수 웃음 소음 기침
    笑 笑声 大笑 掌声 鼓掌 音乐 背景音乐 噪音 噪声 杂音 咳嗽 叹气 静音 沉默 听不清
    skratt skrattar applåder latter musikk nauru musiikki smích hudba potlesk tawa tertawa cười nhạc
    笑い 笑い声 拍手 音楽 雑音 咳
"""
_SOUND = re.compile(
    rf"(?:{'|'.join(stem.removesuffix('e') for stem in _SOUND_STEMS.split())})(?:e|e?s|ed|ing)?"
    rf"|{'|'.join(_OTHER_SOUNDS.split())}"
)
_SOURCE = (
    "(?:door|phone|engine|crowd|audience|wind|rain|water|bird|dog|baby|car|horn|alarm|people|man|woman|child"
    "|children|voice|glass|radio|piano|guitar|drum|clock|keyboard|paper)s?"
)
# What a caption says beside the name of a sound.
_DESCRIPTION = re.compile(
    rf"{_SOURCE}|\w+ly|\d+|play(?:s|ing)|speak(?:s|ing)|clear(?:s|ing)|continues|stops|fades|in|and|all|both"
    "|language|speech|upbeat|soft|loud|gentle|dramatic|tense|sad|slow|long|short|deep|heavy|light|faint"
    "|distant|muffled|nervous|intro|outro|theme|ambient|audio|vocalized|spoken|cross|talk(?:ing)?"
)
# These name no sound, and describe one only in square brackets: "[door closes]", "[speaking French]".
_CAPTION = re.compile(
    rf"{_SOURCE} \w+(?:s|ing)|speak(?:s|ing) (?:in )?\w+|non? (?:speech|audio)|end of (?:audio|recording)"
)
_HAN_WORD = re.compile(r"[\u4e00-\u9fff]{3,}")
# A phrase with one of these is somebody's sentence, whatever sound it names.
_SENTENCE_WORD = re.compile(
    r"i|you|he|she|it|we|they|my|your|our|the|an?|this|that|is|are|was|were|not|to|with|for|please"
    r"|ich|wir|die|das|der|ist|je|nous|la|le|est|el|es|yo"
)
_LONGEST_TAG_WORDS = 4
_MOST_UNKNOWN_TAGS = 2

Kind = Literal["speech", "tag", "either"]


class Passage(NamedTuple):
    text: str
    # "either" is a tag unless the other side says its words: "(music)", or an unknown word in "[...]".
    kind: Kind


def _passages(text: str) -> list[Passage]:
    """Split case-folded text at its tags."""
    if not _MAY_BE_TAGGED.search(text):
        return [Passage(text, "speech")]
    found: list[Passage] = []
    for number, piece in enumerate(_MARKUP.split(text)):
        if number:
            found.append(Passage("", "tag"))
        start = 0
        for match in _BRACKETED.finditer(piece):
            if (kind := _kind(match[0])) != "speech":
                found += [Passage(piece[start : match.start()], "speech"), Passage(match[0], kind)]
                start = match.end()
        found.append(Passage(piece[start:], "speech"))
    return _unless_bracketed_word_by_word(found)


def _has_brackets(text: str) -> bool:
    return _OPENING.search(text) is not None


@lru_cache(maxsize=1024)
def _kind(bracketed: str) -> Kind:
    inside = bracketed[1:-1].strip()
    parts = re.findall(r"[^\s_,.!:/'-]+", inside)
    also_in_prose = bracketed[0] in "(*"
    names_a_sound = any(map(_SOUND.fullmatch, parts)) and not any(map(_SENTENCE_WORD.fullmatch, parts))
    if names_a_sound and len(parts) <= _LONGEST_TAG_WORDS:
        if not also_in_prose:
            return "tag"
        if all(_SOUND.fullmatch(part) or _DESCRIPTION.fullmatch(part) for part in parts):
            return "either"
    if _HAN_WORD.fullmatch(inside):  # with no spaces to go by, a tag is short and ends in a sound
        is_tag = len(inside) <= 6 and (inside[-1] in "声音" or _SOUND.fullmatch(inside[-2:]))
        return "either" if is_tag else "speech"
    if bracketed[0] == "[" and _CAPTION.fullmatch(" ".join(parts)):
        return "either"
    if also_in_prose or " " in inside or not any(map(str.isalpha, inside)):
        return "speech"
    if bracketed[0] == "<" or _LOCALE.fullmatch(inside):
        return "tag" if len(parts) <= _LONGEST_TAG_WORDS else "speech"
    return "either" if len(words(" ".join(parts))) <= _LONGEST_TAG_WORDS else "speech"


def _unless_bracketed_word_by_word(found: list[Passage]) -> list[Passage]:
    """A row of different unknown words, each in its own brackets, is a sentence."""
    row: list[int] = []
    for index, passage in enumerate([*found, Passage("", "tag")]):
        if passage.kind == "either" and passage.text[0] not in "(*":
            row.append(index)
        elif row and (passage.kind != "speech" or passage.text.strip()):
            if len({found[place].text for place in row}) > _MOST_UNKNOWN_TAGS:
                for place in row:
                    found[place] = Passage(found[place].text, "speech")
            row = []
    return found
