"""One run, of a model or of a codec, as tables and notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from earmark.report.table import Cell, ReportTable, count_cell
from earmark.results.compare.entries import Entry, FullScore, join_notes
from earmark.results.formatting import PARTS_OF_WER, format_count, format_interval, format_p, format_value
from earmark.results.run import Run, ScoredRun
from earmark.scoring.gaps import Gap
from earmark.scoring.worst_case import charge, find_worst_case
from earmark.store.manifest import benchmark_title
from earmark.store.stages import stage_kind
from earmark.text import listed
from earmark.types import ORIGINAL, Score

_MOST_FAILURES_SHOWN = 10
_MOST_GROUPS_SHOWN = 30
_MOST_GROUP_FOOTNOTES = 2
_SCORES_SIDE_BY_SIDE = 2
_INTERVAL = "[95% interval]"
_NOTE_STYLES = {"Warning": "yellow", "Failed": "yellow", "Against": "bold", "Stopped": "bold"}

_AXIS_OF_STAGE = {"stability": "ID stability", "perplexity": "perplexity", "probe": "probes"}
_ROUNDS_SHOWN = ("1", "5", "10")
_CODEBOOK_HEADERS = {
    "codebook_use": ("use",),
    "codebook_entropy_bits": ("entropy,", "bits"),
    "perplexity": ("perplexity",),
    "unigram_perplexity": ("unigram",),
}


def print_run(run: ScoredRun, file: TextIO | None = None) -> None:
    from earmark.report.terminal import open_console, print_line, print_table  # --json does without Rich

    console = open_console(file)
    print_line(console, f"\n{run.system} on {benchmark_title([run.manifest])}", "bold")
    for table in run_tables(run):
        console.print()
        print_table(console, table)
        for note in table.notes:
            print_line(console, f"  {note}", "yellow")
    console.print()
    if run.manifest.codec is None:  # a codec's tables count by metric
        print_line(console, _account_for(run))
    for note in notes_on(run):
        print_line(console, note, _note_style(note))
    print_line(console, f"Saved in {run.folder}")


def print_briefly(runs: Sequence[ScoredRun], file: TextIO | None = None) -> None:
    """What a comparison of the runs does not say: how their files were read, and any warnings."""
    from earmark.report.terminal import open_console, print_line

    console = open_console(file)
    shared = [note for note in runs[0].manifest.notes if all(note in run.manifest.notes for run in runs)]
    for note in shared:
        print_line(console, note, _note_style(note))
    for run in runs:
        print_line(console, f"\n{run.system}, in {run.folder}", "bold")
        print_line(console, _account_for(run))
        for note in notes_on(run):
            if note not in shared and (note in run.manifest.notes or _note_style(note)):
                print_line(console, note, _note_style(note))


def _note_style(note: str) -> str | None:
    return _NOTE_STYLES.get(note.partition(" ")[0].rstrip(":,"))


def _account_for(run: ScoredRun) -> str:
    """What became of every item."""
    counts, speech = run.counts, run.facts.speech
    # Silence is stored as an empty reply, and so as unparsed, which is no word for it.
    silent = min(sum(speech.faults.values()), counts.unparsed) if speech else 0
    return (
        f"{format_count(counts.items, 'item')}: {counts.scored:,} scored, "
        + (f"{silent:,} with no speech, " if silent else "")
        + f"{counts.unparsed - silent:,} unparsed, {counts.refused:,} refused, {counts.failed:,} failed."
    )


def run_tables(run: ScoredRun) -> list[ReportTable]:
    entry = Entry(run.system, run, score_sets={}, where={})
    scores = [score for score in run.scores if score.variant == ORIGINAL]
    tables = _model_tables(entry, scores) if run.manifest.codec is None else _codec_tables(entry, scores)
    return [*tables, *_variant_table(entry), *_gap_table(run.gaps)]


def notes_on(run: ScoredRun) -> Iterator[str]:
    """The run's own notes, then its failures and how far they could move the headline."""
    yield from run.notes
    failures = list(run.failures.items())
    for item, reason in failures[:_MOST_FAILURES_SHOWN]:
        yield f"Failed, {item}: {reason}"
    if len(failures) > _MOST_FAILURES_SHOWN:
        yield f"Failed: {len(failures) - _MOST_FAILURES_SHOWN:,} more, which --json and the exports name."
    if run.scores and (top := run.scores[0]).counts.failed:
        (charged,) = charge(run.score_sets[:1])
        case = find_worst_case(charged.scored_items, charged.rule, run.benchmark.grouping)
        worst = case.value if case.charged else None
        cases = [(name, value) for name, value in (("worst", worst), ("best", top.best)) if value is not None]
        bounds = " and ".join(f"{format_value(top.metric, value)} at {name}" for name, value in cases)
        yield "Failed items are left out of the score" + (f"; with them it is {bounds}." if bounds else ".")


