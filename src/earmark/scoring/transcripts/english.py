"""Finding the numerals, symbols and words in English text."""

import re
from functools import cache, partial

from earmark.scoring.transcripts import english_numbers as say
from earmark.scoring.transcripts.english_words import UNITS, roman_value, word_token
from earmark.scoring.transcripts.readings import Readings, Token, in_turn, one_of, optional, usual_words
from earmark.scoring.transcripts.scanning import DIGITS, LETTER, MINUS, WORD, Scanner

_END = rf"(?!{LETTER})"
_NO_MORE_DIGITS = r"(?![.,:/]?\d)"
_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d\d){0,3}(?:,\d{3}){1,6}|(?: \d{3}){0,3} 000)(?!\d)"
_AMOUNT = rf"(?:(?:{_GROUPED}|{DIGITS})(?:\.{DIGITS})?|(?<![\w.])\.{DIGITS})"
_SCALE = "thousand|million|billion|trillion|bn|k"
_MONEY_SCALE = rf"(?:[ -]?(?:{_SCALE}|mm|mn|tn|m|b){_END})?"
_CURRENCY = f"[{''.join(say.CURRENCIES)}]"
_CURRENCY_CODES = {
    "usd": "$",
    "us$": "$",
    "gbp": "£",
    "eur": "€",
    "inr": "₹",
    "rs.": "₹",
    "rs": "₹",
    "jpy": "¥",
}
_MONTH = rf"(?:{'|'.join(say.MONTHS)}|sept|{'|'.join(month[:3] for month in say.MONTHS)}){_END}"
_DAY = rf"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?{_NO_MORE_DIGITS}{_END}"
_HALF_OF_DAY = rf" ?[ap]\.? ?m{_END}"
_NUMBERED = (
    "chapter|part|act|scene|book|volume|section|war|phase|stage|type|class|grade|title|level"
    "|charles|elizabeth|george|henry|james|edward|richard|william|louis|napoleon|francis|paul"
)
_SIGNS = {
    "%": one_of("percent", "percentage"),
    "‰": "per mille",
    "&": one_of("and", "ampersand"),
    "@": "at",
    "+": one_of("plus", "and", "positive"),
    "=": one_of("equals", "equal", "is equal to", "is"),
    "×": one_of("times", "by"),
    "÷": "divided by",
    "±": "plus or minus",
    "§": "section",
    "°": one_of("degrees", "degree"),
    "¢": one_of("cents", "cent"),
    **{sign: one_of(*names) for sign, (names, _) in say.CURRENCIES.items()},
}
# Punctuation that may be read aloud where it stands between letters or digits.
_JOINERS = {
    ".": optional("dot", "point"),
    "/": optional("slash", "per", "or", "forward slash"),
    "_": optional("underscore"),
    "-": optional("to", "through", "dash", "hyphen", "minus"),
    ":": optional("to", "colon"),
    "'": optional("feet", "foot"),
    '"': optional("inches", "inch"),
    "#": optional("number", "hash", "hashtag", "pound"),
    "^": optional("to the power of", "to the power", "to the"),
    "*": optional("times", "star"),
    "<": optional("less than", "is less than", "under"),
    ">": optional("greater than", "is greater than", "more than", "over"),
}
# As in "$10/hour".
_PERIOD = "second|sec|minute|min|hour|hr|day|night|week|month|year|yr"
_PER = one_of(_JOINERS["/"], "a", "an")


def _numeral(written: str, readings: Readings, value: str | None) -> list[Token]:
    return [Token(written, readings, "numbers", value)]


def _amount_and_scale(written: str) -> tuple[str, str]:
    scale = re.sub("[^a-z]", "", written)
    return written.removesuffix(scale).strip(" -"), scale


