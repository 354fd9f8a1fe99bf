"""From a row of an index, a mirror or a result file to an item, as yet without its audio."""

from collections.abc import Mapping
from dataclasses import replace

from earmark.benchmarks.air_bench.tasks import CHAT_TAGS, FOUNDATION_TAGS
from earmark.data.tables import Row, Table, cell_text
from earmark.errors import InputError
from earmark.types import Item

CHOICE_KEYS = ("choice_a", "choice_b", "choice_c", "choice_d")

_SHARED_KEYS = ("question", "answer_gt", "task_name", "dataset_name")
FOUNDATION_KEYS = (*_SHARED_KEYS, "choice_a", "choice_b")
CHAT_KEYS = (*_SHARED_KEYS, "meta_info")
_ALIASES = {**dict.fromkeys(("uniq_id", "path", *CHAT_KEYS, *CHOICE_KEYS), ()), "answer_gt": ("answer",)}


def in_upstream_layout(table: Table, needed: tuple[str, ...]) -> Table:
    """The table under upstream's keys. A row that names no task is no item, as in upstream's scorer."""
    table = table.renamed(_ALIASES)
    table.require(*needed)
    return replace(table, rows=[row for row in table.rows if row.text("task_name")])


def foundation_item(row: Row) -> Item:
    choices = [row.text(key) for key in CHOICE_KEYS]
    while choices and not choices[-1]:
        choices.pop()
    if len(choices) < 2:
        raise InputError(f"{row.place}: a question needs at least choice_a and choice_b.")
    item = _item(row, FOUNDATION_TAGS, tuple(choices), {})
    (gold,), by_letter = item.references, dict(zip("ABCD", choices, strict=False))
    # A mirror may give the answer's letter for its text.
    return item if gold in choices else replace(item, references=(by_letter.get(gold, gold),))


def chat_item(row: Row) -> Item:
    return _item(row, CHAT_TAGS, (), {"meta_info": cell_text(row.cells.get("meta_info"))})


def _item(
    row: Row, tags_of: Mapping[str, Mapping[str, str]], choices: tuple[str, ...], source: Mapping[str, str]
) -> Item:
    task, dataset, path = row.text("task_name"), row.text("dataset_name"), row.text("path")
    if task not in tags_of:
        raise InputError(f'{row.place}: "{task}" is not a task of this track: {", ".join(tags_of)}.')
    return Item(
        row.text("uniq_id"),
        (row.text("question"),),
        choices,
        (row.text("answer_gt"),),
        tags={**tags_of[task], "task": task, "dataset": dataset, "subset": f"{task}_{dataset}"},
        # A recording that several tasks ask about is copied into each one's folder.
        cluster=f"{dataset}/{path}" if path else None,
        source={"path": path, **source},
    )
