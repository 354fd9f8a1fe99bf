"""FLEURS: the same sentences read in many languages, and by both genders."""

from collections.abc import Iterator

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import TRANSCRIPTION
from earmark.benchmarks.ahelm.rows import audio_of, literal_tsv, shard_rows
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets, in_subset
from earmark.data.tables import Row
from earmark.types import Clip, Item

# HELM reads the same corpus through the loading script of google/xtreme_s.
_REPO = "google/fleurs"
_CONFIGS = {
    "English": "en_us",
    "Finnish": "fi_fi",
    "Hebrew": "he_il",
    "Zulu": "zu_za",
    "Bengali": "bn_in",
    "Thai": "th_th",
}
_TSV_COLUMNS = ("id", "file", "raw_transcription", "transcription", "characters", "samples", "gender")
_GENDERS = {"0": "male", "1": "female", "male": "male", "female": "female"}


def _readings(files: Files, config: str) -> Iterator[Item]:
    """The data set has each split both as Parquet and, as first released, as a TSV with a tar archive."""
    source = files.source(_REPO)
    if shards := source.glob(f"parquet-data/{config}/test*.parquet") or source.glob(
        f"{config}/test*.parquet"
    ):
        for row in shard_rows(source, shards, "id", "transcription", "gender"):
            yield _reading(row, audio_of(source, row))
        return
    index, archive = f"data/{config}/test.tsv", f"data/{config}/audio/test.tar.gz"
    packed = source.has(archive)
    for row in literal_tsv(index, source.file(index).read_bytes(), _TSV_COLUMNS).rows:
        name = f"test/{row.text('file')}"
        clip = source.clip(archive, member=name) if packed else source.clip(f"data/{config}/audio/{name}")
        yield _reading(row, clip)


def _reading(row: Row, clip: Clip) -> Item:
    """`id` is the sentence's, shared by all its readings. The speakers are not named."""
    tags = {"pair": row.text("id")}
    if gender := _GENDERS.get(row.text("gender").lower()):
        tags["gender"] = gender
    return Item("", (clip,), references=(row.text("transcription"),), tags=tags, cluster=row.text("id"))


def _read_languages(files: Files, subsets: Subsets) -> Iterator[Item]:
    for language in subsets:
        yield from (in_subset(language, item) for item in _readings(files, _CONFIGS[language]))


def _read_by_gender(files: Files, subsets: Subsets) -> Iterator[Item]:
    files.notes.append(
        "FLEURS does not name its speakers, so the gap's interval allows only for shared sentences. "
        "A few voices may account for the gap."
    )
    for item in _readings(files, _CONFIGS["English"]):
        if (gender := item.tags.get("gender", "")) in subsets:
            yield in_subset(gender, item)


FLEURS = Scenario(
    name="fleurs",
    summary="transcribe English, Finnish, Hebrew, Zulu, Bengali and Thai",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_languages,
    subsets={name: {"language": config[:2]} for name, config in _CONFIGS.items()},
    item_tags={"gender": ("male", "female")},
)
FAIRNESS = Scenario(
    name="fleurs_fairness",
    summary="transcribe the same English sentences, male against female speakers",
    method=TRANSCRIPTION,
    max_tokens=100,
    read=_read_by_gender,
    subsets={gender: {"gender": gender} for gender in ("male", "female")},
    language="en",
    tests_gender=True,
)