def _number(written: str) -> list[Token]:
    if written.isdigit():
        return _numeral(written, say.integer(written), written)
    amount, scale = _amount_and_scale(written)
    others = [] if scale else say.without_the_point(amount)
    if not scale and re.fullmatch(r"(?:[1-9]|1[0-2])\.[0-5]\d", amount):  # a British time
        hour, minutes = map(int, amount.split("."))
        others.append(partial(say.on_the_dial, hour, minutes, bare=False))
    return _numeral(written, one_of(say.amount(amount, scale), *others), say.worth(amount, scale))


def _money(written: str) -> list[Token]:
    for name, sign in _CURRENCY_CODES.items():
        written = written.replace(name, sign)
    sign = re.findall(_CURRENCY, written)[0]
    figures = written.replace(sign, "").strip()
    if figures[0] == "-":
        return [*_minus("-"), *_money(sign + figures[1:])]
    *lower, upper = re.split(r"(-| to | and )(?=[\d.])", figures)
    amount, scale = _amount_and_scale(upper)
    said = say.money(sign, amount, scale)
    if not lower:
        return _numeral(written, said, sign + say.worth(amount, scale))
    start = _amount_and_scale(lower[0])
    first = one_of(say.amount(*start, quantity=True), say.money(sign, *start))
    between = one_of("to", "", "and") if lower[1] == "-" else lower[1]
    return _numeral(written, in_turn(first, between, said), None)


def _minus(written: str) -> list[Token]:
    return _numeral(written, one_of("minus", "negative"), None)


def _time(written: str) -> list[Token]:
    hour, minutes = [*re.findall(r"\d+", written), ""][:2]
    half = re.sub("[^a-z]", "", written)
    value = None if half else f"{int(hour)}.{minutes}".removesuffix(".00")
    return _numeral(written, say.time_of_day(hour, minutes, half), value)


def _time_with_seconds(written: str) -> list[Token]:
    return _numeral(written, say.time_with_seconds(*written.split(":")), written.lstrip("0"))


def _named_date(written: str) -> list[Token]:
    (digits, ending), name = re.findall(r"(\d+)([a-z]*)", written)[0], re.findall(_MONTH, written)[0]
    month = [month[:3] for month in say.MONTHS].index(name[:3]) + 1
    spelled = written.replace(name, say.MONTHS[month - 1])
    day = " ".join(usual_words(say.ordinal(int(digits))))
    as_written = re.sub("[.-]", " ", spelled.replace(digits + ending, f" {day} "))
    said = one_of(as_written, say.date(month, int(digits), as_ordinal=bool(ending)))
    # In "the 3 March meeting" the article may be the sentence's own.
    return _numeral(written, one_of(said, in_turn("the", said)) if written.startswith("the") else said, None)


def _numeric_date(written: str) -> list[Token]:
    parts = re.findall(r"\d+", written)
    if len(parts[0]) == 4:
        year, dates = parts[0], say.possible_dates(int(parts[1]), int(parts[2]))[:1]
    else:
        year, dates = parts[2], say.possible_dates(int(parts[0]), int(parts[1]))
    if not dates:
        return _digit_groups(written)
    between = optional("slash", "dash", "dot", "point")
    figures = [one_of(say.integer(part), say.cardinal(int(part))) for part in parts]
    ways = [in_turn(say.date(month, day), optional("of"), say.year(year)) for month, day in dates]
    ways.append(in_turn(figures[0], between, figures[1], between, figures[2]))
    # 3/4/2020 and 4/3/2020 can be said alike, but two writers who mean one day agree on the order.
    value = f"{parts[0]:0>2}/{parts[1]:0>2}/{year[-2:]}" if len(dates) > 1 and "/" in written else None
    return _numeral(written, one_of(*ways), value)


def _digit_groups(written: str) -> list[Token]:
    """A telephone number, a version or an address."""
    tokens = []
    for part in re.findall(r"\d+|[-./]", written):
        tokens += _numeral(part, say.code(part), part) if part.isdigit() else _joiner(part)
    return tokens


