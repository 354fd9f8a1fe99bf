"""From the files that the user named to each system's replies, set against their benchmark."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar, cast, get_args

from earmark.arguments import as_path
from earmark.benchmarks.base import Benchmark, Dataset, LoadOptions, SavedReplies
from earmark.benchmarks.registry import suite_members
from earmark.benchmarks.table.benchmark import TableLayout, table_benchmark
from earmark.benchmarks.table.items import are_unnamed, content_ids, without_extension
from earmark.benchmarks.table.saved import (
    References,
    TableOptions,
    holds_both,
    read_both,
    read_references,
    read_replies,
    read_saved,
)
from earmark.data.reader import Location, read_data
from earmark.data.tables import Origin, Table
from earmark.data.tables.lines import LineFormat, Lines, format_of_references
from earmark.digest import digest
from earmark.errors import InputError
from earmark.evaluate.options import RunOptions
from earmark.evaluate.resolve import (
    BenchmarkSource,
    ResolvedBenchmark,
    find_data,
    find_named,
    resolve,
    with_options,
)
from earmark.store.folder import MANIFEST, read_items, read_manifest
from earmark.store.manifest import UNNAMED_PREFIX, SystemEntry
from earmark.types import Item

# File names that say nothing without their folder's name.
_GENERIC_NAME = re.compile(r"(?i)(output|prediction|replie|response|result)s*")
_GENERIC_TRANSCRIPTS = re.compile(r"(?i)(text|hyp|hypothes[ei]|transcript|transcription|manifest|pred|out)s?")
_LEADERBOARD_NAME = re.compile(r"MODEL_(.+)_DATASET_.+")
_FORMAT_NAMES = {"kaldi": "Kaldi text", "trn": "sclite trn", "lines": "plain lines with no ids"}

# How much of the larger file two must share. A text alone, such as "yes", says less than a text with its id.
_LEAST_SHARE_WITH_IDS, _LEAST_SHARE_OF_TEXTS = 0.5, 0.8

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Reading:
    """What the user said of the files."""

    reply_key: str | None = None
    names: Sequence[str] = field(default_factory=list)
    language: str | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        stated = [("--name", name) for name in self.names]
        if self.language is not None:
            stated.append(("--language", self.language))
        for flag, text in stated:
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"{flag} must be some text, not {text!r}.")
        if self.format not in (None, *get_args(LineFormat)):
            raise InputError(f'--format must be kaldi, trn or lines, not "{self.format}".')


@dataclass(frozen=True, slots=True)
class SavedRun:
    """One system's replies."""

    resolved: ResolvedBenchmark
    saved: SavedReplies
    system: SystemEntry
    is_named_by_references: bool = False
    """Whether the benchmark has no name of its own. A file called `text`, or after a system, gives none."""


def read_saved_runs(
    sources: Sequence[BenchmarkSource], reading: Reading, options: RunOptions, *, as_references: bool
) -> list[SavedRun]:
    """`as_references` says that the first of several is not a system, whatever columns it has."""
    for source in sources:
        if isinstance(source, str | Path) and Path(source, MANIFEST).is_file():
            raise InputError(f"{source} is a run, which is scored alone. For several, use `earmark compare`.")
    places = [_place_of_replies(file) for file in sources[1:]]
    how = TableOptions(reading.reply_key, options.columns, options.answers, reading.language)
    if places and isinstance(sources[0], str) and suite_members(sources[0]):
        return _against_suite(sources[0], places, reading, how, options)
    first = find_named(sources[0], options) or find_data(sources[0])
    if isinstance(first, ResolvedBenchmark):
        if not places:
            raise InputError(f"{first.benchmark.name} is a benchmark. Give a file of replies after it.")
        return _named([_against_benchmark(first, place, reading, how) for place in places], reading.names)
    data = None if options.data is None else as_path(options.data, "--data")
    own = read_saved(first, how, data) if isinstance(first, Location) else read_data(first, data)
    files = [read_saved(place, how) for place in places]
    may_be_system = not as_references and _location(own) not in map(_location, files)
    if not files or (may_be_system and all(holds_both(file, how) for file in (own, *files))):
        return _named([_alone(file, how, options) for file in (own, *files)], reading.names)
    return _named(_against_references(own, files, reading, how, options), reading.names)


def _place_of_replies(file: BenchmarkSource) -> Location:
    path = as_path(file, "The file of replies")
    return Location.parse(file if isinstance(file, str) else path)


