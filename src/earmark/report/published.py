"""A published leaderboard as a table, with the user's systems among its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from earmark.report.table import (
    PARTIAL,
    REWORDED,
    Cell,
    ReportTable,
    mark_best,
    table_from_columns,
    with_worst_case,
)
from earmark.results.compare.entries import KINDS, join_notes
from earmark.results.compare.published import WIN_RATE, Placed, Placing, PublishedColumn
from earmark.results.formatting import arrow
from earmark.results.wording import judge_wording, model_wording
from earmark.text import listed

_MOST_COLUMNS_WITH_INTERVALS = 4


def published_table(placing: Placing, chosen: Sequence[PublishedColumn] = ()) -> ReportTable:
    """With the `chosen` columns, or else all."""
    board, own = placing.board, placing.entries
    shown = chosen or board.columns
    names = [*(_own_name(placing, label) for label in own), *map(Cell, board.systems)]
    sizes = [*(Cell(entry.size) for entry in own.values()), *map(Cell, board.sizes)]
    figures = list(_figures(placing, shown))
    # Rows go by the first column, so it has to be one that is shown.
    ordering = placing if board.columns[0] in shown else replace(placing, board=replace(board, columns=shown))
    order = range(len(names)) if board.transposed else ordering.order()
    rows = [row for row in order if any(cells[row].text for cells in figures)]
    columns = [[Cell("Model"), *(names[row] for row in rows)]]
    if not board.transposed:
        columns.append([Cell("Size"), *(sizes[row] for row in rows)])
    labels = len(columns)
    arrows = [arrow(column.metric, not column.lower_is_better) for column in shown]
    # Columns that are tasks share the title's.
    are_tasks = len({(column.benchmark, *column.tags.items()) for column in shown}) > 1
    common = arrows[0] if are_tasks and len(set(arrows)) == 1 else ""
    rivals = [row for row in rows if names[row].own or names[row].text not in board.references]
    for column, cells, its in zip(shown, figures, arrows, strict=True):
        with_best = mark_best([cells[row] for row in rivals], not column.lower_is_better)
        of_rivals = dict(zip(rivals, with_best, strict=True))
        text = column.title if common else f"{column.title} {its}"
        header = Cell(text, f"n={column.n:,}" if column.n else "", n=column.n, key=column.title)
        columns.append([header, *(of_rivals.get(row, cells[row]) for row in rows)])
    key = f"{board.title} (%)" if board.columns[0].percent else board.title
    title = f"{key} {common}".rstrip()
    table = table_from_columns(title, columns, labels, list(_notes(placing)), key)
    return table.transposed(board.transposed) if board.transposed else table


def _figures(placing: Placing, shown: Sequence[PublishedColumn]) -> Iterator[list[Cell]]:
    """Each column's cells, with the user's systems first."""
    roomy = bool(placing.board.transposed) or len(shown) <= _MOST_COLUMNS_WITH_INTERVALS
    for column in shown:
        if column == placing.board.columns[0] and (rates := placing.win_rates()) is not None:
            yield [_cell(column, rate) for rate in rates]
        else:
            own = (_own_cell(placing, column, label, with_interval=roomy) for label in placing.entries)
            yield [*own, *(_cell(column, figure) for figure in column.figures)]


def _cell(column: PublishedColumn, value: float | None) -> Cell:
    return Cell() if value is None else Cell(column.show(value), value=value)


def _own_name(placing: Placing, label: str) -> Cell:
    found = [placed for placed in placing.placed if placed.entry.label == label]
    size = _one_sample_size(placing, label)
    details = (REWORDED if any(map(_missing_options, found)) else "", f"n={size:,}" if size else "")
    name = label + PARTIAL if any(placed.partial for placed in found) else label
    return Cell(name, " ".join(filter(None, details)), own=True)


def _missing_options(placed: Placed) -> list[str]:
    """Those that would have sent the authors' prompts, on which the published figures rest."""
    run = placed.entry.run
    wordings = {
        "--prompt paper": model_wording(run),
        "--judge-prompt paper": judge_wording(run, placed.score.judge),
    }
    return [option for option, wording in wordings.items() if wording and wording.differs_from_paper]


