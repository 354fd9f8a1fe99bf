"""Which pairs of runs are tested. All the pairs of 200 checkpoints would be 19,900."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

from earmark.results.compare.curves import find_curves
from earmark.results.compare.entries import Entry

_LONGEST_WITH_ALL_PAIRS = 10


def choose_pairs(
    entries: Sequence[Entry], merit: Callable[[Entry], tuple[float, ...]]
) -> list[tuple[Entry, Entry]]:
    """All of them, in the order given, but for the checkpoints of a long curve.

    Such a checkpoint meets its neighbours, other curves at its step, the first, last and best of each long
    curve, and every other run.
    """
    passing, pairs, by_step = set[Entry](), set[tuple[Entry, Entry]](), defaultdict(list)
    curves = find_curves(entries)
    for curve in curves:
        points = list(curve.points.values())
        if len(points) > _LONGEST_WITH_ALL_PAIRS:
            passing |= set(points[1:-1]) - {max(points, key=merit)}
            pairs.update(pairwise(points))
            for step, entry in curve.points.items():
                by_step[step].append(entry)
    if passing:  # so too the runs that a restart of the training has replaced
        shown = {entry for curve in curves for entry in curve.points.values()}
        passing |= {entry for entry in entries if entry.manifest.system.step is not None} - shown
    pairs.update(pair for rivals in by_step.values() for pair in combinations(rivals, 2))
    pairs.update((a, b) for a in entries if a not in passing for b in entries if b is not a)
    place = {entry: at for at, entry in enumerate(entries)}
    places = {(min(place[a], place[b]), max(place[a], place[b])) for a, b in pairs}
    return [(entries[first], entries[second]) for first, second in sorted(places)]
