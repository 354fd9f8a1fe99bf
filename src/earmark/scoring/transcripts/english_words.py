"""English words that have another spelling, or that stand for others."""

import json
import re
from functools import cache
from importlib.resources import files

from earmark.scoring.transcripts.readings import Token, one_of, optional


def _table(text: str) -> dict[str, list[str]]:
    """Entries such as `hr hrs: hour(s)`, parted by bars or lines."""
    table: dict[str, list[str]] = {}
    for entry in re.split(r"[|\n]", text.strip()):
        keys, values = entry.split(":")
        ways = [value.strip() for value in values.split(",")]
        both = [said for way in ways for said in (way.replace("(s)", "s"), way.replace("(s)", ""))]
        table |= {key: list(dict.fromkeys(both)) for key in keys.split()}
    return table


_ABBREVIATIONS = _table("""
    mr: mister | mrs: missus, missis, misses | ms: miz, millisecond(s) | messrs: messieurs | dr: doctor, drive
    st: saint, street | prof: professor | capt: captain | gov: governor | gen: general | sen: senator
    rep: representative | pres: president | rev: reverend | hon: honorable | lt: lieutenant | col: colonel
    sgt: sergeant | maj: major | cpl: corporal | adm: admiral | fr: father | jr: junior | sr: senior
    esq: esquire | asst: assistant | assoc: associate | mme: madame | mlle: mademoiselle | ald: alderman
    mt: mount | ave: avenue | rd: road | blvd: boulevard | ln: lane | hwy: highway | apt: apartment
    dept: department | inc: incorporated | ltd: limited | corp: corporation | co: company | bros: brothers
    v vs: versus | etc: et cetera | approx: approximately | vol: volume | fig: figure | govt: government
    ext: extension | jan: january | feb: february | apr: april | aug: august | sep sept: september
    oct: october | nov: november | dec: december | tue tues: tuesday | thu thur thurs: thursday | fri: friday
    mon: monday
    km: kilometer(s) | cm: centimeter(s) | nm: nanometer(s) | kg kgs: kilogram(s), kilo(s) | mg: milligram(s)
    mcg μg: microgram(s) | ml: milliliter(s) | lb lbs: pound(s) | oz: ounce(s) | ft: feet, foot, fort
    yd yds: yard(s) | mph: mile(s) per hour, mile(s) an hour | mpg: mile(s) per gallon | sq: square
    kph kmh: kilometer(s) per hour, kilometer(s) an hour | rpm: revolution(s) per minute
    bpm: beat(s) per minute | hr hrs: hour(s) | min mins: minute(s) | sec secs: second(s) | yr yrs: year(s)
    hz: hertz | khz: kilohertz | mhz: megahertz | ghz: gigahertz | db: decibel(s) | kb: kilobyte(s)
    mb: megabyte(s), meg(s) | gb: gigabyte(s), gig(s) | tb: terabyte(s) | mbps: megabit(s) per second
    gbps: gigabit(s) per second | kw: kilowatt(s) | mw: megawatt(s) | gw: gigawatt(s) | kwh: kilowatt hour(s)
    tsp: teaspoon(s) | tbsp: tablespoon(s) | kcal: kilocalorie(s), calorie(s) | pct: percent
    mah: milliamp hour(s), milliampere hour(s) | kv: kilovolt(s) | kj: kilojoule(s) | hp: horsepower
    mmhg: millimeter(s) of mercury | mmol: millimole(s) | dl: deciliter(s) | iu: international unit(s)
    fps: frame(s) per second | bps: basis point(s), bit(s) per second | kbps: kilobit(s) per second
    ppm: part(s) per million | psi: pound(s) per square inch
    usd: dollar(s), us dollar(s) | eur: euro(s) | gbp: pound(s) | jpy: yen | inr: rupee(s)
""")
# These are abbreviations only after a numeral.
UNITS = _table("""
    m: meter(s), million, minute(s) | mm: millimeter(s) | g: gram(s) | l: liter(s) | h: hour(s) | s: second(s)
    mi: mile(s) | in: inches, inch | v: volt(s) | w: watt(s) | p: pence | b: billion | x: times, by
    c: celsius, centigrade, cent(s) | f: fahrenheit | t: ton(s) | gal: gallon(s) | cal: calorie(s)
""")
_SPELLINGS = _table("""
    ok: okay | alright: all right | til: till | o: oh | aught: ought | judgement: judgment | mum: mom
    whisky: whiskey | adviser: advisor | doughnut: donut | doughnuts: donuts | barbeque: barbecue | yeh: yeah
    archaeology: archeology | pummelled: pummeled | pummelling: pummeling | snowploughs: snowplows | zed: z
    shew: show | shewn: shown | shewed shewd: showed
""")
_CONTRACTIONS = _table("""
    won't: will not | can't: can not | shan't: shall not | let's: let us | y'all: you all | ma'am: madam
    ain't: aint | gonna: going to | wanna: want to | gotta: got to | kinda: kind of | sorta: sort of
    dunno: do not know, dont know | woulda: would have | coulda: could have | shoulda: should have
    lemme: let me | gimme: give me | outta: out of | imma i'ma: i am going to
""")
_ENDINGS = _table(
    "n't: not | 're: are | 've: have | 'll: will, shall | 'm: am | 'd: would, had, did | 's: is, has"
)
# After any other word, 's is taken for a possessive.
_PRONOUN = re.compile(
    r"s?he|it|that|t?here|what|who|where|when|why|how|(?:some|every|any|no)(?:one|body|thing)"
)
# Without their apostrophe these are other words, which sound different.
_KEEP_APOSTROPHE = frozenset(("we'll", "he'll", "she'll", "i'll", "we're", "we'd", "she'd", "i'd", "who're"))
NUMBER_WORDS = dict(
    zip(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
        thousand million billion trillion""".split(),  # noqa: SIM905
        [*range(20), *range(20, 101, 10), 10**3, 10**6, 10**9, 10**12],
        strict=True,
    )
)
_FILLER = re.compile("u+h+m*|um+|erm?|hm+|mm+|mm?hm+")
_ROMAN = re.compile("(xl|l?x{0,3})(ix|iv|v?i{0,3})")
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def word_token(written: str, *, surely_english: bool) -> Token:
    word = written if written in _KEEP_APOSTROPHE else written.replace("'", "")
    if surely_english and _FILLER.fullmatch(word):  # "um" and "er" are words in German
        return Token(written, optional(word, "millimeters") if word == "mm" else optional(word), "fillers")
    others = _CONTRACTIONS.get(written)
    if not others and "'" in written:
        others = [*_expansions(written), *_with_elided_e(written)]
    if others:
        return Token(written, one_of(word, *others), "contractions")
    if word in _ABBREVIATIONS:
        return Token(written, one_of(word, *_ABBREVIATIONS[word]), "spelling")
    if spellings := _SPELLINGS.get(word) or _american_spellings().get(word) or _by_analogy(word):
        return Token(written, one_of(word, *spellings), "spelling")
    return Token(written, word)


def _expansions(written: str) -> list[str]:
    for ending, meanings in _ENDINGS.items():
        stem = written.removesuffix(ending)
        if stem and stem != written and (ending != "'s" or _PRONOUN.fullmatch(stem)):
            stems = _CONTRACTIONS.get(stem) or _expansions(stem[-20:]) if stem.count("'") == 1 else None
            return [
                f"{first} {meaning}" for first in stems or [stem.replace("'", "")] for meaning in meanings
            ]
    return []


def _with_elided_e(written: str) -> list[str]:
    """As in verse: "remov'd", "flow'rs"."""
    return (
        [written.replace("'", "e")]
        if re.fullmatch("[a-z]{2,}[b-df-hj-z]'(?:d|st|n|r[a-z]*)", written)
        else []
    )


def _by_analogy(word: str) -> list[str]:
    """British spellings that the list lacks: "tokenised", and "colourist" after "colour"."""
    if "is" not in word and "our" not in word:
        return []
    american = re.sub("(?<=[a-z]{3}[^aeiou])is(?=(?:e[drs]?|ers|ing|able|ations?)$)", "iz", word)
    stem, our, ending = american.partition("our")
    if stem + our in _american_spellings():
        american = _american_spellings()[stem + our][0] + ending
    return [american] if american != word else []


@cache
def _american_spellings() -> dict[str, list[str]]:
    """The list that Whisper's normaliser uses."""
    text = files("whisper_normalizer").joinpath("normalizers/english.json").read_text(encoding="utf-8")
    return {british: [american] for british, american in json.loads(text).items() if american.isalpha()}


def roman_value(word: str) -> int | None:
    """Up to LXXXIX, as kings, wars and chapters are numbered."""
    match = _ROMAN.fullmatch(word)
    return 10 * _ROMAN_TENS.index(match[1]) + _ROMAN_UNITS.index(match[2]) if match else None
