"""What a name such as `ahelm` stands for under the user's `--where` and `--data`. No data is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from earmark.benchmarks.catalog import suite_members
from earmark.benchmarks.selection import check_where
from earmark.errors import InputError
from earmark.runs.options import Options
from earmark.runs.targets import BenchmarkSource, Target, find_target


@dataclass(frozen=True, slots=True)
class Member:
    """One benchmark of a command, with the options as they apply to it."""

    target: Target
    options: Options
    in_suite: bool = False
    absent: str | None = None
    """Why it cannot run, if the suite's local copy lacks it. It is then not downloaded."""


def members_of(source: BenchmarkSource, options: Options) -> list[Member]:
    names = suite_members(source) if isinstance(source, str) else None
    if names is None:
        target = find_target(source, options)
        return [Member(_in_subfolder(target) or target, options)]
    targets = [find_target(name, options) for name in names]
    _check_tags(str(source), targets, options)
    members = [_with_own_data(member, alone=len(names) == 1) for member in _selected(targets, options)]
    if not members:
        raise InputError(f"--where: no benchmark of {source} has all of those tags.")
    if all(member.absent for member in members):
        expected = ", ".join(str(member.target.benchmark.subfolder) for member in members)
        raise InputError(f"--data: {options.data} has none of the subfolders of {source}: {expected}.")
    return members


def _check_tags(suite: str, targets: Sequence[Target], options: Options) -> None:
    known: dict[str, list[str]] = {}
    for target in targets:
        if target.benchmark.known_tags is None:
            return
        for tag, values in target.benchmark.known_tags.items():
            known.setdefault(tag, []).extend(values)
    check_where(options.filters, known, suite)
    if unknown := [tag for tag in options.gap_tags if tag not in known]:
        raise InputError(f'--gap: {suite} has no tag "{unknown[0]}". Its tags are: {", ".join(known)}.')


def _selected(targets: Sequence[Target], options: Options) -> Iterator[Member]:
    """Each member gets the tag values that it has, and one that has none of a tag's is left out."""
    for target in targets:
        if (known := target.benchmark.known_tags) is None:
            yield Member(target, options, in_suite=True)
            continue
        where = {
            tag: [value for value in values if value in known.get(tag, ())]
            for tag, values in options.filters.items()
        }
        if all(where.values()):
            gap = [tag for tag in options.gap_tags if tag in known]
            yield Member(target, replace(options, where=where, gap=gap), in_suite=True)


def _with_own_data(member: Member, *, alone: bool) -> Member:
    target, benchmark = member.target, member.target.benchmark
    if own := _in_subfolder(target):
        return replace(member, target=own)
    if target.local is None or benchmark.subfolder is None or alone:
        return member
    mend = benchmark.manual_step or "Leave out --data to download it."
    return replace(member, absent=f"--data has no subfolder {benchmark.subfolder}. {mend}")


def _in_subfolder(target: Target) -> Target | None:
    subfolder = target.benchmark.subfolder
    if target.local is None or subfolder is None or not (target.local / subfolder).is_dir():
        return None
    return replace(target, local=target.local / subfolder)
