"""The careful rule: an error where the spoken words differ, and nowhere else."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from earmark.scoring.transcripts.edits import Step, correct_steps, count_errors, edit_distance, plain_steps
from earmark.scoring.transcripts.readings import Lattice, Token, one_of
from earmark.scoring.transcripts.search import Move, State, best_path
from earmark.scoring.transcripts.tokens import Transcript

# A pair with more words than this is aligned in sections.
_LONGEST_WHOLE = 80
# How many words in a row must agree for a section to end among them. Number words often agree by chance.
_ANCHOR_WORDS, _ANCHOR_NUMBER_WORDS = 4, 10
# The search keeps this many states, divided by the pair's words, and never fewer than the narrowest beam.
_BEAM_BUDGET, _NARROWEST_BEAM = 20_000, 12
# What lies this many words past twice the other side's length is a runaway, and has only its usual reading.
_RUNAWAY_WORDS = 200
_SPELLED = re.compile(r"(?<!\S)[a-z](?: [a-z]){1,30}(?!\S)")
_MOST_SPELLED = 50


def careful_steps(reference: Transcript, reply: Transcript) -> list[Step]:
    if reference.tokens == reply.tokens:
        return correct_steps(reference.words)
    size = len(reference.words) + len(reply.words)
    beam = max(_NARROWEST_BEAM, _BEAM_BUDGET // (size + 1))
    cuts = _cuts(reference, reply) if size > _LONGEST_WHOLE else []
    steps = []
    for start, end in pairwise([(0, 0), *cuts, (len(reference.tokens), len(reply.tokens))]):
        steps += _section(reference.tokens[start[0] : end[0]], reply.tokens[start[1] : end[1]], beam)
    return steps


def _offsets(tokens: Sequence[Token]) -> list[int]:
    return list(accumulate((len(token.words) for token in tokens), initial=0))


def _words(tokens: Sequence[Token]) -> list[str]:
    return [word for token in tokens for word in token.words]


def _cuts(reference: Transcript, reply: Transcript) -> Iterator[tuple[int, int]]:
    """Pairs of token indices, amid long runs of words on which the usual readings agree."""
    from rapidfuzz.distance import Levenshtein

    ours, theirs = _offsets(reference.tokens), _offsets(reply.tokens)
    for block in Levenshtein.opcodes(reference.words, reply.words):
        length = block.src_end - block.src_start
        if block.tag != "equal" or length < _ANCHOR_WORDS:
            continue
        here = bisect_left(ours, block.src_start + length // 2)
        place = ours[here] - block.src_start
        there = bisect_left(theirs, block.dest_start + place)
        if place >= length or theirs[there] != block.dest_start + place:
            continue
        near = reference.tokens[max(here - 2, 0) : here + 2] + reply.tokens[max(there - 2, 0) : there + 2]
        if length >= _ANCHOR_NUMBER_WORDS or all(token.cause != "numbers" for token in near):
            yield here, there


def _section(reference: list[Token], reply: list[Token], beam: int) -> list[Step]:
    expected, said = _words(reference), _words(reply)
    if reference == reply or not reference or not reply:
        return plain_steps(expected, said)
    reference, unsaid = _before_runaway(reference, len(expected), len(said))
    reply, invented = _before_runaway(reply, len(said), len(expected))
    ours, theirs = Lattice(_spellable(reference, said)), Lattice(_spellable(reply, expected))
    while (path := best_path(ours, theirs, beam)) is None:
        beam *= 2
    steps, other_values = _steps_along(path, ours, theirs)
    if unsaid or invented:
        steps += plain_steps(unsaid, invented)
    if edit_distance(expected, said) < count_errors(steps) - other_values:
        return plain_steps(expected, said)
    return steps


def _before_runaway(tokens: list[Token], length: int, other_length: int) -> tuple[list[Token], list[str]]:
    if length < _RUNAWAY_WORDS:
        return tokens, []
    end = bisect_left(_offsets(tokens), 2 * other_length + _RUNAWAY_WORDS)
    return tokens[:end], _words(tokens[end:])


def _spellable(tokens: list[Token], other: list[str]) -> list[Token]:
    """What the other side spells out may be spelled here too: BBD has one wrong letter of "B B C"."""
    rows = {row.replace(" ", "") for row in _SPELLED.findall(" ".join(other))}
    if not 0 < len(rows) <= _MOST_SPELLED:
        return tokens
    from rapidfuzz import fuzz

    def is_alike(word: str) -> bool:
        return any(1 < len(word) <= len(row) + 1 and fuzz.partial_ratio(word, row) >= 50 for row in rows)

    spelled = {
        token: Token(token.written, one_of(token.readings, " ".join(token.written)), token.cause)
        for token in set(tokens)
        if token.words == [token.written] and is_alike(token.written)
    }
    return [spelled.get(token, token) for token in tokens]


def _steps_along(path: list[Move], reference: Lattice, reply: Lattice) -> tuple[list[Step], int]:
    """The steps, and how many of them are numerals that can be said alike but differ in value."""
    steps: list[Step] = []
    other_values = 0
    state: State = (0, 0)
    # Where tokens last began on both sides at once, if there has been no error since.
    opened: tuple[State, int] | None = (state, 0)
    may_clash = all(any(token.value for token in side.tokens) for side in (reference, reply))
    for agrees, group in groupby(path, key=lambda move: bool(move.reference) and not move.is_error):
        moves = list(group)
        if not agrees and any(move.is_error for move in moves):
            steps += _error_steps(state, moves, reference, reply)
            state = moves[-1].state
            at_tokens = state[0] in reference.boundaries and state[1] in reply.boundaries
            opened = (state, len(steps)) if at_tokens else None
            continue
        for state, expected, said, _ in moves:
            if expected:
                steps.append(Step("correct", expected, said))
            if may_clash and state[0] in reference.boundaries and state[1] in reply.boundaries:
                if opened and (clash := value_clash(reference, reply, opened[0], state)):
                    steps[opened[1] :] = [clash]
                    other_values += 1
                opened = (state, len(steps))
    return steps, other_values


def _error_steps(start: State, moves: list[Move], reference: Lattice, reply: Lattice) -> list[Step]:
    """What was missed or invented counts in its usual reading, not in the shortest that it has."""
    expected = _usually(reference, start[0], [(move.state[0], move.reference) for move in moves])
    said = _usually(reply, start[1], [(move.state[1], move.reply) for move in moves])
    chosen = [move.reply for move in moves if move.reply]
    # "456" for "one two three" is three wrong digits, and invents nothing.
    return plain_steps(expected, chosen if len(chosen) <= len(expected) < len(said) else said)


def _usually(lattice: Lattice, start: int, passed: list[tuple[int, str]]) -> list[str]:
    """The words of a path, with the usual reading wherever the path leaves that and comes back to it."""
    nodes = [start, *(node for node, _ in passed)]
    words = [word for _, word in passed]
    if shared := [place for place, node in enumerate(nodes) if node in lattice.usual_nodes]:
        words[shared[0] : shared[-1]] = lattice.usual_between(nodes[shared[0]], nodes[shared[-1]])
    return [word for word in words if word]


def value_clash(reference: Lattice, reply: Lattice, start: State, end: State) -> Step | None:
    """The error between numerals whose words agree and whose values do not, such as "20 3" and "23"."""
    sides = reference.tokens_between(start[0], end[0]), reply.tokens_between(start[1], end[1])
    if any(token.value is None for side in sides for token in side):
        return None
    ours, theirs = ([token.value for token in side if token.value] for side in sides)
    if len(ours) == len(theirs) == 1:
        same = _without_final_zeros(ours[0]) == _without_final_zeros(theirs[0])
    else:
        same = re.sub(r"\D", "", "".join(ours)) == re.sub(r"\D", "", "".join(theirs))
    if same or not ours or not theirs:
        return None
    expected, said = ("_".join(part for token in side for part in token.written.split()) for side in sides)
    return Step("substitution", expected, said)


def _without_final_zeros(value: str) -> str:
    return value.rstrip("0").removesuffix(".") if "." in value else value
