"""From what the user named to the runs that are compared."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from earmark.benchmarks.catalog import suite_members
from earmark.benchmarks.selection import keep_where
from earmark.errors import InputError
from earmark.report.comparison.flags import Flag
from earmark.report.entries import Where, describe_where, matches
from earmark.runs.campaign import Skipped
from earmark.runs.options import PathLike
from earmark.runs.result import Run
from earmark.runs.store import MANIFEST, find_runs, read_run

RunSource = Run | Skipped | PathLike


def gather(
    sources: Iterable[RunSource], benchmark: str | None, where: Where, *, keep_unscored: bool = False
) -> tuple[list[Run], list[Flag]]:
    """The runs, cut down to the wanted items, with a flag for each that had to be left out."""
    runs, flags = [], []
    for source, named in _expand(sources):
        try:
            run = source if isinstance(source, Run) else Run(read_run(source))
            if benchmark is None or run.benchmark in (suite_members(benchmark) or [benchmark]):
                if not run.scores and not keep_unscored:
                    raise InputError(
                        f"{run.folder} has no scores to compare. `earmark score` on it says why."
                    )
                runs.append(run)
        except InputError as error:
            if named:
                raise
            flags.append(Flag(None, "left_out", f"A run is left out: {error}"))
    if flags and not runs:
        raise InputError(flags[0].message)
    kept = [_narrowed(run, where) for run in runs]
    if runs and not any(kept):
        keep_where(runs[0]._stored.items, where)  # raises, with the tags and values that there are
    for run, narrowed in zip(runs, kept, strict=True):
        if narrowed is None:
            message = f"{run.folder} is left out: it has no item with {describe_where(where)}."
            flags.append(Flag(run.benchmark, "left_out", message))
    return [run for run in kept if run is not None], flags


def _expand(sources: Iterable[RunSource]) -> Iterator[tuple[Run | Path, bool]]:
    """Each run once, and whether it was named itself rather than found in a folder."""
    seen: set[Run | Path] = set()
    for source in sources:
        if isinstance(source, Skipped):
            continue
        for found, named in [(source, True)] if isinstance(source, Run) else _folders(source):
            identity = found.resolve() if isinstance(found, Path) else found
            if identity not in seen:
                seen.add(identity)
                yield found, named


def _folders(source: PathLike) -> list[tuple[Run | Path, bool]]:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"compare takes runs and their folders, not {type(source).__name__}.")
    path = Path(source)
    if (path / MANIFEST).is_file():
        return [(path, True)]
    if path.is_file():
        raise InputError(f"{path} is a file. For saved replies, first run: earmark score BENCHMARK {path}")
    if inside := sorted(find_runs(path)):
        return [(folder, False) for folder in inside]
    problem = "holds no runs" if path.exists() else "does not exist"
    raise InputError(f"{path} {problem}. Give the folder that a run printed, or one above it.")


def by_benchmark(runs: Iterable[Run]) -> list[list[Run]]:
    """Two tables of one name but of different kinds are different benchmarks."""
    rivals: dict[tuple[str, str | None], list[Run]] = {}
    for run in runs:
        rivals.setdefault((run.benchmark, (run._stored.manifest.table or {}).get("kind")), []).append(run)
    return list(rivals.values())


def _narrowed(run: Run, where: Where) -> Run | None:
    items = [item for item in run._stored.items if matches(item.tags, where)]
    if len(items) == len(run._stored.items):
        return run
    return Run(replace(run._stored, items=items)) if items else None
