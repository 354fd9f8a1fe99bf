"""The benchmarks' published leaderboards, and where a run belongs in them.

Each file in `figures/` holds `[[board]]` tables. A key at the top of the file is the default for its boards,
and a key of a board for its columns. `rows` has a line for each system, `NAME | SIZE | FIGURES` or
`NAME | FIGURES`, with a dash where nothing was reported. Figures are as published, errors included.
"""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib.resources import files
from itertools import cycle, islice
from typing import Any

from earmark.benchmarks.registry import suite_members
from earmark.errors import InputError
from earmark.results.compare.entries import (
    PARTIAL_KINDS,
    Entry,
    FullScore,
    Measure,
    Where,
    describe_where,
    matches,
)
from earmark.results.compare.means import SuiteMean
from earmark.results.synthesis import other_models
from earmark.scoring.synthesis import SIMILARITY
from earmark.scoring.worst_case import WorstCase
from earmark.stats.win_rates import mean_win_rates
from earmark.types import Item, Score

WIN_RATE = "mean_win_rate"
_UNREAD_KINDS = {"unparsed", "silent", "refused", "missing"}


@dataclass(frozen=True, slots=True, kw_only=True)
class PublishedColumn:
    """One published column, and the score of a run that belongs in it."""

    title: str
    figures: Sequence[float | None]
    """One for each system, on the scale of `Score.value`."""
    places: int
    metric: str
    benchmark: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    facet: Mapping[str, str] = field(default_factory=dict)
    """One detail of the metric, such as one codebook."""
    first_codebook: bool = False
    """Whether the figures are of codecs cut down to their first codebook."""
    n: int | None = None
    percent: bool = False
    lower_is_better: bool = False
    without: str | None = None
    """For a suite's mean, a member that it leaves out."""
    not_comparable: str = ""
    """Why no run's score may stand among these figures."""

    def show(self, value: float) -> str:
        return f"{value * (100 if self.percent else 1):.{self.places}f}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Leaderboard:
    family: str
    title: str
    source: str
    rule: str
    """The rule that comes closest to how the figures were scored."""
    caveats: Sequence[str]
    systems: Sequence[str]
    sizes: Sequence[str]
    columns: Sequence[PublishedColumn]
    references: Sequence[str] = ()
    """Rows that do not compete, such as human listeners."""
    revision: str | None = None
    transposed: str | None = None
    """What to call the columns, on a board that reads better with them down the side."""


@cache
def all_boards() -> tuple[Leaderboard, ...]:
    boards: list[Leaderboard] = []
    for file in sorted(files("earmark.results.compare").joinpath("figures").iterdir(), key=lambda f: f.name):
        stored = tomllib.loads(file.read_text(encoding="utf-8"))
        boards += [_board(file.name.removesuffix(".toml"), stored | board) for board in stored["board"]]
    return tuple(boards)


def _board(family: str, stored: dict[str, Any]) -> Leaderboard:
    lines = [[part.strip() for part in line.split("|")] for line in stored["rows"].splitlines()]
    figures = zip(*(line[-1].split() for line in lines), strict=True)
    columns = [
        _column(stored | column, texts) for column, texts in zip(stored["columns"], figures, strict=True)
    ]
    return Leaderboard(
        **_known(Leaderboard, stored | {"columns": columns}),
        family=family,
        systems=[line[0] for line in lines],
        sizes=[line[1] if len(line) > 2 else "" for line in lines],
    )


def _column(stored: dict[str, Any], texts: Sequence[str]) -> PublishedColumn:
    exponent = "e-2" if stored.get("percent") else ""  # unlike division, this leaves no stray digits
    return PublishedColumn(
        **_known(PublishedColumn, stored),
        figures=[None if text == "-" else float(text + exponent) for text in texts],
        places=max(len(text.partition(".")[2]) for text in texts),
    )


