"""A benchmark in a YAML file. Its keys are the keywords of `Benchmark`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from earmark.arguments import as_path
from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.own.declared import Declared
from earmark.benchmarks.prompts import as_prompt, read_prompt
from earmark.data.yaml_file import NO_VALUE, Value, read_yaml
from earmark.errors import InputError
from earmark.types import Decoding


def _names(value: Value) -> list[str]:
    """`a, b` is a list too, though it lacks its brackets."""
    return value.texts() if value.is_list else [name.strip() for name in value.text().split(",")]


def _prompt(value: Value) -> str:
    """The text, or that of `@FILE`."""
    text = value.prose()
    with value.blamed():
        if not text.startswith("@") or "\n" in text:
            return as_prompt(text)
        if not (read := read_prompt(value.file.parent / as_path(text[1:], value.key))):
            raise InputError(f"{text[1:]} is empty.")
    return read


def read_columns(value: Value) -> dict[str, str]:
    return {role: ",".join(column.texts()) for role, column in value.mapping().items()}


def _decoding(value: Value) -> Decoding:
    readers: Mapping[str, Callable[[Value], Any]] = {
        "max_tokens": lambda tokens: tokens.integer(least=1),
        "temperature": Value.number,
        "reasoning": Value.text,
    }
    settings: dict[str, Any] = {
        key: None if each.is_empty else readers[key](each) for key, each in value.mapping(readers).items()
    }
    return Decoding(**settings)


_READERS: Mapping[str, Callable[[Value], Any]] = {
    **dict.fromkeys(("name", "data", "summary", "answers", "kind"), Value.text),
    "columns": read_columns,
    **dict.fromkeys(("prompt", "system", "judge_prompt"), _prompt),
    "decoding": _decoding,
    "metrics": Value.texts,
    **dict.fromkeys(("official", "official_caveat", "verdict", "task_tag"), Value.text),
    **dict.fromkeys(("group_by", "average_over", "gap_tags"), _names),
}


def read_benchmark(path: Path) -> Declared:
    values = read_yaml(path).mapping(_READERS, required=("name", "data"))
    for value in values.values():
        if value.is_empty:  # as it is where the lines below it lack their indent, or the text starts with #
            raise value.error(NO_VALUE)
    benchmark = Benchmark(**{key: _READERS[key](value) for key, value in values.items()})
    columns = values["columns"].mapping().values() if "columns" in values else ()
    places = {value.key: f"{path}, line {value.line}" for value in (*values.values(), *columns)}
    return Declared(benchmark, path.absolute(), places)
