"""From what the user named (a benchmark, a suite, a table) to the items that a run takes."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from earmark.arguments import PathLike, as_path
from earmark.benchmarks.base import Benchmark, Dataset, LoadOptions, ManualStepError
from earmark.benchmarks.own.declared import Declared
from earmark.benchmarks.own.find import find_declared, list_published
from earmark.benchmarks.registry import all_benchmarks, all_suites, find_benchmark, suite_members
from earmark.benchmarks.selection import check_where, keep_where, sample, tag_values
from earmark.benchmarks.table.benchmark import TableLayout, open_table
from earmark.benchmarks.table.rows import Refused
from earmark.data.reader import Location, Rows, read_data
from earmark.errors import InputError, StoppedError
from earmark.evaluate.options import CommonOptions, RunOptions
from earmark.heap import trim_heap
from earmark.redaction import public_url
from earmark.types import Item

BenchmarkSource = PathLike | Rows | Benchmark
"""A benchmark or a suite by its name or file, a table or a data set (see `Location`), or either in memory."""


@dataclass(frozen=True, kw_only=True)
class ResolvedBenchmark:
    """A benchmark, with where its data is and what of it the user wants."""

    benchmark: Benchmark
    local: Path | None = None
    """The user's table, or their copy of a named benchmark's data."""
    origin: str | None = None
    """Where the data came from, if `local` does not say all: a hub data set, or a folder with its split."""
    table: TableLayout | None = None
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    gap_tags: Sequence[str] = ()
    third_party_downloads: bool = False
    in_suite: bool = False
    absent: str | None = None
    """Why it cannot run, if the suite's local copy lacks it. It is then not downloaded."""
    refused: Refused | None = None
    """The rows that were left out, if it was read past its bad ones."""

    @property
    def location(self) -> str | None:
        """What tells this data from other data in a run's settings."""
        return self.origin or (None if self.local is None else str(self.local))

    def load(self, *, may_lack_media: bool = False) -> Dataset:
        if self.absent:
            raise ManualStepError(self.absent)
        if self.benchmark.known_tags is not None:
            check_where(self.where, self.benchmark.known_tags, self.benchmark.name)
        wanted = LoadOptions(self.local, self.where, self.third_party_downloads, may_lack_media)
        dataset = self.benchmark.load(wanted)
        if self.origin and self.local is None and not self.third_party_downloads:
            _refuse_links(self.origin, dataset.items)
        return dataset


def _refuse_links(origin: str, items: Sequence[Item]) -> None:
    """Someone else's data set must not choose which hosts this machine calls."""
    clips = (clip for item in items for whole in item.clips for clip in (whole, whole.sound) if clip)
    if url := next((clip.url for clip in clips if clip.url), None):
        raise InputError(
            f"{origin} links to media on other hosts, such as {public_url(url)}. "
            "To fetch them, add --third-party-downloads."
        )


def resolve(
    source: BenchmarkSource, options: RunOptions, *, past_bad_rows: bool = False
) -> list[ResolvedBenchmark]:
    """A suite's members, or else one benchmark. Only a built-in one's data is not read now."""
    if isinstance(source, str) and (names := suite_members(source)) is not None:
        return _resolve_suite(source, names, options)
    if (named := _find_built_in(source, options)) is not None:
        return [_in_subfolder(named) or named]
    if declared := find_declared(source):
        return [_resolve_declared(each, options, Refused() if past_bad_rows else None) for each in declared]
    return [_resolve_table(find_data(source), options, Refused() if past_bad_rows else None)]


def is_suite(source: BenchmarkSource) -> bool:
    return isinstance(source, str) and bool(suite_members(source) or find_declared(source)[1:])


def select_items(resolved: ResolvedBenchmark, dataset: Dataset, options: CommonOptions) -> Sequence[Item]:
    """Apply `--where` and the limits."""
    benchmark, (limit, limit_per_task) = resolved.benchmark, options.limits
    _check_ids(dataset.items, str(resolved.local or benchmark.name))
    if limit_per_task is not None and benchmark.task_tag is None:
        raise InputError(
            f"--limit-per-task: {benchmark.name} has no task tag. Add a task column, or use --limit."
        )
    items = keep_where(dataset.items, resolved.where)
    items = sample(items, benchmark.task_tag, limit, limit_per_task, options.seed)
    for tag in resolved.gap_tags:
        tag_values(items, tag, "--gap")
    return items