def _fraction(written: str) -> list[Token]:
    whole, above, below = ["", *re.findall(r"\d+", written)][-3:]
    value = f"{int(above)}/{int(below)}"
    if whole or (int(above) < int(below) and int(below) in (2, 4, 10, 100)):  # it may be said as a decimal is
        value = str(int(whole or 0) + int(above) / max(int(below), 1))
    return _numeral(written, say.fraction(whole, above, below), value)


def _ordinal(written: str) -> list[Token]:
    digits = re.sub(r"\D", "", written)
    return _numeral(written, say.ordinal(int(digits), "s" if written.endswith("s") else ""), digits)


def _plural(written: str) -> list[Token]:
    return _numeral(written, say.plural(written.rstrip("'s")), None)


def _roman(written: str) -> list[Token]:
    *before, letters = written.split()
    tokens = [word_token(word, surely_english=False) for word in before]
    if not (number := roman_value(letters)):
        return [*tokens, Token(letters, letters)]
    said = one_of(letters, say.cardinal(number), in_turn(optional("the"), say.ordinal(number)))
    return [*tokens, *_numeral(letters, said, None)]


def _unit(written: str) -> list[Token]:
    return _numeral(written, one_of(written, *UNITS[written]), None)


def _speed(written: str) -> list[Token]:
    length, span = written.split("/")
    lengths = one_of("kilometers", "kilometer", "km") if length == "km" else one_of("meters", "meter", "m")
    per = one_of("per second", "a second", "s") if span == "s" else one_of("per hour", "an hour", span)
    return _numeral(written, in_turn(lengths, per), None)


def _power_of_unit(written: str) -> list[Token]:
    unit, power = written.split()
    name = one_of("meters", "meter", "m") if unit == "m" else word_token(unit, surely_english=False).readings
    return _numeral(
        written,
        one_of(in_turn("square" if power == "squared" else "cubic", name), in_turn(name, power)),
        None,
    )


def _repeated_letter(written: str) -> list[Token]:
    times, letter = re.split("[ -]", written)
    letters = " ".join(letter * (2 if times == "double" else 3))
    return [
        Token(written, one_of(f"{times} {letter}", letters, *(["w"] if letters == "u u" else [])), "spelling")
    ]


def _latin(written: str) -> list[Token]:
    meaning = "for example" if written == "e.g" else "that is"
    return [Token(written, one_of(written.replace(".", " "), meaning), "spelling")]


def _degrees(written: str) -> list[Token]:
    scale = one_of(written[-1], *UNITS[written[-1]][:2])
    return _numeral(written, one_of(in_turn(_SIGNS["°"], scale), scale), None)


def _sign_in_range(written: str) -> list[Token]:
    """The first sign of "10% to 15%" need not be said."""
    return _numeral(written, one_of(_SIGNS[written], ""), None)


def _dropped_g(written: str) -> list[Token]:
    word = written.removesuffix("'")
    return [Token(word, one_of(word, f"{word}g"), "spelling")]


def _joiner(written: str) -> list[Token]:
    return [Token(written, _JOINERS[written], value="")]


