"""The tables of a comparison."""

from collections.abc import Sequence
from dataclasses import replace

from earmark.report.comparison.contest import Contest
from earmark.report.comparison.standings import OVERALL, Standings
from earmark.report.entries import Entry, Measure
from earmark.report.leaderboards.table import (
    PARTIAL,
    Cell,
    Table,
    count_cell,
    mark_best,
    score_cell,
    table_from_columns,
    with_unit,
)
from earmark.report.text import listed
from earmark.scoring.differences import LEVEL, Difference
from earmark.scoring.figures import figure, interval, p_value

_MOST_GROUPS_ACROSS = 4
_MOST_GROUPS_UNASKED = 30
_ABOUT_THE_JUDGE = ("order_effect", "reference_score")


def leaderboard(contest: Contest) -> Table:
    entries, headline = contest.ranked, contest.headline
    scores = [contest.scores[entry] for entry in entries]
    # The headline's metric under each other rule, and each other metric under the headline's rule.
    others = [
        measure
        for measure in contest.measures
        if measure.variant == headline.variant
        and (measure.metric == headline.metric) != (measure.rule == headline.rule)
    ]
    several = len(entries) > 1
    columns = [
        [Cell("Rank"), *(_rank(contest.ranks.get(entry.label) if several else None) for entry in entries)],
        [Cell("System"), *map(_name, entries)],
        [Cell("Size"), *(Cell(entry.size) for entry in entries)],
        [Cell("n"), *(count_cell(score.n if score else None) for score in scores)],
        _score_column(contest, headline, [score_cell(score) for score in scores]),
        *(
            _score_column(
                contest, measure, [replace(score_cell(e.score(measure)), detail="") for e in entries]
            )
            for measure in others
        ),
        [Cell("Tokens in"), *(count_cell(entry.usage["input_tokens"]) for entry in entries)],
        [Cell("Tokens out"), *(count_cell(entry.usage["output_tokens"]) for entry in entries)],
        [Cell("Cost of 1,000"), *(_two_places(entry.usage["cost_per_1000"]) for entry in entries)],
        [Cell("Latency (s)"), *(_two_places(entry.usage["latency_s"]) for entry in entries)],
    ]
    notes = ["Each score is on the run's own items, with its 95% interval."]
    if several:
        notes.append("A range of ranks is a statistical tie: the places that the paired tests leave open.")
    if any(value is not None for entry in entries for value in entry.usage.values()):
        notes.append("Tokens are the mean for an item, and latency is the median.")
    notes += [
        f"{PARTIAL} {entry.label} is partial: {entry.shortfall}." for entry in entries if entry.shortfall
    ]
    return table_from_columns(contest.title, columns, labels=3, notes=notes)


def group_table(contest: Contest, tag: str) -> Table:
    entries, headline = contest.ranked, contest.headline
    columns = [[Cell("System"), *map(_name, entries)]]
    for value in _values(contest, tag):
        cells = [score_cell(entry.score(headline, {tag: [value]})) for entry in entries]
        sizes = sorted({cell.n for cell in cells if cell.n})
        span = "-".join(f"{size:,}" for size in dict.fromkeys(sizes[:1] + sizes[-1:]))
        header = Cell(value, f"n={span or 0}", n=sizes[0] if len(sizes) == 1 else None)
        columns.append([header, *mark_best(cells, contest.higher_is_better(headline))])
    title = f"{contest.title}: {with_unit(_measure_name(contest, headline), headline.metric)} by {tag}"
    table = table_from_columns(title, columns)
    return table.transposed(tag) if len(columns) - 1 > max(_MOST_GROUPS_ACROSS, len(entries)) else table


def leading_tag(contest: Contest) -> str | None:
    """The first of the benchmark's tags that splits the items into a readable number of groups."""
    tags = contest.given[0].grouping.tags
    return next((tag for tag in tags if 1 < len(_values(contest, tag)) <= _MOST_GROUPS_UNASKED), None)


