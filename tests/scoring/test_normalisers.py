import random

from whisper_normalizer.english import EnglishTextNormalizer

from earmark.scoring.normalisers import SparingNormaliser


def test_sparing_whispers_normaliser_changes_no_word() -> None:
    library, draw = EnglishTextNormalizer(), random.Random(0)
    sparing = SparingNormaliser(library)
    patterns = [pattern.replace(r"\b", "") for pattern in library.replacers]
    kinds = (
        ["the", "cat", "ran", "in", "rain", "colour", "travelled", "Mhm", "x"],
        sorted(library.standardize_numbers.words),
        [part for pattern in patterns for part in (pattern, *pattern.partition("'")[::2])],
        ["and a half", "and", "a", "half", "uh", "um", "point", "minus", "per cent", "st", "th", "s"],
        ["'t", "'s", "'", "1", "21", "0.5", "1,000", "$2", "¢7", "%", ".", "é", "(", "]", "İ", ""],
    )
    gaps = [" "] * 12 + ["", "  ", ", ", ". ", "\n", "-", "' ", " '"]
    for _ in range(3000):
        chosen = draw.choices(kinds, (5, 2, 2, 2, 2), k=draw.randrange(9))
        text = "".join(draw.choice(kind) + draw.choice(gaps) for kind in chosen)[: draw.choice((None, -1))]
        assert sparing(text).split() == library(text).split(), text
    british = " ".join(library.standardize_spellings.mapping)
    assert sparing(british).split() == library(british).split()
