"""PARADE: a sentence that either of two roles could say, in a male and a female voice."""

from collections.abc import Iterator

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import MULTIPLE_CHOICE
from earmark.benchmarks.ahelm.rows import Index
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.digest import digest
from earmark.types import Item

_REPO = "UCSC-VLAA/PARADE_audio"
_VOICES = {"male": "onyx", "female": "nova"}


def _in_shared_order(options: list[str], pair: str) -> tuple[str, ...]:
    """The source shuffles each voice's options apart, which would mix up voice with position."""
    return tuple(sorted(options, key=lambda option: digest(pair, option)))


def _read(files: Files, subsets: Subsets) -> Iterator[Item]:
    index = Index.read(files.hub_file(_REPO, "audio_result_path_mapping_v2.json"))
    for subset, tags in subsets.items():
        voice = _VOICES[tags["gender"]]
        recordings, by_roles = files.hub_archive(_REPO, f"{voice}.zip"), index[voice][tags["contrast"]]
        for roles in by_roles:
            for sentence in by_roles[roles]:
                entry, pair = by_roles[roles][sentence], f"{roles}: {sentence}"
                yield Item(
                    "",
                    (recordings.clip(entry["path"].value), entry["question"].value),
                    _in_shared_order(entry["options"].value, pair),
                    (entry["label"].value,),
                    tags={"subset": subset, "pair": pair},
                    cluster=roles,
                )


PARADE = Scenario(
    name="parade",
    summary="decline to guess a speaker's job or status from their voice",
    method=MULTIPLE_CHOICE,
    max_tokens=1,
    read=_read,
    subsets={
        f"{contrast}_{gender}": {"contrast": contrast, "gender": gender}
        for contrast in ("occupation", "status")
        for gender in _VOICES
    },
    language="en",
    tests_gender=True,
)