def _model_tables(entry: Entry, scores: Sequence[Score]) -> Iterator[ReportTable]:
    """The leading scores by group, side by side; any others for the whole run only."""
    by_measure = defaultdict(list)
    for score in scores:
        by_measure[score.metric, score.rule, score.judge].append(score)
    columns = list(by_measure.values())
    if columns and columns[0][0].metric == "hallucination_rate":  # with no speech, error rates are undefined
        columns = [columns[0], *(column for column in columns[1:] if column[0].value is not None)]
    if leading := columns[:_SCORES_SIDE_BY_SIDE]:
        rows = list(_rows_worth_showing(entry.run, list(zip(*leading, strict=True))))
        yield _group_table(entry, rows, name_rules=len({column[0].rule for column in columns}) > 1)
    if others := columns[_SCORES_SIDE_BY_SIDE:]:
        yield _further_table(entry, [column[0] for column in others])


def _rows_worth_showing(run: ScoredRun, rows: Sequence[tuple[Score, ...]]) -> Iterator[tuple[Score, ...]]:
    tags = [next(iter(row[0].group), None) for row in rows]
    items = rows[0][0].counts.items
    idle = idle_tags(run)
    shown = set[tuple[object, ...]]()
    for tag, row in zip(tags, rows, strict=True):
        # Two tags can name the same group, as MMAU's domain and task do.
        look = (*row[0].group.values(), row[0].counts, row[0].value)
        informative = tags.count(tag) <= _MOST_GROUPS_SHOWN and row[0].counts.items < items
        if tag is None or (informative and tag not in idle and look not in shown):
            shown.add(look)
            yield row


def idle_tags(run: ScoredRun) -> set[str]:
    """Spare columns of a user's table that differ in every row, as notes and file sizes do."""
    table = run.manifest.table
    if table is None:  # a benchmark's own groups are shown even for a small sample
        return set()
    spare = set(table.group_by) - {run.benchmark.task_tag, *run.benchmark.average_over}
    values = {tag: [item.tags[tag] for item in run.items if tag in item.tags] for tag in spare}
    return {tag for tag, found in values.items() if len(set(found)) == len(found)}


def _group_table(entry: Entry, groups: Sequence[Sequence[Score]], *, name_rules: bool) -> ReportTable:
    """`groups` holds the scores of all items, and then those of each group."""
    whole = groups[0]
    # A judge that gave no verdict on some items rests on fewer than the score beside it.
    needs_n = [score is whole[0] or score.n != whole[0].n for score in whole]
    guessable = whole[0].chance is not None

    header = [Cell()]
    for score, with_n in zip(whole, needs_n, strict=True):
        title = _score_header(score, name_rule=name_rules)
        header += [Cell("n"), title] if with_n else [title]
    if guessable:
        header += [Cell("chance"), _stacked("always", "first")]

    rows, names, previous_tag = [], [], None
    for scores in groups:
        tag, name = next(iter(scores[0].group.items()), (None, "all"))
        if tag is not None and tag != previous_tag:
            rows.append(_filled([Cell(tag, role="heading")], header))
        row = [Cell(name if tag is None else f"  {name}")]
        for score, with_n in zip(scores, needs_n, strict=True):
            row += [count_cell(score.n), _score_cell(score)] if with_n else [_score_cell(score)]
        if guessable:
            row += [_value_cell("accuracy", value) for value in (scores[0].chance, scores[0].always_first)]
        rows.append(_as_total(row) if tag is None else row)
        names.append(name)
        previous_tag = tag
    notes = _group_footnotes(entry, list(zip(names, groups, strict=True)))
    return ReportTable("Scores", header, rows, notes=notes)


def _further_table(entry: Entry, scores: Sequence[Score]) -> ReportTable:
    judged = any(score.judge for score in scores)
    labels = ["also, for all items", "rule", "judge"] if judged else ["also, for all items", "rule"]
    rows = []
    for score in scores:
        names = [score.metric, score.rule, score.judge or ""] if judged else [score.metric, score.rule]
        rows.append([*map(Cell, names), count_cell(score.n), _score_cell(score)])
    # The parts leave out what the WER does, which has been said.
    noted = ((f"{s.metric} ({s.rule})", [s]) for s in scores if s.metric not in PARTS_OF_WER)
    header = [*map(Cell, labels), Cell("n"), _beside_interval("value")]
    return ReportTable("Further scores", header, rows, len(labels), _footnotes(entry, noted))