def _check_ids(items: Sequence[Item], origin: str) -> None:
    if not items:
        raise InputError(f"{origin} holds no items.")
    seen: set[str] = set()
    for item in items:
        if item.id in seen:
            raise InputError(f'{origin}: two items have the id "{item.id}". Give each its own.')
        seen.add(item.id)


def find_named(source: BenchmarkSource, options: RunOptions) -> ResolvedBenchmark | None:
    """One benchmark, built in or the user's own. None for a table."""
    declared = find_declared(source)
    if len(declared) > 1:
        raise _several(source, [each.benchmark.name for each in declared])
    return _resolve_declared(declared[0], options) if declared else _find_built_in(source, options)


def _find_built_in(source: BenchmarkSource, options: RunOptions) -> ResolvedBenchmark | None:
    benchmark = find_benchmark(source) if isinstance(source, str) else None
    return None if benchmark is None else _with_local_copy(benchmark, options)


def _with_local_copy(benchmark: Benchmark, options: RunOptions) -> ResolvedBenchmark:
    if options.columns or options.answers:
        flag = "--column" if options.columns else "--answers"
        raise InputError(f"{flag} is for your own tables, and {benchmark.name} is a named benchmark.")
    return with_options(benchmark, options, None if options.data is None else Path(options.data).resolve())


def _resolve_declared(
    declared: Declared, options: RunOptions, refused: Refused | None = None
) -> ResolvedBenchmark:
    from earmark.benchmarks.own.opening import open_declared

    named = replace(_with_local_copy(declared.benchmark, options), in_suite=declared.in_suite)
    named = _in_subfolder(named) or named
    try:
        opened = open_declared(declared, LoadOptions(named.local, {}, options.third_party_downloads), refused)
    except StoppedError as error:
        if not declared.in_suite:
            raise
        return replace(named, absent=str(error))
    named = replace(named, benchmark=opened.benchmark, table=opened.layout, refused=refused)
    origin = opened.origin
    return named if origin is None else replace(named, local=origin.local, origin=origin.location)


def with_options(
    benchmark: Benchmark, options: RunOptions, local: Path | None, table: TableLayout | None = None
) -> ResolvedBenchmark:
    return ResolvedBenchmark(
        benchmark=benchmark,
        local=local,
        table=table,
        where=options.filters,
        gap_tags=options.gap_tags,
        third_party_downloads=options.third_party_downloads,
    )


def find_data(source: BenchmarkSource) -> Location | Rows:
    """What is not a benchmark's name must be data."""
    if not isinstance(source, str | os.PathLike | Sequence) or isinstance(source, bytes):
        raise InputError(f"A benchmark is a name, a path or a list of rows, not {type(source).__name__}.")
    if not isinstance(source, str | os.PathLike):
        return source
    place = Location.parse(source)
    if not source or not place.exists:
        raise _unknown(source)
    return place


def _resolve_table(named: Location | Rows, options: RunOptions, refused: Refused | None) -> ResolvedBenchmark:
    """Its columns decide its prompt and its rules, so there is no benchmark until it has been read."""
    table = read_data(named, None if options.data is None else as_path(options.data, "--data"))
    trim_heap()  # parsing 250,000 rows leaves 50 MB of gaps
    benchmark, layout = open_table(table, options.columns, options.answers, refused, needs_media=True)
    resolved = with_options(benchmark, options, table.origin.local if table.origin else None, layout)
    return replace(resolved, origin=table.origin.location if table.origin else None, refused=refused)


