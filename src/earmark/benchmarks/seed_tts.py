"""Seed-TTS-eval: speak a new sentence in the voice of a short recording."""

from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from earmark.benchmarks.base import Benchmark, Dataset, LoadOptions, Suite
from earmark.benchmarks.table.synthesis import read_texts
from earmark.data.layouts.seed_tts import read_list
from earmark.data.sources import open_source
from earmark.errors import InputError
from earmark.scoring.synthesis import SIMILARITY

# The authors' own copy is an archive on Google Drive. This one keeps its layout.
_REPO = "zhaochenyang20/seed-tts-eval"
_ARCHIVE_FOLDER = "seedtts_testset"
_RECOGNISERS = {"en": "whisper-large-v3", "zh": "paraformer-zh"}
_CAVEAT = (
    "The official rate is a mean over sentences. It deletes hyphens and normalises no numbers, so "
    '"20" for "twenty" is an error.'
)


def _load(name: str, options: LoadOptions) -> Dataset:
    language, root = PurePosixPath(name).parent.name, options.local
    if root is not None:
        if root.is_file():
            raise InputError(
                f"--data takes the folder that holds {name}. For a list alone: earmark run {root}"
            )
        root = next((each for each in (root, root / _ARCHIVE_FOLDER) if (each / name).is_file()), root)
        root = root.parent if root.name == language and not (root / name).is_file() else root
    source = open_source(_REPO, root)
    items = read_texts(read_list(source.file(name), source.folder(language)), {}).items
    return Dataset([replace(item, language=language) for item in items], source.revision)


def _benchmark(name: str, file: str, summary: str) -> Benchmark:
    return Benchmark(
        name=f"seed-tts/{name}",
        summary=summary,
        data=partial(_load, file),
        kind="synthesis",
        official_caveat=_CAVEAT,
        official_models={"wer": _RECOGNISERS[file.partition("/")[0]], SIMILARITY: "wavlm_large_finetune"},
        group_by=(),
    )


BENCHMARKS = (
    _benchmark("en", "en/meta.lst", "English sentences to speak in a given voice"),
    _benchmark("zh", "zh/meta.lst", "Mandarin sentences to speak in a given voice"),
    _benchmark("hard", "zh/hardcase.lst", "hard Mandarin sentences to speak in a given voice"),
)
SUITES = (Suite("seed-tts", [benchmark.name for benchmark in BENCHMARKS]),)
