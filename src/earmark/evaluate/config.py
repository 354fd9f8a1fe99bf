"""`--config FILE`: a command's arguments in YAML, under the flags' names.

One file serves `run`, `audit` and `check`, and each takes the keys that it has a use for. A codec's file is
another kind.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from earmark.arguments import as_path
from earmark.benchmarks.own.yaml_file import read_columns
from earmark.benchmarks.registry import find_benchmark, suite_members
from earmark.data.encoding import check_encoding, using_encoding
from earmark.data.yaml_file import NO_VALUE, Value, read_yaml
from earmark.errors import InputError
from earmark.evaluate.entries import Arguments, check_own_option
from earmark.evaluate.keywords import AuditKeywords, CodecKeywords, Names, RunKeywords
from earmark.evaluate.options import PAPER
from earmark.models.system import SCHEMES, halves_of, label_of
from earmark.redaction import remember_options, without_secrets
from earmark.spec import Spec, parse_spec
from earmark.text import suggest

_MODEL_KEYS = {
    "benchmarks": None,
    "models": None,
    **RunKeywords.__annotations__,
    **AuditKeywords.__annotations__,
}
_CODEC_KEYS = {"codecs": None, "data": None, **CodecKeywords.__annotations__}
_OTHER_SPELLINGS = {"benchmark": "benchmarks", "model": "models", "codec": "codecs", "column": "columns"}
_FOLDER_SCHEMES = ("hf", "units", "lyra", "files", "ecapa")
_NAMED_OPTION = re.compile(r"(?:--)?([a-z_-]+)[: ]")


@dataclass
class Config(Arguments):
    """A file, read for one call. What the caller gives wins over it."""

    file: Path
    values: Mapping[str, Value]
    types: Mapping[str, object]
    wanted: Collection[str]
    """The keys that the call has a use for."""
    _origins: list[tuple[object, Value, Mapping[str, Value]]] = field(default_factory=list)
    """Each argument that was read, with its place and any options of its own."""

    def options(self) -> dict[str, Any]:
        stated = {name: value for name, value in self._read(self.values).items() if value is not None}
        return stated | dict(self.given)

    def listed(self, key: str, named: Sequence[Any], *, needed: bool = True) -> list[Any]:
        """A benchmark that the caller names keeps the options that the file gives it."""
        named = list(named)
        entries = _entries(self.values[key]) if key in self.values else []
        if needed and not entries and not named:
            raise InputError(
                f'{self.file} lists no {key}. Add "{key}:" with a line "- ..." for each, or name one.'
            )
        if key == "benchmarks":
            chosen = (self._benchmarks_named(name, entries) or [name] for name in named)
            return list(chain.from_iterable(chosen)) or [self._benchmark(each) for each in entries]
        if named:
            return named
        read = [_LISTS[key](each) for each in entries]
        self._origins += [(its, each, {}) for its, each in zip(read, entries, strict=True)]
        return read

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Give an `InputError` the key and the line of the value that caused it, if one of the file did."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self.file}, line ") or (value := self._cause_of(error)) is None:
                raise
            is_about_key = _option_in(error) == _keyword(value.key.rpartition(".")[2])
            raise value.error(
                re.sub(r"^--[a-z-]+:? ", "", str(error)) if is_about_key else str(error)
            ) from error

    def _cause_of(self, error: InputError) -> Value | None:
        found = ((value, own) for read, value, own in reversed(self._origins) if _holds(read, error.subject))
        cause, own = next(found, (None, {}))
        if (name := _option_in(error)) in self.given:
            return None
        if name in self.wanted and (stated := {**self.values, **own}.get(name or "")):
            return stated
        mentioned = map(_keyword, re.findall(r"--[a-z-]+", str(error)))
        return next((own[name] for name in mentioned if name in own and name not in self.given), cause)

    def _benchmarks_named(self, name: object, entries: Sequence[Value]) -> list[dict[str, Any]]:
        """The file's entries for it, or else for a suite that it is in."""
        if found := [self._benchmark(each) for each in entries if _names(each, name)]:
            return found
        suites = (
            each for each in entries if name in (suite_members(_name_and_options(each)[0].text()) or ())
        )
        return [self._benchmark(each) | {"benchmark": name} for each in suites]

    def _benchmark(self, value: Value) -> dict[str, Any]:
        name, own = _name_and_options(value)
        for key, option in own.items():
            with option.blamed():
                check_own_option(key)
        entry = {"benchmark": _benchmark(name), **self._read(own)}
        self._origins.append((entry, value, own))
        return entry

    def _read(self, values: Mapping[str, Value]) -> dict[str, Any]:
        read = {
            name: _option(name, value, self.types[name])
            for name, value in values.items()
            if name in self.wanted and name not in self.given
        }
        self._origins += [(its, values[name], {}) for name, its in read.items() if its is not None]
        return read