def _meant(text: str, known: Sequence[str]) -> list[str]:
    """A benchmark's file without its extension, or a hub data set as other tools name it."""
    if files := [text + suffix for suffix in (".yaml", ".yml") if os.path.lexists(text + suffix)]:
        return files
    on_hub = re.fullmatch(r"(hf:)?(\w[\w-]*)/([\w.-]+)/?", text)
    if not on_hub:
        return []
    prefix, owner, name = on_hub.groups()
    may_be_local = os.path.lexists(owner) or "." in name or get_close_matches(text, known, cutoff=0.8)
    is_member = any(each.partition("/")[0] == owner for each in known)
    return [f"hub:{owner}/{name}"] if prefix or not (may_be_local or is_member) else []


def _unknown(source: PathLike) -> InputError:
    from earmark.benchmarks.audiocodecbench.registry import CORPUS_NAMES

    if (corpus := str(source).lower()) in CORPUS_NAMES:
        return InputError(f"{corpus} is a test of codecs. Run: earmark codec CODEC --data {corpus}")
    if members := all_suites().get(str(source)):
        return _several(source, members)
    known = [*(each.name for each in all_benchmarks()), *all_suites(), *list_published()]
    # A locale such as fleurs/en_us is nearer in its letters to fleurs/es than to fleurs/en.
    close = [name for name in known if name == str(source).partition("_")[0]]
    close = close or get_close_matches(str(source), known, n=1)
    close = _meant(str(source), known) or close
    hint = f"Did you mean {close[0]}?" if close else "`earmark list` shows the benchmarks."
    return InputError(f'"{source}" is neither a benchmark nor a file. {hint}')


def _several(suite: object, members: Sequence[str]) -> InputError:
    return InputError(f"{suite} stands for several benchmarks. Name one: {', '.join(members)}.")


def _resolve_suite(suite: str, names: Sequence[str], options: RunOptions) -> list[ResolvedBenchmark]:
    named = [replace(member, in_suite=True) for name in names if (member := _find_built_in(name, options))]
    _check_suite_tags(suite, [member.benchmark for member in named], options)
    wanted = filter(None, map(_with_own_tags, named))
    members = [_with_own_data(member, alone=len(names) == 1) for member in wanted]
    if not members:
        raise InputError(f"--where: no benchmark of {suite} has all of those tags.")
    if all(member.absent for member in members):
        expected = ", ".join(str(member.benchmark.subfolder) for member in members)
        raise InputError(f"--data: {options.data} has none of the subfolders of {suite}: {expected}.")
    return members


def _check_suite_tags(suite: str, benchmarks: Sequence[Benchmark], options: RunOptions) -> None:
    known: dict[str, list[str]] = {}
    for benchmark in benchmarks:
        if benchmark.known_tags is None:
            return
        for tag, values in benchmark.known_tags.items():
            known.setdefault(tag, []).extend(values)
    check_where(options.filters, known, suite)
    if unknown := [tag for tag in options.gap_tags if tag not in known]:
        raise InputError(f'--gap: {suite} has no tag "{unknown[0]}". Its tags are: {", ".join(known)}.')


def _with_own_tags(member: ResolvedBenchmark) -> ResolvedBenchmark | None:
    """Each member gets the tag values that it has, and one that has none of a tag's is left out."""
    if (known := member.benchmark.known_tags) is None:
        return member
    where = {
        tag: [value for value in values if value in known.get(tag, ())]
        for tag, values in member.where.items()
    }
    if not all(where.values()):
        return None
    return replace(member, where=where, gap_tags=[tag for tag in member.gap_tags if tag in known])


def _with_own_data(member: ResolvedBenchmark, *, alone: bool) -> ResolvedBenchmark:
    if own := _in_subfolder(member):
        return own
    benchmark = member.benchmark
    if member.local is None or benchmark.subfolder is None or alone:
        return member
    hint = benchmark.manual_step or "Leave out --data to download it."
    return replace(member, absent=f"--data has no subfolder {benchmark.subfolder}. {hint}")


def _in_subfolder(resolved: ResolvedBenchmark) -> ResolvedBenchmark | None:
    subfolder = resolved.benchmark.subfolder
    if resolved.local is None or subfolder is None or not (resolved.local / subfolder).is_dir():
        return None
    return replace(resolved, local=resolved.local / subfolder)
