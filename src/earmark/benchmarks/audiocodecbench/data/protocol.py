"""The benchmark's corpora and tasks, by the names that `--data` takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.benchmarks.audiocodecbench.data import emilia, gtzan, jamendo, libritts, tasks
from earmark.benchmarks.audiocodecbench.data.corpus import Corpus, Domain

PROTOCOL = "audiocodecbench"

_SCORED = ("reconstruction", "stability")
_STABILITY_CLIPS = {"stability": 1200}


@dataclass(frozen=True, slots=True)
class Named:
    corpora: tuple[Corpus, ...]
    is_in: Callable[[Path], bool]
    """Whether a folder holds a copy."""

    def at(self, local: Path | None) -> list[Corpus]:
        return [_reading(corpus, local) for corpus in self.corpora]


def _reading(corpus: Corpus, local: Path | None) -> Corpus:
    return replace(
        corpus, local=local, load=lambda wanted: corpus.load(replace(wanted, local=local or wanted.local))
    )


def _task(name: str, task: tasks.Task, domain: Domain) -> Named:
    corpus = Corpus(name=name, axes=("probes",), load=task.load, domain=domain, probe=task.probe)
    return Named((corpus,), task.is_in)


_TASKS: dict[Domain, dict[str, tasks.Task]] = {
    "music": tasks.MUSIC,
    "sound": tasks.SOUND,
    "speech": tasks.SPEECH,
}

NAMED = {
    # Two corpora, so that scoring the test set does not download the training set.
    "libritts": Named(
        (
            Corpus(
                name="libritts",
                axes=_SCORED,
                load=libritts.load_scored,
                domain="speech",
                axis_limits=_STABILITY_CLIPS,
            ),
            Corpus(
                name="libritts-perplexity", axes=("perplexity",), load=libritts.load_modelled, domain="speech"
            ),
        ),
        libritts.is_in,
    ),
    "gtzan": Named(
        (Corpus(name="gtzan", axes=_SCORED, load=gtzan.load, domain="music", group_by=("genre",)),),
        gtzan.is_in,
    ),
    "emilia": Named(
        (Corpus(name="emilia", axes=("perplexity",), load=emilia.load, domain="speech"),), emilia.is_in
    ),
    "mtg-jamendo": Named(
        (Corpus(name="mtg-jamendo", axes=("perplexity",), load=jamendo.load_crops, domain="music"),),
        jamendo.is_in,
    ),
    **{
        f"{PROTOCOL}/{name}": _task(f"{PROTOCOL}/{name}", task, domain)
        for domain, of_domain in _TASKS.items()
        for name, task in of_domain.items()
    },
}