def read_config(file: object, given: Mapping[str, Any], keywords: type) -> Config:
    """`keywords` is the class in which the call's keywords are declared."""
    types = _CODEC_KEYS if keywords is CodecKeywords else _MODEL_KEYS
    path = as_path(file, "--config")
    values = _read_values(path, given.get("encoding"))
    for name, value in values.items():
        if name in types:
            continue
        if name in ("codecs", "models", "benchmarks"):
            raise value.error("a file is either for `earmark codec`, or for `run`, `audit` and `check`.")
        if name == "name":
            raise value.error("this looks like a benchmark's file. Name it without --config.")
        raise value.error(f"there is no such key. {suggest(name, [key.replace('_', '-') for key in types])}")
    return Config(given, path, values, types, keywords.__annotations__)


def read_allow_failed(file: Path, encoding: str | None) -> int | None:
    value = _read_values(as_path(file, "--config"), encoding).get("allow_failed")
    return None if value is None or value.is_empty else value.integer()


def _read_values(path: Path, encoding: str | None) -> dict[str, Value]:
    if encoding is not None:
        check_encoding(encoding)
    with using_encoding(encoding):
        return _by_keyword(read_yaml(path))


def _by_keyword(whole: Value) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for key, value in whole.mapping().items():
        name = _keyword(key)
        if found.setdefault(name, value) is not value:
            raise value.error(f"it is also on line {found[name].line}. Keep one.")
    return found


def _keyword(key: str) -> str:
    name = key.removeprefix("--").replace("-", "_")
    return _OTHER_SPELLINGS.get(name, name)


def _option_in(error: InputError) -> str | None:
    """A message about an option starts with its name."""
    return _keyword(named[1]) if (named := _NAMED_OPTION.match(str(error))) else None


def _holds(read: object, subject: object) -> bool:
    if isinstance(subject, str) and isinstance(read, list):
        return subject in read
    return read is subject or (isinstance(subject, str | list) and read == subject)


def _name_and_options(entry: Value) -> tuple[Value, dict[str, Value]]:
    own = _by_keyword(entry) if entry.is_mapping else {"benchmarks": entry}
    if (name := own.pop("benchmarks", None)) is None:
        raise entry.error('write "- benchmark: NAME", and its own options on the lines below it.')
    return name, own


def _names(entry: Value, named: object) -> bool:
    """By its path from here, or as the file writes it."""
    if not isinstance(named, str | os.PathLike):
        return False
    written, text = _name_and_options(entry)[0].text(), os.fspath(named)
    if os.path.lexists(text) and not _is_built_in(text):
        return Path(text).resolve() == (entry.file.parent / as_path(written, entry.key)).resolve()
    return text == written


def _is_built_in(name: str) -> bool:
    return bool(find_benchmark(name) or suite_members(name))


# Each value, as its keyword takes it


def _option(name: str, value: Value, annotation: object) -> object:
    if value.is_empty:
        if not value.node.value:  # the lines below it may lack their indent
            raise value.error(NO_VALUE)
        return None
    return _BY_NAME.get(name, _BY_TYPE.get(annotation, Value.text))(value)


def _entries(value: Value) -> list[Value]:
    entries = value.each()
    for entry in entries:
        if entry.is_empty:
            raise entry.error("an entry is empty. Fill it in, or remove it.")
    for before, entry in pairwise(entries):
        is_cut = value.node.flow_style and before.node.end_mark.index + 1 >= entry.node.start_mark.index
        if is_cut and re.match(r"\w+=|\d", str(entry.node.value)):
            raise entry.error("between brackets a comma ends an entry. Put one that holds commas in quotes.")
    return entries


def _text(value: Value) -> str:
    """A name, a path or a SPEC."""
    if not (text := value.text().strip()):
        raise value.error(NO_VALUE)
    written = value.source[value.node.start_mark.index : value.node.end_mark.index]
    if value.node.style is None and re.search(r"[^,+\s]\s*\n", written):
        raise value.error('YAML joins the next line to this one. Start each entry of a list with "- ".')
    if re.search(r"\$\{\w+\}|(?:^|[=@:])\$[A-Z_]+\b", text):
        raise value.error(
            "variables are not expanded here. A hosted model reads its key from the environment."
        )
    return text


def _path(value: Value) -> Path:
    return value.file.parent / as_path(_text(value), value.key)


def _existing(value: Value, path: Path | None = None) -> Path:
    if not os.path.exists(path := path or _path(value)):  # noqa: PTH110  # it never raises
        raise value.error(f"{path} does not exist. A relative path starts at this file's folder.")
    return path


def _system(value: Value) -> str | Path:
    text = value.prose()
    return _existing(value, value.file.parent / as_path(text[1:], "system")) if text.startswith("@") else text


def _placed(value: Value, text: str) -> str:
    """`text` from the file's folder, if it is a path. One that only exists here must not be found here."""
    there = value.file.parent.absolute() / as_path(text, value.key)
    return str(there) if text and (os.path.lexists(there) or os.path.lexists(text)) else text