def difference_table(contest: Contest, differences: Sequence[Difference], tag: str | None = None) -> Table:
    """Each pair with the higher-ranked system first."""
    place = {entry.label: position for position, entry in enumerate(contest.ranked)}
    rows = [found if place[found.a] < place[found.b] else _reversed(found) for found in differences]
    rows.sort(key=lambda found: (place[found.a], place[found.b]))
    metric = contest.headline.metric
    columns = [
        [Cell("A"), *(Cell(found.a) for found in rows)],
        [Cell("B"), *(Cell(found.b) for found in rows)],
        [Cell(tag or ""), *(Cell(found.group.get(tag or "", "")) for found in rows)],
        [Cell("n"), *(count_cell(found.n) for found in rows)],
        [Cell("A - B"), *map(_difference_cell, rows)],
        [
            Cell("p (Holm)" if len(rows) > 1 else "p"),
            *(Cell(p_value(row.p_holm), value=row.p_holm) for row in rows),
        ],
    ]
    unit = "percentage points" if with_unit("", metric) else "its own units"
    notes = [
        f"Paired on the n items that both have and neither failed; in {unit}, with 95% intervals.",
        f"Bold: p < {LEVEL}" + (f", corrected for these {len(rows)} tests." if len(rows) > 1 else "."),
    ]
    if clusters := [found.clusters for found in rows if found.clusters]:
        notes.append(f"Tests are clustered by speaker or recording, on {min(clusters):,} clusters or more.")
    title = f"{contest.title}: differences in {_measure_name(contest, contest.headline)}"
    return table_from_columns(f"{title} by {tag}" if tag else title, columns, labels=3, notes=notes)


def win_rate_table(standings: Standings) -> Table:
    overall = [rate for rate in standings.win_rates if rate.aspect == OVERALL]
    systems = [rate.system for rate in sorted(overall, key=lambda rate: -(rate.value or 0))]
    columns = [[Cell("System"), *map(Cell, systems)]]
    for aspect in dict.fromkeys(rate.aspect for rate in standings.win_rates):
        rates = {rate.system: rate.value for rate in standings.win_rates if rate.aspect == aspect}
        cells = [Cell(figure("mean_win_rate", rates[system]), value=rates[system]) for system in systems]
        columns.append(
            [Cell(aspect.replace("_", " ").replace("-", " ").capitalize()), *mark_best(cells, True)]
        )
    note = (
        f"The share of the other systems that each one beats, averaged over {listed(overall[0].scenarios)}."
    )
    return table_from_columns("Mean win rate", columns, notes=[note])


def _name(entry: Entry) -> Cell:
    return Cell(entry.label + PARTIAL * bool(entry.shortfall))


def _rank(places: tuple[int, int] | None) -> Cell:
    # An en dash, since a spreadsheet reads 1-3 as a date.
    return Cell("–".join(map(str, dict.fromkeys(places or ()))))


def _two_places(value: float | None) -> Cell:
    return Cell() if value is None else Cell(f"{value:.2f}", value=value)


def _values(contest: Contest, tag: str) -> list[str]:
    return list(dict.fromkeys(item.tags[tag] for e in contest.given for item in e.items if tag in item.tags))


def _measure_name(contest: Contest, measure: Measure) -> str:
    several_rules = len({known.rule for known in contest.measures}) > 1
    return f"{measure.metric}, {measure.rule}" if several_rules else measure.metric


def _score_column(contest: Contest, measure: Measure, cells: Sequence[Cell]) -> list[Cell]:
    title = with_unit(_measure_name(contest, measure), measure.metric)
    if measure.metric in _ABOUT_THE_JUDGE:
        return [Cell(title), *cells]
    return [Cell(title), *mark_best(cells, contest.higher_is_better(measure))]


def _reversed(found: Difference) -> Difference:
    value, low, high = (None if x is None else 0.0 - x for x in (found.value, found.high, found.low))
    return replace(found, a=found.b, b=found.a, value=value, low=low, high=high)


def _difference_cell(found: Difference) -> Cell:
    text = figure(found.metric, found.value, unit=False, signed=True)
    significant = found.p_holm is not None and found.p_holm < LEVEL
    bounds = interval(found.metric, found.low, found.high)
    return Cell(text, bounds, found.value, found.low, found.high, found.n, best=significant)
