"""Several benchmarks and models in one command. All are checked before the first of them runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.benchmarks.benchmark import ManualStepError
from earmark.benchmarks.catalog import suite_members
from earmark.errors import InputError, StoppedError
from earmark.models.system import open_system
from earmark.runs.options import Options
from earmark.runs.plan import Plan, plan_run
from earmark.runs.reviewers import Panel
from earmark.runs.targets import BenchmarkSource, Target, find_target, load_selection


@dataclass(frozen=True, slots=True)
class Skipped:
    """A member of a suite whose data could not be had."""

    benchmark: str
    reason: str


def plan_all(
    sources: Sequence[BenchmarkSource], models: Sequence[object], options: Options
) -> tuple[list[Plan], list[Skipped]]:
    """A plan for each benchmark and, within it, each model."""
    if not sources or not models:
        raise InputError("Name at least one benchmark and one model.")
    targets = [found for source in sources for found in _targets(source, options)]
    benchmarks = [target.benchmark for target, _ in targets]
    panel = Panel.from_options(options)
    panel.require_judge(benchmarks)
    panel.check_use(benchmarks)
    systems = [open_system(model) for model in models]
    plans, skipped = [], []
    for target, in_suite in targets:
        try:
            selection = load_selection(target, options)
        except (ManualStepError, StoppedError) as error:
            if not in_suite:
                raise
            skipped.append(Skipped(target.benchmark.name, str(error)))
            continue
        reviewers = panel.reviewers(target.benchmark)
        plans += [plan_run(selection, system, reviewers, options) for system in systems]
    return plans, skipped


def _targets(source: BenchmarkSource, options: Options) -> Iterator[tuple[Target, bool]]:
    members = suite_members(source) if isinstance(source, str) else None
    named: Sequence[BenchmarkSource] = [source] if members is None else members
    for member in named:
        target = find_target(member, options)
        if target.local is not None and (subfolder := target.benchmark.subfolder):
            local = _own_folder(target.local, subfolder, in_suite=members is not None)
            target = replace(target, local=local)
        yield target, members is not None


def _own_folder(data: Path, subfolder: str, *, in_suite: bool) -> Path | None:
    """A suite's `--data` has a subfolder for each member that is not to be downloaded."""
    if (data / subfolder).is_dir():
        return data / subfolder
    return None if in_suite else data
