"""The columns that `--show` names, however it spells them."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence

from earmark.errors import InputError
from earmark.report.leaderboards import FACTS, fact_cells
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.entries import Measure
from earmark.results.compare.published import Placing, PublishedColumn
from earmark.results.formatting import heading, is_ranked, metric_name
from earmark.text import suggest


class ChosenColumns:
    """A name is a metric, `METRIC:RULE`, one of `FACTS` or a column's heading, in any letter case."""

    def __init__(self, names: Sequence[str], compared: ComparedRuns, *, keep_order: bool) -> None:
        """`keep_order` is for a headline that the user named."""
        self._compared, self._keep_order = compared, keep_order
        self._spellings: dict[str, list[str]] = {}
        """By the name that an error offers."""
        for name, spellings in _offers(compared):
            self._spellings.setdefault(name, []).extend(map(_plain, (name, *spellings)))
        self._names = list(dict.fromkeys(self._read(names)))

    def of(self, comparison: BenchmarkComparison) -> list[Measure | str]:
        """Those that this benchmark has: scores, and keys of `FACTS`."""
        offered = _columns_of(comparison)
        return list(dict.fromkeys(offered[name] for name in self._names if name in offered))

    def measures(self, comparison: BenchmarkComparison) -> list[Measure]:
        return [column for column in self.of(comparison) if isinstance(column, Measure)]

    def lead(self, comparison: BenchmarkComparison) -> Measure:
        """What orders the rows. They would look unordered by a score that is not among the columns."""
        measures = self.measures(comparison)
        ranked = [measure for measure in measures if is_ranked(measure.metric)]
        keep = self._keep_order or comparison.headline in measures or not ranked
        return comparison.headline if keep else ranked[0]

    def published(self, placing: Placing) -> list[PublishedColumn]:
        columns = placing.board.columns
        chosen = {c.title: c for name in self._names for c in columns if name in (c.title, c.metric)}
        return list(chosen.values())

    def without_place(self, kinds: Collection[str]) -> list[str]:
        """The names that tables of these kinds cannot show."""
        placed = set[str]()
        for comparison in self._compared.benchmarks if {*kinds} != {"published"} else ():
            columns = _columns_of(comparison).items()
            placed |= {name for name, each in columns if "leaderboard" in kinds or isinstance(each, Measure)}
        for placing in self._compared.placings if "published" in kinds else ():
            placed |= {
                "size",
                *(name for each in placing.board.columns for name in (each.title, each.metric)),
            }
        return [name for name in self._names if name not in placed]

    def _read(self, names: Sequence[str]) -> Iterator[str]:
        """A heading may hold a comma, and so arrive in parts. The longest reading wins."""
        start = 0
        while start < len(names):
            readings = ((end, self._find(names[start:end])) for end in range(len(names), start, -1))
            end, found = next(((end, found) for end, found in readings if found), (0, []))
            if not found:
                offered = [name for name in self._spellings if not name.endswith(":careful")]
                hint = suggest(names[start], offered)
                choices = f" The choices are: {', '.join(offered)}." if hint.endswith("?") else ""
                raise InputError(f'--show: these runs have no column "{names[start]}". {hint}{choices}')
            yield from found
            start = end

    def _find(self, parts: Sequence[str]) -> list[str]:
        typed = _plain("".join(parts))
        found = [name for name, spellings in self._spellings.items() if typed in spellings]
        # Two of a user's metrics may differ only in what `_plain` drops.
        return [name for name in found if name == ",".join(parts)] or found


def _offers(compared: ComparedRuns) -> Iterator[tuple[str, Sequence[str]]]:
    """Each name, with its other spellings."""
    for placing in compared.placings:
        for published in placing.board.columns:
            yield published.title, ()
            yield published.metric, _spellings(published.metric, "")
    for comparison in compared.benchmarks:
        for name, column in _columns_of(comparison).items():
            if isinstance(column, Measure):
                yield name, _spellings(column.metric, "" if name == column.metric else column.rule)
            else:
                yield name, [FACTS[column]]


def _columns_of(comparison: BenchmarkComparison) -> Mapping[str, Measure | str]:
    """A metric named alone is under the headline's rule, if it has that one."""
    columns: dict[str, Measure | str] = {}
    for measure in comparison.measures:
        if measure.metric not in columns or measure.rule == comparison.headline.rule:
            columns[measure.metric] = measure
    columns |= {f"{measure.metric}:{measure.rule}": measure for measure in comparison.measures}
    for fact in FACTS:
        # A lone run has no rank, but the command for several should work for one too.
        if fact == "rank" or any(cell.text for cell in fact_cells(comparison, fact)):
            columns.setdefault(fact, fact)
    return columns


def _spellings(metric: str, rule: str) -> list[str]:
    return [metric_name(metric) + rule, heading(metric, None, rule), heading(metric, None) + rule]


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
