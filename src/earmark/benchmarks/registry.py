"""The built-in benchmarks. A module is imported only when one of its names is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple

from earmark.benchmarks.base import Benchmark, Suite
from earmark.benchmarks.kinds import complete

# The first word of a name, and the module that declares its `BENCHMARKS` and perhaps `SUITES`.
_MODULES = {
    "starter": "starter",
    "mmau": "mmau",
    "mmar": "mmar",
    "mmsu": "mmsu",
    "air-bench": "air_bench",
    "av-speakerbench": "av_speakerbench",
    "daily-omni": "daily_omni",
    "worldsense": "worldsense",
    "ahelm": "ahelm",
    "voicebench": "voicebench",
    "librispeech": "recognition.librispeech",
    "fleurs": "recognition.fleurs",
    "common-voice": "recognition.common_voice",
    "wenetspeech": "recognition.wenetspeech",
    "aishell": "recognition.aishell",
    "open-asr": "recognition.open_asr",
    "seed-tts": "seed_tts",
}


class _Family(NamedTuple):
    benchmarks: Mapping[str, Benchmark]
    suites: Mapping[str, Suite]


def _family_of(name: str) -> _Family:
    first_word = name.partition("/")[0]
    if first_word not in _MODULES:
        return _Family({}, {})
    module = import_module(f"earmark.benchmarks.{_MODULES[first_word]}")
    benchmarks = {each.name: complete(each) for each in module.BENCHMARKS}
    return _Family(benchmarks, {each.name: each for each in getattr(module, "SUITES", ())})


def is_reserved(name: str) -> bool:
    """Whether it is, or starts with, the name of a built-in benchmark or suite."""
    return name.partition("/")[0] in _MODULES


def find_benchmark(name: str) -> Benchmark | None:
    return _family_of(name).benchmarks.get(name)


def suite_members(name: str) -> Sequence[str] | None:
    """The benchmarks that a name such as `ahelm` stands for."""
    suite = _family_of(name).suites.get(name)
    return None if suite is None else suite.members


def averaged_suites(benchmarks: Iterable[str]) -> list[Suite]:
    """Those that have a mean, and any of the benchmarks as a member."""
    found = {
        suite.name: suite
        for benchmark in benchmarks
        for suite in _family_of(benchmark).suites.values()
        if suite.mean and benchmark in suite.members
    }
    return list(found.values())


def all_benchmarks() -> list[Benchmark]:
    return [benchmark for family in _MODULES for benchmark in _family_of(family).benchmarks.values()]


def all_suites() -> dict[str, Sequence[str]]:
    return {each.name: each.members for family in _MODULES for each in _family_of(family).suites.values()}