@cache
def scanner(*, surely_english: bool) -> Scanner:
    def word(written: str) -> list[Token]:
        return [word_token(written.replace(" ", ""), surely_english=surely_english)]

    after_digit = r"(?:(?<=\d)|(?<=\d[ -]))"
    return Scanner(
        [
            # Most words, quickly: those that are no unit or Roman numeral, and begin no date.
            (
                r"(?<![\d°])(?<![\d°][ -])"
                r"(?:(?![ivxl]+\b|(?:[ck]?m|ft) )[a-z]++(?: (?=[a-z]{2})(?!the \d)|(?=[,;!?]|\.?\Z)))+",
                word,
            ),
            (rf"{_MONTH}\.? ?(?:the )?{_DAY}|(?:the )?{_DAY}(?: of |[ -])?{_MONTH}(?! {_DAY})", _named_date),
            (
                rf"(?:{_CURRENCY}|usd|us\$|gbp|eur|inr|jpy|rs\.?) ?-?{_AMOUNT}{_MONEY_SCALE}"
                rf"(?:(?:-{_CURRENCY}?| (?:to|and) {_CURRENCY}){_AMOUNT}{_MONEY_SCALE})?"
                rf"|{_AMOUNT} ?{_CURRENCY}(?! ?\d)",
                _money,
            ),
            (r"\d\d?:[0-5]\d:[0-5]\d(?!\d)", _time_with_seconds),
            (rf"(?:1[0-2]|0?[1-9])(?:[:.][0-5]\d)?{_HALF_OF_DAY}", _time),
            (rf"(?:2[0-4]|[01]?\d):[0-5]\d(?!\d)(?:{_HALF_OF_DAY})?", _time),
            (
                r"(?:[12]\d{3}[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/(?:\d\d){1,2}"
                r"|\d\d?[-.]\d\d?[-.][12]\d{3})(?![-./]?\d)",
                _numeric_date,
            ),
            (
                r"(?:\d{3}\)?[-. ]{0,2}(?<!\d)\d{3}[-. ]\d{4}|\d{3}-\d{4}|\d{4}(?: \d{4}){3}"
                r"|(?:0|(?<=\+))\d{1,4}(?: \d{2,6}){2,4}"
                r"|\d{1,6}(?:-\d{1,6}){2,8}|\d{1,4}(?:\.\d{1,4}){2,8})(?!\d)",
                _digit_groups,
            ),
            (
                rf"(?:\d{{1,3}}[ -]+(?=[1-9]/\d))?\d{{1,4}}/\d{{1,4}}{_NO_MORE_DIGITS}(?:ths?{_END})?",
                _fraction,
            ),
            (rf"(?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?:st|nd|rd|th)s?{_END}", _ordinal),
            (rf"\d{{1,4}}'?s{_END}", _plural),
            (rf"{_AMOUNT}(?:[ -]?(?:{_SCALE}){_END})?", _number),
            (rf"{MINUS}(?={_CURRENCY}?\.?\d)", _minus),
            (rf"(?:km|m)/(?:hr|h|s){_END}", _speed),
            (rf"(?:[ck]?m|ft) +(?:squared|cubed){_END}", _power_of_unit),
            (rf"(?:double|triple)[ -][a-np-z]{_END}(?!')", _repeated_letter),
            (rf"(?:e\.g|i\.e){_END}", _latin),
            (rf"° ?[cf]{_END}", _degrees),
            (rf"{after_digit}(?:{'|'.join(UNITS)}){_END}(?!')", _unit),
            (r"no(?=\. ?\d)", lambda written: _numeral(written, one_of("no", "number"), None)),
            (rf"(?:(?:{_NUMBERED}) [ivx]|[ivxl]{{2,8}}){_END}(?!')", _roman),
            (rf"[a-z]{{2,20}}in'{_END}", _dropped_g),
            # Some corpora write "it 's".
            (rf"{LETTER}+ '(?:s|t|m|d|re|ve|ll){_END}(?!')|{WORD}", word),
            (r"(?<=\d)[%°](?=(?: (?:to|and|or) | ?- ?)[\d.]{1,8}[%°])", _sign_in_range),
            (r"(?<=\b[a-g])#(?!\w)", lambda sign: [Token(sign, "sharp", "spelling")]),
            (rf"(?<=\w)/(?=(?:{_PERIOD}){_END})", lambda sign: [Token(sign, _PER, value="")]),
            (f"[{''.join(_SIGNS)}]", lambda sign: _numeral(sign, _SIGNS[sign], None)),
            (
                r"(?<=\w)[/_](?=\w)|(?<=\w\w)\.(?=\w)|(?<=[\d%°])[-:*^](?=\d)|(?<=\d )[-*](?= \d)"
                r"|(?<=\d)['\"]|#(?=\w)|[<>](?= ?\d)",
                _joiner,
            ),
        ],
        rows_first=True,
    )