def _data(value: Value, text: str) -> str:
    """A path or a hub data set, either with options."""
    if (whole := _placed(value, text)) != text:
        return whole
    head, *options = re.split(r",\s*(?=(?:config|split|data)=)", text)
    options = [f"data={_placed(value, each[5:])}" if each.startswith("data=") else each for each in options]
    return ",".join([head if head.startswith("hub:") else _placed(value, head), *options])


def _benchmark(value: Value) -> str:
    text = _text(value)
    if _is_built_in(text):
        return text
    return _spec(value, text) if text.startswith("python:") else _data(value, text)


def _corpus(value: Value) -> str:
    from earmark.benchmarks.audiocodecbench.registry import CORPUS_NAMES

    name, equals, copy = (text := _text(value)).partition("=")
    return f"{name}{equals}{_placed(value, copy)}" if name in CORPUS_NAMES else _data(value, text)


def _spec(value: Value, text: str) -> str:
    """With each path in it made whole. It is left as written if it has none."""
    with value.blamed():
        spec = parse_spec(text)
    remember_options(spec.options)
    target = spec.target
    if spec.scheme == "python" and ":" in target:
        file, _, name = target.rpartition(":")
        target = f"{_existing(value, value.file.parent.absolute() / as_path(file, value.key))}:{name}"
    elif spec.scheme in _FOLDER_SCHEMES or (spec.scheme not in SCHEMES and _may_be_path(target)):
        target = _placed(value, target)
    options = {option: _spec_option(value, option, its) for option, its in spec.options.items()}
    placed = Spec(spec.scheme, target, options)
    return text if placed == spec else _written(placed, options)


def _spec_option(value: Value, option: str, text: str) -> str:
    if option == "extra" and text.startswith("@"):
        return f"@{_placed(value, text[1:])}"
    return _placed(value, text) if option != "name" and _may_be_path(text) else text


def _may_be_path(text: str) -> bool:
    """Unlike `mode=test`, though a folder may be called that."""
    return re.search(r"/|\.\w*[a-z]\w*$", text) is not None


def _written(spec: Spec, options: Mapping[str, str]) -> str:
    head = str(spec) if spec.target else spec.scheme
    return ",".join([head, *(f"{option}={text}" for option, text in options.items())])


def _model(value: Value) -> str:
    """It keeps its name as written, so that its runs are the same wherever the command is given."""
    text = _text(value)
    halves = halves_of(text)
    *first, last = [_named(half, _spec(value, half), label_of) for half in halves]
    if first and last != halves[-1] and "name" not in (spec := parse_spec(halves[-1])).options:
        # The second half's name is the whole cascade's, and a scheme after its "+" would start a third.
        last = f"{_spec(value, halves[-1])},name={label_of(parse_spec(halves[0]))}+{spec.target}"
    return "+".join([*first, last])


def _codec(value: Value) -> str:
    text = _text(value)
    if re.search(r",\s*[a-z]\w*:", text) and re.search(
        rf"(^|,)\s*(python|{'|'.join(_FOLDER_SCHEMES)}):", text
    ):
        raise value.error("give each of these codecs a line of its own.")
    return _named(text, _spec(value, text), _codec_label)


def _named(written: str, placed: str, label: Callable[[Spec], str]) -> str:
    spec = parse_spec(written)
    return placed if placed == written or "name" in spec.options else f"{placed},name={label(spec)}"


def _codec_label(spec: Spec) -> str:
    """Two settings of one codec often share a table. A comma would end the name."""
    return _written(spec, without_secrets(spec.options)).replace(",", " ")


def _metrics(value: Value) -> list[str]:
    from earmark.scoring.own_metrics import split_metrics

    return [_spec(each, str(text)) for each in _entries(value) for text in split_metrics([_text(each)])]


def _several(read: Callable[[Value], object], value: Value) -> list[object]:
    return [read(each) for each in _entries(value)]


_BY_TYPE: Mapping[object, Callable[[Value], object]] = {
    int | None: Value.integer,
    float | None: Value.number,
    bool | None: Value.switch,
    Names | None: partial(_several, _text),
}
_BY_NAME: Mapping[str, Callable[[Value], object]] = {
    "out": _path,
    **dict.fromkeys(("data", "against"), _existing),
    **dict.fromkeys(
        ("prompt", "judge_prompt"), lambda value: PAPER if _text(value) == PAPER else _existing(value)
    ),
    "system": _system,
    "keywords": lambda value: value.texts() if value.is_list else _existing(value),
    "where": lambda value: {tag: values.texts() for tag, values in value.mapping().items()},
    "columns": read_columns,
    **dict.fromkeys(("judge", "align", "asr"), _model),
    "speaker_model": lambda value: _spec(value, _text(value)),
    "through": partial(_several, _codec),
    "metrics": _metrics,
}
_LISTS = {"models": _model, "codecs": _codec, "data": _corpus}