def _origin(file: Table | Lines) -> Origin | None:
    """None for rows in memory."""
    if isinstance(file, Table):
        return file.origin
    return Origin(file.path.stem, str(file.path.resolve()), file.path.resolve())


def _location(file: Table | Lines) -> str | None:
    return origin.location if (origin := _origin(file)) else None


def _resolved(
    file: Table | Lines, layout: TableLayout, dataset: Dataset, options: RunOptions
) -> ResolvedBenchmark:
    origin = _origin(file)
    benchmark = table_benchmark(origin.name if origin else "rows", layout, dataset)
    resolved = with_options(benchmark, options, origin.local if origin else None, layout)
    return replace(resolved, origin=_location(file))


def _against_suite(
    suite: str, places: Sequence[Location], reading: Reading, how: TableOptions, options: RunOptions
) -> list[SavedRun]:
    """Each file goes to the members that it says it is of. One name serves all of a system's files."""
    members = resolve(suite, options)
    by_file = []
    for place in places:
        own = [member for member in members if _is_of(member.benchmark, place)]
        if not own:
            names = ", ".join(member.benchmark.name for member in members)
            raise InputError(
                f"{suite} stands for several benchmarks, and {place.path or place.repo} does not say that it "
                f"is of any of them. Name one: {names}."
            )
        by_file.append([_against_benchmark(member, place, reading, how) for member in own])
    benchmarks = [run.resolved.benchmark.name for runs in by_file for run in runs]
    is_one_system = len(reading.names) == 1 and len(set(benchmarks)) == len(benchmarks)
    named = _named([runs[0] for runs in by_file], [*reading.names] * (len(places) if is_one_system else 1))
    return [
        replace(run, system=replace(run.system, name=first.system.name))
        for first, runs in zip(named, by_file, strict=True)
        for run in runs
    ]


def _is_of(benchmark: Benchmark, place: Location) -> bool:
    recognises = benchmark.file_format and benchmark.file_format.recognises
    return bool(recognises and place.path and recognises(place.path))


def _against_benchmark(
    resolved: ResolvedBenchmark, place: Location, reading: Reading, how: TableOptions
) -> SavedRun:
    benchmark = resolved.benchmark
    if reading.language:
        raise InputError(f"--language is for your own files, and {benchmark.name} is a benchmark.")
    if benchmark.file_format is None:
        return _against_data(resolved, place, reading, how)
    if place.path is None or place.config or place.split:
        raise InputError(f"{benchmark.name} reads its replies from one local file, in its own format.")
    saved = benchmark.file_format.read(place.path, reading.reply_key)
    if saved is None:
        return _against_data(resolved, place, reading, how)
    if benchmark.file_format.omits_tags and resolved.local is not None:
        saved = _with_tags(saved, benchmark.load(LoadOptions(resolved.local)).items)
    describe = _describe_transcripts if benchmark.transcription else _describe_file
    return SavedRun(resolved, saved, describe(place.path, str(place.path.resolve()), saved))


def _against_data(
    resolved: ResolvedBenchmark, place: Location, reading: Reading, how: TableOptions
) -> SavedRun:
    file, dataset = read_saved(place, how), resolved.benchmark.load(LoadOptions(resolved.local))
    saved = read_replies(_as_replies(file, reading.format, dataset.items), dataset, None, how)
    return SavedRun(resolved, saved, _describe_file(file.path, _location(file), saved))


def _with_tags(saved: SavedReplies, known: Sequence[Item]) -> SavedReplies:
    tags = {item.id: item.tags for item in known}
    items = [replace(item, tags={**tags.get(item.id, {}), **item.tags}) for item in saved.dataset.items]
    return replace(saved, dataset=replace(saved.dataset, items=items))


def _alone(file: Table | Lines, how: TableOptions, options: RunOptions) -> SavedRun:
    layout, saved = read_both(file, how)
    system = _describe_transcripts(file.path, _location(file), saved)
    if system.file is None:
        system = replace(system, name="rows", spec="rows", fingerprint=_fingerprint(saved))
    resolved = _resolved(file, layout, saved.dataset, options)
    return SavedRun(resolved, saved, system, is_named_by_references=True)


