"""What a `--data` argument means: one of the benchmark's corpora, or the user's own audio."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from earmark.benchmarks.audiocodecbench.corpora import emilia, gtzan, jamendo, libritts, tasks
from earmark.benchmarks.audiocodecbench.corpus import Corpus, Domain, corpus_benchmark
from earmark.benchmarks.audiocodecbench.layout import PERPLEXITY, PROBES, RECONSTRUCTION, STABILITY
from earmark.benchmarks.audiocodecbench.own_data import own_corpus
from earmark.data.contents import is_saved
from earmark.data.reader import Location
from earmark.data.sources import open_source
from earmark.errors import InputError

PROTOCOL = "audiocodecbench"

_SCORED = (RECONSTRUCTION, STABILITY)
_TASKS: dict[Domain, dict[str, tasks.Task]] = {
    "music": tasks.MUSIC,
    "sound": tasks.SOUND,
    "speech": tasks.SPEECH,
}


@dataclass(frozen=True, slots=True)
class NamedCorpora:
    """What one name stands for."""

    corpora: tuple[Corpus, ...]
    is_in: Callable[[Path], bool]
    """Whether a folder holds a copy."""

    def at(self, local: Path | None) -> list[Corpus]:
        return [replace(corpus, local=local) for corpus in self.corpora]


def _task(name: str, task: tasks.Task, domain: Domain) -> NamedCorpora:
    benchmark = corpus_benchmark(name, task.load)
    corpus = Corpus(benchmark=benchmark, axes=(PROBES,), domain=domain, probe=task.probe)
    return NamedCorpora((corpus,), task.is_in)


_LIBRITTS = Corpus(
    benchmark=corpus_benchmark("libritts", libritts.load_scored),
    axes=_SCORED,
    domain="speech",
    axis_limits={STABILITY: 1200},
)
# A corpus of its own, so that scoring the test set does not download the training set.
_LIBRITTS_PERPLEXITY = Corpus(
    benchmark=corpus_benchmark("libritts-perplexity", libritts.load_modelled),
    axes=(PERPLEXITY,),
    domain="speech",
)
_GTZAN = Corpus(benchmark=corpus_benchmark("gtzan", gtzan.load, ["genre"]), axes=_SCORED, domain="music")
_EMILIA = Corpus(benchmark=corpus_benchmark("emilia", emilia.load), axes=(PERPLEXITY,), domain="speech")
_JAMENDO = Corpus(
    benchmark=corpus_benchmark("mtg-jamendo", jamendo.load_crops), axes=(PERPLEXITY,), domain="music"
)

NAMED = {
    "libritts": NamedCorpora((_LIBRITTS, _LIBRITTS_PERPLEXITY), libritts.is_in),
    "gtzan": NamedCorpora((_GTZAN,), gtzan.is_in),
    "emilia": NamedCorpora((_EMILIA,), emilia.is_in),
    "mtg-jamendo": NamedCorpora((_JAMENDO,), jamendo.is_in),
    **{
        f"{PROTOCOL}/{name}": _task(f"{PROTOCOL}/{name}", task, domain)
        for domain, of_domain in _TASKS.items()
        for name, task in of_domain.items()
    },
}
CORPUS_NAMES = (PROTOCOL, *NAMED)


def describe_corpora(name: str) -> dict[str, str]:
    """The corpora that a name stands for, each with its domain and axes. Empty for any other name."""
    return {
        each: f"{named.corpora[0].domain}: {', '.join(axis for one in named.corpora for axis in one.axes)}"
        for each, named in NAMED.items()
        if name in (each, PROTOCOL)
    }


def find_corpora(source: str | Path, columns: Mapping[str, str]) -> list[Corpus]:
    """The corpora for a name, `NAME=PATH` or the user's own data, which `columns` is for."""
    name, is_copy, copy = source.partition("=") if isinstance(source, str) else ("", "", "")
    if name in CORPUS_NAMES:
        local = _existing(copy) if is_copy else None
        if is_copy and local is None:
            raise InputError(f'--data {source}: there is no folder "{copy}".')
        members = NAMED.values() if name == PROTOCOL else [NAMED[name]]
        return [corpus for named in members for corpus in named.at(local)]
    place = Location.parse(source)
    if not source or not place.exists:
        raise InputError(_unknown(str(source)))
    if place == Location(place.path) and (path := _existing(source)):
        place = Location(path)
        if path.is_dir() and not is_saved(open_source("a data set", path)):
            found = [corpus for named in NAMED.values() if named.is_in(path) for corpus in named.at(path)]
            if found:
                return found
    return [_as_own(own_corpus(place, columns))]


def _as_own(corpus: Corpus) -> Corpus:
    """The user's own audio must not pass for the benchmark's because of what it is called."""
    taken = {re.sub(r"[\W_]", "", known.name) for named in NAMED.values() for known in named.corpora}
    if re.sub(r"[\W_]", "", corpus.name.lower()) not in taken:
        return corpus
    return replace(corpus, benchmark=replace(corpus.benchmark, name=f"own-{corpus.name}"))


def _existing(typed: str | Path) -> Path | None:
    path = Path(typed).expanduser()
    if not typed or not path.exists():
        return None
    # A table that is a link keeps its own folder, where the paths in it start.
    return path.resolve() if path.is_dir() else path.absolute()


def _unknown(typed: str) -> str:
    name = typed.partition("=")[0].lower()
    close = get_close_matches(name, CORPUS_NAMES, n=1, cutoff=0.75)
    close = [f"{PROTOCOL}/{name}"] if f"{PROTOCOL}/{name}" in NAMED and not close else close
    advice = f"Did you mean {close[0]}?" if close else f"The names are: {', '.join(CORPUS_NAMES)}."
    return f'--data: "{typed}" is neither a file, a folder nor the name of a corpus. {advice}'
