"""Read audiobooks: LibriSpeech clean, by gender and in noise, and its kin in seven other languages."""

from collections.abc import Iterator, Sequence
from functools import cache

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import TRANSCRIPTION
from earmark.benchmarks.ahelm.rows import Index, audio_of, split_rows
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets, in_subset
from earmark.data.sources import Source
from earmark.data.tables import Row
from earmark.errors import InputError
from earmark.types import Item

_REPO = "openslr/librispeech_asr"
_NOISY_CONFIG = "librispeech_asr-test.clean"
_NOISES = {"gnoise": "gnoise", "env_noise": "env_noise_esc50"}
_NOISY_ROWS = "srb_librispeech_noises_key2audio"
_LANGUAGES = {
    "Dutch": "nl",
    "German": "de",
    "French": "fr",
    "Spanish": "es",
    "Italian": "it",
    "Portuguese": "pt",
    "Polish": "pl",
}


def _utterance(source: Source, row: Row) -> Item:
    speaker = row.text("speaker_id") or row.text("id").partition("-")[0] or None
    return Item("", (audio_of(source, row),), references=(row.text("text").lower(),), cluster=speaker)


def _shared_utterances(files: Files) -> Index:
    """Where the 500 utterances are that the clean and the noisy scenario share."""
    return Index.read(files.hub_file("PahaII/SRB_instance_key_mapping", "srb_instance_keys.json"))


def _row_at(rows: Sequence[Row], entry: Index, draw: int | None = None) -> Row:
    try:
        return rows[int(entry.value if draw is None else entry.value[draw - 1])]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{entry.place} does not lead to one of the split's {len(rows):,} rows. Is the copy whole?"
        ) from error


def _read_clean(files: Files, _: Subsets) -> Iterator[Item]:
    index, source = _shared_utterances(files), files.source(_REPO)
    rows = split_rows(source, "clean", "test", "text")
    for key in index[_NOISY_ROWS]["gnoise.1"]:
        yield _utterance(source, _row_at(rows, index["librispeech_id2line"][key]))


def _read_by_gender(files: Files, subsets: Subsets) -> Iterator[Item]:
    genders = Index.read(files.hub_file("PahaII/librispeech_id2gender", "librispeech_id2gender.json"))
    source = files.source(_REPO)
    for row in split_rows(source, "clean", "test", "text", "speaker_id"):
        if (gender := genders[row.text("speaker_id")].value) in subsets:
            yield in_subset(gender, _utterance(source, row))


def _read_noisy(files: Files, subsets: Subsets) -> Iterator[Item]:
    source = files.source("mshah1/speech_robust_bench")
    read_split = cache(lambda config, split: split_rows(source, config, split, "text"))
    for subset, tags in subsets.items():
        split = f"{_NOISES[tags['noise']]}.{tags.get('severity', 1)}"
        if "draw" in tags:
            draws = _shared_utterances(files)[_NOISY_ROWS][split]
            all_draws = read_split(f"{_NOISY_CONFIG}_pertEval_500_30", split)
            rows = [_row_at(all_draws, draws[key], int(tags["draw"])) for key in draws]
        else:
            rows = read_split(_NOISY_CONFIG, split)
        yield from (in_subset(subset, _utterance(source, row)) for row in rows)


def _read_multilingual(files: Files, subsets: Subsets) -> Iterator[Item]:
    source = files.source("facebook/multilingual_librispeech")
    for language in subsets:
        for row in split_rows(source, language.lower(), "test", "transcript"):
            yield Item(
                "",
                (audio_of(source, row),),
                references=(row.text("transcript"),),
                tags={"subset": language},
                cluster=f"{language}/{speaker}" if (speaker := row.text("speaker_id")) else None,
            )


CLEAN = Scenario(
    name="librispeech",
    summary="transcribe 500 utterances of read English",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_clean,
    language="en",
)
FAIRNESS = Scenario(
    name="librispeech_fairness",
    summary="transcribe read English, male against female speakers",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_by_gender,
    subsets={gender: {"gender": gender} for gender in ("male", "female")},
    language="en",
    tests_gender=True,
)
NOISY = Scenario(
    name="speech_robust_bench",
    summary="transcribe the same 500 utterances in Gaussian and environmental noise",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_noisy,
    # What HELM calls a level is one of 30 random draws of the mildest noise.
    subsets={f"{noise}_draw_{draw}": {"noise": noise, "draw": draw} for noise in _NOISES for draw in "123"},
    extra_subsets={
        f"{noise}_severity_{severity}": {"noise": noise, "severity": severity}
        for noise in _NOISES
        for severity in "1234"
    },
    language="en",
)
MULTILINGUAL = Scenario(
    name="multilingual_librispeech",
    summary="transcribe audiobooks in seven European languages",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_multilingual,
    subsets={name: {"language": code} for name, code in _LANGUAGES.items()},
)