def _against_references(
    own: Table | Lines,
    files: Sequence[Table | Lines],
    reading: Reading,
    how: TableOptions,
    options: RunOptions,
) -> list[SavedRun]:
    references = _read_references(own, files, reading.format, how)
    resolved, runs = _resolved(own, references.layout, references.dataset, options), []
    for file in files:
        table = _as_replies(file, reading.format, references.dataset.items)
        saved = read_replies(table, references.dataset, references, how)
        # A table of ids against a table of media is known by its replies alone, as stored runs have it.
        is_table_of_ids = references.has_media and isinstance(file, Table) and file.find("id")
        describe = _describe_file if is_table_of_ids else _describe_transcripts
        system = describe(file.path, _location(file), saved)
        runs.append(SavedRun(resolved, saved, system, is_named_by_references=not references.has_media))
    return runs


def _read_references(
    own: Table | Lines, files: Sequence[Table | Lines], stated: str | None, how: TableOptions
) -> References:
    if isinstance(own, Table):
        notes = [f"{own.path.name} gave only the references; to score its replies too, name it alone."]
        is_other = _location(own) not in map(_location, files)
        return read_references(own, how, notes if is_other and holds_both(own, how) else [])
    if not own.lines:
        raise InputError(f"{own.path.name} is empty")
    form = cast("LineFormat", stated) or format_of_references(own, files[0])
    note = f"The references are {own.path.name}, as {_FORMAT_NAMES[form]}."
    return read_references(own.as_table(form, "text"), how, [note])


def _as_replies(file: Table | Lines, stated: str | None, items: Sequence[Item]) -> Table:
    """The references decide whether lines have ids, and an id that they lack is refused later."""
    if isinstance(file, Table):
        return file
    if stated:
        return file.as_table(cast("LineFormat", stated), "reply")
    if file.is_trn and not file.is_kaldi:
        return file.as_table("trn", "reply")
    has_ids = file.has_sure_ids or file.counted_stems or not are_unnamed(items)
    return file.as_table("kaldi" if has_ids else "lines", "reply")


def _describe_file(path: Path, location: str | None, saved: SavedReplies) -> SystemEntry:
    folder, stem = path.resolve().parent.name, _unzipped(path).stem
    return SystemEntry(
        name=folder if _GENERIC_NAME.fullmatch(stem) and folder else stem,
        spec=f"file:{path}",
        file=location,
        reply_key=saved.reply_key,
        fingerprint=_fingerprint(saved),
    )


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".gz" else path


def _fingerprint(saved: SavedReplies) -> str:
    items = [(item.id, item.fingerprint) for item in saved.dataset.items]
    return digest(dict(saved.replies), dict(saved.verdicts), items)


def _describe_transcripts(path: Path, location: str | None, saved: SavedReplies) -> SystemEntry:
    """Two vendors may well send files of one name, with the same words in them."""
    system, path = _describe_file(path, location, saved), _unzipped(path)
    if found := _LEADERBOARD_NAME.fullmatch(path.stem):
        system.name = found[1]
    elif _GENERIC_TRANSCRIPTS.fullmatch(path.stem):
        system.name = _name_for_generic(path)
    system.fingerprint = digest(system.fingerprint, ascii(system.file))
    return system


def _name_for_generic(path: Path) -> str:
    if path.suffix.lower() not in ("", ".txt", ".trn", ".csv", ".tsv", ".json", ".jsonl"):
        return path.name  # as in `hyp.whisper`
    folder = path.resolve().parent
    return path.stem if folder == Path.cwd().resolve() else folder.name


def _named(runs: Sequence[SavedRun], names: Sequence[str]) -> list[SavedRun]:
    systems = [each.system for each in runs]
    files = [system.spec.removeprefix("file:") for system in systems]
    if names and len(names) != len(runs):
        raise InputError(
            f"--name is given {len(names)} times, for {len(runs)} files of replies ({', '.join(files)}). "
            "Give one for each, in that order."
        )
    if len({system.file for system in systems}) < len(systems):
        raise InputError(f"A file of replies is named twice among {', '.join(files)}. Name each once.")
    stated = (each.saved.system or name for each, name in zip(runs, _apart(systems), strict=True))
    chosen = [name.strip() for name in names] or list(stated)
    return [
        replace(each, system=replace(each.system, name=name)) for each, name in zip(runs, chosen, strict=True)
    ]


