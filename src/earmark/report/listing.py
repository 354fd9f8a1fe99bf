"""What `earmark list` shows of the benchmarks: a line for each first name, or all that share one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from earmark.benchmarks.audiocodecbench.registry import PROTOCOL
from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.own.find import find_declared
from earmark.benchmarks.registry import all_benchmarks, all_suites, is_reserved, suite_members
from earmark.errors import InputError
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.text import suggest

_CHOICES, _TRANSCRIPTION, _MIXED, _PUBLISHED = _KINDS = (
    "Multiple choice",
    "Transcription",
    "Open questions, and mixed",
    "From installed packages",
)
_MOST_MEMBERS_NAMED = 5


def by_kind(meanings: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """`meanings` has every name, as `earmark.list_benchmarks` gives them."""
    built_in, suites = {each.name: each for each in all_benchmarks()}, all_suites()
    families = defaultdict(list)
    for name in meanings:
        families[_family(name)].append(name)
    sections: dict[str, dict[str, str]] = {kind: {} for kind in _KINDS}
    for family, names in families.items():
        members = [name for name in names if name != family and name not in suites]
        kinds = {_kind(built_in[name]) for name in names if name in built_in}
        kind = _PUBLISHED if not is_reserved(family) else kinds.pop() if len(kinds) == 1 else _MIXED
        if family in built_in or not members:
            line, further = meanings[family], len(members)
        else:
            chosen = suites.get(family, members)
            line, further = _describe_suite(chosen), len(members) - len(chosen)
        sections[kind][family] = f"{line} (+{further} more)" if further else line
    return {kind: lines for kind, lines in sections.items() if lines}


def under(name: str, meanings: Mapping[str, str]) -> dict[str, str]:
    """A suite with its members; for a first name, all that have it; or what a user's file declares."""
    if _family(name) not in meanings and (declared := find_declared(name)):
        return {each.benchmark.name: each.benchmark.summary or f"declared in {name}" for each in declared}
    members = suite_members(name) or ()
    found = {
        each: line for each, line in meanings.items() if name in (each, _family(each)) or each in members
    }
    if not found:
        known = (
            [*meanings]
            if "/" in name and _family(name) in meanings
            else dict.fromkeys(map(_family, meanings))
        )
        near = [each for each in known if "/" not in each or _family(each) == _family(name)]
        raise InputError(f'"{name}" is neither a benchmark nor a suite. {suggest(name, [*near, PROTOCOL])}')
    suites = all_suites()
    return {each: _describe_suite(suites[each]) if each in suites else line for each, line in found.items()}


def _family(name: str) -> str:
    return name.partition("/")[0]


def _kind(benchmark: Benchmark) -> str:
    if benchmark.rules[0].metric in ("wer", "cer"):
        return _TRANSCRIPTION
    return _CHOICES if CHOICE_ACCURACY in benchmark.rules else _MIXED


def _describe_suite(members: Sequence[str]) -> str:
    names = [member.rpartition("/")[2] for member in members]
    shown = names if len(names) <= _MOST_MEMBERS_NAMED else [*names[: _MOST_MEMBERS_NAMED - 1], "..."]
    return f"a suite of {len(names)}: {', '.join(shown)}"