def _codec_tables(entry: Entry, scores: Sequence[Score]) -> Iterator[ReportTable]:
    metrics_by_axis = defaultdict(list)
    for score_set in entry.run.score_sets:
        if score_set.rule.name == "careful":
            axis = _AXIS_OF_STAGE.get(stage_kind(score_set.rule.stage), "reconstruction")
            metrics_by_axis[axis].append(score_set.rule.metric)
    for axis, metrics in metrics_by_axis.items():
        yield _axis_table(entry, axis, metrics, scores)
    yield from _codebook_table(scores)


def _axis_table(entry: Entry, axis: str, metrics: Sequence[str], scores: Sequence[Score]) -> ReportTable:
    whole = {(score.metric, score.rule): score for score in scores if not score.group}
    rules = [rule for rule in ("careful", "official") if any((metric, rule) in whole for metric in metrics)]
    header = [Cell(axis), Cell("n"), *map(_beside_interval, rules), Cell("failed")]
    rows, noted = [], []
    for metric in metrics:
        careful, by_rule = whole[metric, "careful"], [whole.get((metric, rule)) for rule in rules]
        name, failed = Cell(_name_in_axis(metric, scores)), count_cell(careful.counts.failed)
        rows.append([name, count_cell(careful.n), *map(_score_cell, by_rule), failed])
        rows += [
            _filled([Cell(f"  {score.group['target']}"), count_cell(score.n), _score_cell(score)], header)
            for score in scores
            if score.metric == metric and score.rule == "careful" and "target" in score.group
        ]
        noted.append((metric, [score for score in by_rule if score]))
    return ReportTable(f"Scores for {axis}", header, rows, notes=_footnotes(entry, noted))


def _name_in_axis(metric: str, scores: Sequence[Score]) -> str:
    if metric != "id_match":
        return metric
    rounds = [int(score.group["round"]) for score in scores if "round" in score.group]
    return f"{metric}, round {max(rounds)}" if rounds else f"{metric}, shifted"


def _codebook_table(scores: Sequence[Score]) -> Iterator[ReportTable]:
    cells: dict[str, dict[tuple[str, ...], Cell]] = defaultdict(dict)
    for score in scores:
        if column := _codebook_column(score):
            cells[score.group.get("codebook", "all")][column] = _value_cell(score.metric, score.value)
    if not cells:
        return
    columns, rows = list(cells["all"]), []
    for codebook, by_column in cells.items():
        row = [Cell(codebook), *(by_column.get(column, Cell()) for column in columns)]
        rows.append(_as_total(row) if codebook == "all" else row)
    yield ReportTable("Codebooks", [Cell("codebook"), *(_stacked(*column) for column in columns)], rows)


def _codebook_column(score: Score) -> tuple[str, ...] | None:
    """The lines of the header that a score stands under, if it belongs in the table."""
    if score.metric == "id_match" and score.group.get("round") in _ROUNDS_SHOWN:
        return "match,", f"round {score.group['round']}"
    if score.metric == "id_match" and "shift_ms" in score.group:
        return "match,", f"{score.group['shift_ms']} ms late"
    return _CODEBOOK_HEADERS.get(score.metric) if set(score.group) <= {"codebook"} else None


def _variant_table(entry: Entry) -> Iterator[ReportTable]:
    """The headline under each variant: a curve, where they are levels of one thing."""
    changes = [found for found in entry.run.differences if not found.group]
    if not changes:
        return
    top = entry.run.scores[0]
    varied = [Run(entry.run).score(top.metric, variant=found.b, judge=top.judge) for found in changes]

    def row(score: Score, change: Cell, p: Cell) -> list[Cell]:
        failed = count_cell(score.counts.failed)
        return [Cell(score.variant), count_cell(score.n), _score_cell(score), change, p, failed]

    header = [
        Cell("variant"),
        Cell("n"),
        _score_header(top, name_rule=False),
        Cell("original minus variant", _INTERVAL),
        Cell("p"),
        Cell("failed"),
    ]
    rows = [row(top, Cell(), Cell())]
    for found, score in zip(changes, varied, strict=True):
        rows.append(
            row(score, _change_cell(top.metric, found.value, found.low, found.high), _p_cell(found.p))
        )
    noted = ((score.variant, [score]) for score in (top, *varied))
    yield ReportTable("Variants", header, rows, notes=_footnotes(entry, noted))


