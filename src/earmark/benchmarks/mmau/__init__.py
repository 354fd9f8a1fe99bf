"""MMAU: multiple-choice questions on speech, sound and music (Sakshi et al., arXiv 2410.19168)."""

from dataclasses import replace
from functools import partial

from earmark.benchmarks.benchmark import Benchmark, FileFormat
from earmark.benchmarks.mmau.data import load
from earmark.benchmarks.mmau.files import read_predictions, write_predictions, write_submission
from earmark.benchmarks.mmau.items import TEST, TEST_MINI
from earmark.benchmarks.mmau.official import CAVEAT, OFFICIAL_ACCURACY
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.scoring.tally import Grouping
from earmark.types import Decoding

MMAU = Benchmark(
    name="mmau",
    summary="MMAU test-mini: 1,000 multiple-choice questions on speech, sound and music",
    load=partial(load, TEST_MINI),
    # No letters: the official scorer compares words, and gives a letter nothing.
    prompt="{question}\nChoices:\n{choice_texts}\nAnswer with the exact text of one choice and nothing else.",
    asks_for="text",
    rules=(CHOICE_ACCURACY, OFFICIAL_ACCURACY),
    official_caveat=CAVEAT,
    decoding=Decoding(max_tokens=1024),
    grouping=Grouping(("domain", "task", "difficulty", "category", "sub-category")),
    task_tag="task",
    size=1000,
    file_format=FileFormat("mmau", partial(read_predictions, TEST_MINI), write_predictions),
)

MMAU_TEST = replace(
    MMAU,
    name="mmau/test",
    summary="MMAU test: 9,000 questions with the answers withheld; export a submission",
    load=partial(load, TEST),
    rules=(CHOICE_ACCURACY,),
    size=9000,
    file_format=FileFormat("mmau", partial(read_predictions, TEST), write_submission),
)

BENCHMARKS = (MMAU, MMAU_TEST)
