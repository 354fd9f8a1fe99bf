"""What every language's scanner is made of."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain

from earmark.scoring.transcripts.edits import UNSPACED
from earmark.scoring.transcripts.folding import SPOKEN_SIGNS
from earmark.scoring.transcripts.readings import Token

LETTER = rf"[^\s\x00-\x60\x7b-\x7f{SPOKEN_SIGNS}【】{UNSPACED}]"
WORD = rf"{LETTER}+(?:'{LETTER}+)*|[{UNSPACED}]"
# A hyphen is a minus sign only where nothing joins it from the left.
MINUS = rf"(?<!{LETTER})(?<![0-9%°.)\]-])-"
# A longer row of digits is split, so that no token is huge.
DIGITS = r"\d{1,40}"

Reader = Callable[[str], Sequence[Token]]


class Scanner:
    """Splits folded text into tokens by the first pattern that matches. What none matches is punctuation."""

    def __init__(self, rules: Sequence[tuple[str, Reader]], *, rows_first: bool = False) -> None:
        """With `rows_first`, the first pattern matches a row of words, each of which is read by itself."""
        self._row_group = 1 if rows_first else None
        pattern = r"(?=\S)(?:" + "|".join(f"({pattern})" for pattern, _ in rules) + ")"
        # Each mention of the letters of all scripts takes a millisecond to compile.
        in_ascii = pattern.replace(LETTER, "[a-z]")
        self._pattern = cache(lambda is_ascii: re.compile(in_ascii if is_ascii else pattern))
        # Rules with one reader share its tokens, so that texts which say the same are seen to be equal.
        cached = {reader: lru_cache(maxsize=32768)(reader) for _, reader in rules}
        self._readers = {group: cached[reader] for group, (_, reader) in enumerate(rules, 1)}

    def __call__(self, text: str) -> list[Token]:
        tokens: list[Token] = []
        for match in self._pattern(text.isascii()).finditer(text):
            read = self._readers[match.lastindex or 0]
            if match.lastindex == self._row_group:
                tokens += chain.from_iterable(map(read, match[0].split()))
            else:
                tokens += read(match[0])
        return tokens