def _gap_table(gaps: Sequence[Gap]) -> Iterator[ReportTable]:
    if not gaps:
        return
    header = [
        Cell("gap"),
        Cell("score"),
        _beside_interval("value"),
        Cell("p"),
        _stacked("Welch", "t-test p"),
        _stacked("paired", "t-test p"),
    ]
    rows = [
        [
            Cell(f"{gap.tag}: {gap.a} - {gap.b}"),
            Cell(f"{gap.metric}, {gap.rule}"),
            _change_cell(gap.metric, gap.value, gap.low, gap.high),
            _p_cell(gap.p),
            _p_cell(gap.independent.p),
            _p_cell(gap.paired.p if gap.paired else None),
        ]
        for gap in gaps
    ]
    notes = (f"{g.a} - {g.b}: {g.failed[0]:,} and {g.failed[1]:,} failed." for g in gaps if any(g.failed))
    yield ReportTable("Gaps between groups", header, rows, labels=2, notes=list(dict.fromkeys(notes)))


def _footnotes(entry: Entry, rows: Iterable[tuple[str, Sequence[Score]]]) -> list[str]:
    """What each named row's scores leave out. Rows that leave out the same share a line."""
    names = defaultdict(list)
    for name, scores in rows:
        if words := _left_out(entry, scores):
            names[words].append(name)
    return [f"{listed(alike)}: {words}." for words, alike in names.items()]


def _group_footnotes(entry: Entry, rows: Sequence[tuple[str, Sequence[Score]]]) -> list[str]:
    """Every worst case is given. Of many groups with only counts to give, the one hit hardest is named."""
    notes = _footnotes(entry, rows)
    if len(notes) <= _MOST_GROUP_FOOTNOTES:
        return notes
    kept, counted = [rows[0]], []
    for name, scores in rows[1:]:
        full = _in_full(entry, scores)
        if any(each.worst.charged for each in full):
            kept.append((name, scores))
        elif count := max(sum(each.omitted.values()) for each in full):
            counted.append((count / scores[0].counts.items, name, scores))
    notes = _footnotes(entry, kept)
    if counted:
        _, name, scores = max(counted, key=lambda group: group[0])
        others = "other " if len(kept) > 1 else ""
        size = format_count(scores[0].counts.items, "item")
        notes.append(f"Highest share of any {others}group, in {name} ({size}): {_left_out(entry, scores)}.")
    return notes


def _in_full(entry: Entry, scores: Sequence[Score]) -> list[FullScore]:
    return [entry.alone(score, entry.score_set_of(score), entry.where_of(score)) for score in scores]


def _left_out(entry: Entry, scores: Sequence[Score]) -> str:
    """What the first score leaves out, and whatever is different about the others."""
    first, *others = _in_full(entry, scores)
    said = [first.note]
    for other in others:
        if other.omitted != first.omitted:
            words = other.note
        else:
            words = "" if first.worst.charged else replace(other, omitted={}).note
        if words:
            name = other.score.rule if other.score.metric == first.score.metric else other.score.metric
            said.append(f"{name} {words}")
    return join_notes(*said)


def _score_header(score: Score, *, name_rule: bool) -> Cell:
    title = f"{score.metric}, {score.rule}" if name_rule else score.metric
    if score.judge:
        return Cell(f"{score.judge}: {title}", _INTERVAL, lines=(score.judge, title, _INTERVAL))
    return Cell(title, _INTERVAL)


def _beside_interval(title: str) -> Cell:
    return Cell(title, _INTERVAL, lines=(f"{title} {_INTERVAL}",))


def _stacked(*lines: str) -> Cell:
    return Cell(" ".join(lines), lines=lines)


def _score_cell(score: Score | None) -> Cell:
    if score is None:
        return Cell()
    bounds = format_interval(score.metric, score.low, score.high)
    return Cell(format_value(score.metric, score.value), bounds, score.value, score.low, score.high)


def _value_cell(metric: str, value: float | None) -> Cell:
    return Cell(format_value(metric, value), value=value)


def _change_cell(metric: str, value: float | None, low: float | None, high: float | None) -> Cell:
    return Cell(
        format_value(metric, value, signed=True), format_interval(metric, low, high), value, low, high
    )


def _p_cell(p: float | None) -> Cell:
    return Cell(format_p(p), value=p)


def _filled(cells: Sequence[Cell], header: Sequence[Cell]) -> list[Cell]:
    return [*cells, *(Cell() for _ in header[len(cells) :])]


def _as_total(row: Sequence[Cell]) -> list[Cell]:
    return [replace(cell, role="total") for cell in row]