def _known(shape: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {part.name: stored[part.name] for part in fields(shape) if part.name in stored}


@dataclass(frozen=True, slots=True)
class Placed:
    """A run's score in one published column."""

    entry: Entry
    full: FullScore
    partial: bool
    careful: float | None
    """The careful score, where another rule's stands in the table and not every reply could be read."""
    lacks_rows: bool
    """Whether it is a reply file with fewer rows than the benchmark, and not declared a sample."""

    @property
    def score(self) -> Score:
        return self.full.score

    @property
    def ranked_by(self) -> WorstCase:
        """On a scale with no worst score, it does not matter here how many items are left out."""
        worst = self.full.worst
        value = worst.value if worst.charged and worst.value is not None else self.score.value
        return WorstCase(value, unbounded=min(worst.unbounded, 1))


@dataclass(frozen=True, slots=True)
class Placing:
    """A board cut down to the columns that matter, with the user's scores by column title and label."""

    board: Leaderboard
    scores: Mapping[str, Mapping[str, Placed]]

    @property
    def placed(self) -> list[Placed]:
        return [placed for by_label in self.scores.values() for placed in by_label.values()]

    @property
    def entries(self) -> dict[str, Entry]:
        """The user's runs on the board, by label. In every column they come before the published systems."""
        return {placed.entry.label: placed.entry for placed in self.placed}

    def win_rates(self) -> list[float | None] | None:
        """Every system's, if the board has them and a run has joined it, which changes them all.

        Figures are ranked as printed, since the published ones are rounded.
        """
        first, *others = self.board.columns
        if first.metric != WIN_RATE or not self.scores:
            return None
        by_column = [[_merit(c, case, as_printed=True) for case in self._worst_cases(c)] for c in others]
        rows = [[None] * len(row) if None in row else list(row) for row in zip(*by_column, strict=True)]
        return list(mean_win_rates(rows, [True for _ in others]))

    def order(self) -> list[int]:
        """The positions of the systems, best first by the first column that runs can be compared in."""
        columns = self.board.columns
        leading = next((column for column in columns if not column.not_comparable), columns[0])
        rates = self.win_rates() if leading is columns[0] else None
        cases = self._worst_cases(leading) if rates is None else [WorstCase(rate) for rate in rates]
        merits = [_merit(leading, case, as_printed=False) for case in cases]
        return sorted(
            range(len(merits)), key=lambda at: (merits[at] is not None, merits[at] or (0, 0.0)), reverse=True
        )

    def _worst_cases(self, column: PublishedColumn) -> list[WorstCase]:
        by_label = {} if column.not_comparable else self.scores.get(column.title, {})
        own = (by_label[label].ranked_by if label in by_label else WorstCase(None) for label in self.entries)
        return [*own, *(WorstCase(figure) for figure in column.figures)]


def _merit(column: PublishedColumn, case: WorstCase, *, as_printed: bool) -> tuple[int, float] | None:
    if as_printed and case.value is not None:
        case = replace(case, value=float(column.show(case.value)))
    return case.merit(not column.lower_is_better) if case.is_known else None


def place_runs(entries: Sequence[Entry], means: Sequence[SuiteMean], rule: str | None) -> Iterator[Placing]:
    for board in all_boards():
        scores: dict[str, dict[str, Placed]] = {}
        for entry in entries:
            if board.revision in (None, _revision_of(entry, board.family)):
                for title, placed in _place_in_columns(entry, board, rule or board.rule).items():
                    scores.setdefault(title, {})[entry.label] = placed
        for column in board.columns:
            if of_suite := _place_means(means, column, rule or board.rule):
                scores[column.title] = of_suite
        if scores:
            columns = [c for c in board.columns if c.title in scores or c.metric == WIN_RATE]
            yield Placing(replace(board, columns=columns), scores)


def _place_means(means: Sequence[SuiteMean], column: PublishedColumn, rule: str) -> dict[str, Placed]:
    """A column takes a suite's mean if its `benchmark` is the suite."""
    own = [mean for mean in means if (mean.suite, mean.metric) == (column.benchmark, column.metric)]
    chosen = [mean for mean in own if mean.rule == rule] or [mean for mean in own if mean.rule == "careful"]
    return {
        mean.system: Placed(
            next(iter(mean.members.values())).entry,
            mean.without(column.without),
            bool(mean.partial),
            None,
            False,
        )
        for mean in chosen
        if mean.full
    }


def boards_alone(benchmark: str, where: Where) -> list[Placing]:
    """The boards of a benchmark, a suite, or a family such as `audiocodecbench`."""
    names = {_loosely(name) for name in suite_members(benchmark) or [benchmark]}
    boards = [b for b in all_boards() if any(_loosely(c.benchmark or "") in names for c in b.columns)]
    boards = boards or [board for board in all_boards() if board.family == benchmark]
    if not boards:
        families = ", ".join(dict.fromkeys(board.family for board in all_boards()))
        raise InputError(f'There are no published figures for "{benchmark}". There are for: {families}.')
    cut = [replace(board, columns=[c for c in board.columns if _within(c, where)]) for board in boards]
    if not any(board.columns for board in cut):
        raise InputError(f"No published figure of {benchmark} is for {describe_where(where)} alone.")
    return [Placing(board, {}) for board in cut if board.columns]


def _place_in_columns(entry: Entry, board: Leaderboard, rule: str) -> dict[str, Placed]:
    lacking = _lacking_rows(entry, board)
    whole = replace(entry, absent=[*entry.absent, *lacking]) if lacking else entry
    found = {c.title: placed for c in board.columns if (placed := _place(entry, whole, c, rule))}
    groups = {column.title for column in board.columns if column.tags}
    if groups & found.keys() and not groups <= found.keys():  # a mean of some tasks is not the overall figure
        return {title: placed for title, placed in found.items() if title in groups}
    return found


def _lacking_rows(entry: Entry, board: Leaderboard) -> list[Item]:
    """Stand-ins for the rows that a benchmark's own reply file lacks, by the sizes of the board's columns."""
    settings, held = entry.manifest.settings, [*entry.items, *entry.absent]
    is_own_file = entry.manifest.system.is_saved_replies and entry.run.benchmark.file_format is not None
    if not is_own_file or any(settings.limits) or len(held) >= entry.manifest.data.available:
        return []

    def lacking_in(column: PublishedColumn) -> Iterator[Item]:
        where = _as_spelled(entry, column.tags)
        rows = [item for item in held if matches(item.tags, where)]
        return islice(cycle(rows), max(0, (column.n or 0) - len(rows)))

    kept = settings.where.keys()
    columns = [column for column in board.columns if _is_of(entry, column) and kept <= column.tags.keys()]
    sized = [column for column in columns if column.n]
    groups = [column for column in sized if column.tags and all(_as_spelled(entry, column.tags).values())]
    lacking = (item for column in groups or sized for item in lacking_in(column))
    return [replace(item, id=f"{item.id}, stand-in {number}") for number, item in enumerate(lacking)]


def _is_of(entry: Entry, column: PublishedColumn) -> bool:
    return _loosely(column.benchmark or "") == _loosely(entry.run.manifest.benchmark)


def _place(entry: Entry, whole: Entry, column: PublishedColumn, rule: str) -> Placed | None:
    """`whole` is the entry with stand-ins for the rows that it lacks."""
    if not _is_of(entry, column) or not _within(column, entry.where):
        return None
    if entry.manifest.table is not None:  # the user's own table, whatever it is called
        return None
    if column.metric == SIMILARITY and SIMILARITY in other_models(entry.manifest, entry.run.benchmark):
        return None  # each speaker model has a scale of its own
    codec = entry.manifest.codec
    if column.first_codebook != (codec is not None and codec.first_codebook):
        return None
    measures = (Measure(column.metric, name) for name in (rule, "careful"))
    measure = next((measure for measure in measures if measure in entry.score_sets), None)
    if measure is None:
        return None
    where = _as_spelled(entry, column.tags)
    if column.facet:
        wanted = (measure.metric, measure.rule, column.facet)
        score = next((s for s in entry.run.scores if (s.metric, s.rule, s.group) == wanted), None)
    else:
        score = entry.score(measure, where)
    if score is None:
        return None
    score_set = entry.score_set_of(score) if column.facet else entry.score_sets[measure]
    found = entry.alone(score, score_set, where)
    if whole is not entry:
        found = replace(found, worst=whole.alone(score, score_set, where).worst)
    if not found.worst.is_known:
        return None
    answered = score.counts.items - score.counts.failed
    cut = any(kind in found.omitted for kind in PARTIAL_KINDS)
    partial = bool(entry.shortfall) if column.n is None else cut or answered < column.n
    unread = measure.rule != "careful" and not column.facet and found.omitted.keys() & _UNREAD_KINDS
    careful = entry.score(Measure(column.metric, "careful"), where) if unread else None
    return Placed(entry, found, partial, careful.value if careful else None, whole is not entry)


def _revision_of(entry: Entry, family: str) -> str | None:
    """The published revision that the run's data names; failing that, the current one, which comes first."""
    known = [board.revision for board in all_boards() if board.family == family and board.revision]
    return next(
        (name for name in known if name in (entry.manifest.data.revision or "")),
        known[0] if known else None,
    )


def _within(column: PublishedColumn, where: Where) -> bool:
    return all(_loosely(column.tags.get(tag, "")) in map(_loosely, values) for tag, values in where.items())


def _as_spelled(entry: Entry, tags: Mapping[str, str]) -> Where:
    present = {tag: {item.tags.get(tag, "") for item in entry.items} for tag in tags}
    return {tag: [value for value in present[tag] if _loosely(value) == _loosely(tags[tag])] for tag in tags}


def _loosely(name: str) -> str:
    """A leaderboard writes "Speaker Counting" where its data has `speaker_counting`."""
    return "".join(filter(str.isalnum, name.casefold()))
