"""What a table's label column asks of a probe: a class, some tags or some numbers."""

import math
from collections.abc import Sequence

from earmark.benchmarks.audiocodecbench.data.corpus import ProbeTask, Target
from earmark.benchmarks.own_table.rows import raise_faults, text_in, tidy
from earmark.data.tables import Row, parse_list


def read_labels(rows: Sequence[Row], column: str) -> tuple[ProbeTask, Sequence[Target]]:
    """The task, and each row's target."""
    texts = [text_in(row, column) for row in rows]
    lists = [parse_list(row.cells.get(column)) for row in rows]
    if any(listed is not None for listed in lists) or any("|" in text for text in texts):
        cells = [
            text.split("|") if listed is None else listed for text, listed in zip(texts, lists, strict=True)
        ]
        return _from_lists(rows, column, [list(filter(None, map(tidy, cell))) for cell in cells])
    raise_faults(
        [
            f'{row.place}: "{column}" is empty; fill it in, or remove the row'
            for row, text in zip(rows, texts, strict=True)
            if not text
        ]
    )
    if _has_decimals(texts):
        return ProbeTask("regression", target_names=(column,)), _numbers(rows, [[text] for text in texts])
    return ProbeTask("classification", target_names=tuple(sorted(set(texts)))), texts


def _from_lists(
    rows: Sequence[Row], column: str, lists: Sequence[list[str]]
) -> tuple[ProbeTask, Sequence[Target]]:
    values = [value for listed in lists for value in listed]
    positions = tuple(f"{column}-{position}" for position in range(len(lists[0])))
    if _has_decimals(values):
        return ProbeTask("regression", target_names=positions), _numbers(rows, lists)
    if len(positions) > 1 and {*map(len, lists)} == {len(positions)} and {*map(_number, values)} <= {0, 1}:
        tags = [[name for name, on in zip(positions, flags, strict=True) if _number(on)] for flags in lists]
        return ProbeTask("tagging", target_names=positions, dropout=0), tags
    return ProbeTask("tagging", target_names=tuple(sorted(set(values))), dropout=0), lists


def _has_decimals(texts: Sequence[str]) -> bool:
    """Whole numbers are classes, even as 3.0. Among mostly decimals, an n/a is a fault and not a class."""
    numbers = [number for number in map(_number, texts) if number is not None]
    return 2 * len(numbers) > len(texts) and not all(number.is_integer() for number in numbers)


def _numbers(rows: Sequence[Row], lists: Sequence[list[str]]) -> list[list[float]]:
    width = len(lists[0])
    wanted = "a number" if width == 1 else f"{width} numbers"
    raise_faults(
        [
            f'{row.place}: the label should be {wanted}, like the others, not "{", ".join(texts)}"'
            for row, texts in zip(rows, lists, strict=True)
            if len(texts) != width or None in map(_number, texts)
        ]
    )
    return [list(map(float, texts)) for texts in lists]


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