def _apart(systems: Sequence[SystemEntry]) -> list[str]:
    """Namesakes take their folder's name, or else their extension. One system's sets keep its name."""
    names = [system.name for system in systems]
    for longer in (lambda path: f"{path.parent.name}-{path.stem}", lambda path: path.name):
        for name, uses in Counter(names).items():
            paths = {at: Path(systems[at].file or "") for at, other in enumerate(names) if other == name}
            is_one_system = any(_LEADERBOARD_NAME.fullmatch(path.stem) for path in paths.values())
            if uses > 1 and not is_one_system and len(set(map(longer, paths.values()))) == uses:
                names = [longer(paths[at]) if at in paths else other for at, other in enumerate(names)]
    return names


# References that have no name but their content: all systems' files must meet in one benchmark.


def beside_same_references(run: SavedRun, out: Path) -> SavedRun:
    """Join a benchmark under `out` that has these references, and take its ids; or else start one.

    Scripts drop the rows that they fail on, so a file that lacks a few must still meet its rivals.
    """
    saved, items = run.saved, run.saved.dataset.items
    keyed = _by_key(items, by_text=False)
    name = UNNAMED_PREFIX + digest(sorted((key, item.fingerprint) for key, item in keyed.items()))[:8]
    folders = sorted(out.glob(f"{UNNAMED_PREFIX}*"), key=lambda folder: (folder.name != name, folder.name))
    for folder, earlier in _fullest_runs(folders, len(items)):
        if (ids := _their_ids(items, earlier)) is not None:
            name, saved = folder.name, _renamed(saved, ids)
            break
    benchmark = replace(run.resolved.benchmark, name=name)
    return replace(run, resolved=replace(run.resolved, benchmark=benchmark), saved=saved)


def _fullest_runs(benchmarks: Sequence[Path], size: int) -> Iterator[tuple[Path, Sequence[Item]]]:
    for benchmark in benchmarks:
        sizes = {}
        for manifest in sorted(benchmark.glob(f"*/{MANIFEST}")):
            with suppress(InputError, OSError):
                stored = read_manifest(manifest.parent)
                is_whole = not any(stored.settings.limits) and not stored.settings.where
                if _LEAST_SHARE_WITH_IDS <= stored.data.available / size <= 1 / _LEAST_SHARE_WITH_IDS:
                    sizes[manifest.parent] = is_whole, stored.data.available
        if sizes:
            with suppress(InputError, OSError):
                yield benchmark, read_items(max(sizes, key=sizes.__getitem__))


def _by_key(items: Sequence[Item], *, by_text: bool) -> dict[str, Item]:
    keys = content_ids(items) if by_text else [without_extension(item.id) for item in items]
    keyed = dict(zip(keys, items, strict=True))
    return keyed if len(keyed) == len(items) else {item.id: item for item in items}


def _their_ids(items: Sequence[Item], earlier: Sequence[Item]) -> dict[str, str] | None:
    """By our id, that of the same item. None if these are other references."""
    by_text = are_unnamed(items) or are_unnamed(earlier)
    ours, theirs = _by_key(items, by_text=by_text), _by_key(earlier, by_text=by_text)
    shared = ours.keys() & theirs.keys()
    if any(ours[key].fingerprint != theirs[key].fingerprint for key in shared):
        return None
    fewest, most = sorted((len(ours), len(theirs)))
    if by_text:
        is_same = len(shared) == fewest and fewest >= _LEAST_SHARE_OF_TEXTS * most
    else:
        is_same = len(shared) > _LEAST_SHARE_WITH_IDS * most
    if not is_same:
        return None
    if by_text and are_unnamed(earlier):  # also for rows that only we hold, so that the run stays unnamed
        return {item.id: key for key, item in ours.items()}
    return {ours[key].id: theirs[key].id for key in shared}


def _renamed(saved: SavedReplies, ids: Mapping[str, str]) -> SavedReplies:
    if all(ours == theirs for ours, theirs in ids.items()):
        return saved

    def keyed(values: Mapping[str, T]) -> dict[str, T]:
        return {ids.get(item_id, item_id): value for item_id, value in values.items()}

    items = [replace(item, id=ids.get(item.id, item.id)) for item in saved.dataset.items]
    note = "The items have the ids that an earlier file with the same references gave them."
    return replace(
        saved,
        dataset=replace(saved.dataset, items=items, notes=[*saved.dataset.notes, note]),
        replies=keyed(saved.replies),
        states=keyed(saved.states),
        timings=keyed(saved.timings),
    )