def _one_sample_size(placing: Placing, label: str) -> int | None:
    """The size of a sample that is the same in several columns, and so is said once."""
    found = [placed for placed in placing.placed if placed.entry.label == label]
    sizes = {placed.score.n for placed in found}
    return sizes.pop() if len(found) > 1 and len(sizes) == 1 else None


def _own_cell(placing: Placing, column: PublishedColumn, label: str, *, with_interval: bool) -> Cell:
    placed = placing.scores.get(column.title, {}).get(label)
    if placed is None:
        return Cell()
    if column.not_comparable:
        return Cell("n/a")
    score, details = placed.score, []
    if with_interval and score.low is not None and score.high is not None:
        details.append(f"[{column.show(score.low)}, {column.show(score.high)}]")
    if score.n not in (column.n, _one_sample_size(placing, label)):
        details.append(f"n={score.n:,}")
    text = "n/a" if score.value is None else column.show(score.value)
    cell = Cell(text, " ".join(details), score.value, score.low, score.high, score.n, careful=placed.careful)
    cell = with_worst_case(cell, placed.full, column.show)
    return replace(cell, note=_note(column, cell, placed.full.items))


def _note(column: PublishedColumn, cell: Cell, items: int) -> str:
    shares = (f"{count:,} {KINDS[kind]}, {100 * count / items:.3g}%" for kind, count in cell.omitted.items())
    careful, worst = (None if value is None else column.show(value) for value in (cell.careful, cell.worst))
    return join_notes(
        *shares,
        f"careful {careful}" if careful else "",
        f"at worst {worst}" if worst and worst != careful else "",
    )


def _notes(placing: Placing) -> Iterator[str]:
    board, placed = placing.board, placing.placed
    if placed:
        rules = dict.fromkeys(found.score.rule for found in placed)
        judges = dict.fromkeys(found.score.judge for found in placed if found.score.judge)
        labels = listed(dict.fromkeys(found.entry.label for found in placed))
        yield f"{labels}: scored with Earmark's {listed(rules)} rule" + (
            f", judged by {listed(judges)}." if judges else "."
        )
    if any(found.partial for found in placed):
        yield f"{PARTIAL} A partial run, with the n items that its figures rest on."
    if options := dict.fromkeys(option for found in placed for option in _missing_options(found)):
        yield f"{REWORDED} Not run with the authors' prompts. For those, add {listed(options)}."
    if any(each.full.worst.charged or each.full.worst.unbounded for each in placed):
        yield "Order, bold and win rates give the worst score to an item that a figure leaves out."
    short = dict.fromkeys(found.entry for found in placed if found.lacks_rows)
    for label in dict.fromkeys(entry.label for entry in short):
        sizes = dict.fromkeys(str(len(entry.items)) for entry in short if entry.label == label)
        yield (
            f"The file of {label} lacks rows, which get the worst score. If it is a sample, "
            f"score it with --limit {' or '.join(sizes)}."
        )
    for label, changes in {found.entry.label: found.entry.departures for found in placed}.items():
        if changes:
            yield f"{label} departs from the protocol: {', '.join(changes)}."
    unsure = dict.fromkeys(found.entry.label for found in placed if not found.entry.manifest.data.revision)
    if board.revision and unsure:
        yield f"The revision of the questions is not known for {listed(unsure)}, and may not be this one."
    if placed and board.columns[0].metric == WIN_RATE:
        yield "Mean win rates are worked out again, among these systems and on these columns."
    for reason in dict.fromkeys(column.not_comparable for column in board.columns):
        if placed and reason:
            titles = listed(column.title for column in board.columns if column.not_comparable == reason)
            yield f"{titles}: runs are kept out, since {reason}."
    yield f"Published figures: {board.source}. Comparable rule: {board.rule}."
    yield from board.caveats
