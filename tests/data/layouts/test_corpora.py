"""Corpora as they unpack, from the command line."""

import csv
import shutil
from pathlib import Path

import pytest

import earmark
from earmark import InputError
from tests.support.cli import earmark_cli, pick
from tests.support.layouts import assert_hears, items_of, write_lines, write_sound

pytestmark = pytest.mark.usefixtures("here")

VOICE_HEADER = "client_id\tpath\tsentence_id\tsentence\tup_votes\tdown_votes\tage\tgender\taccents\tlocale"


def write_common_voice(*sentences):
    rows = [f"c{at}\t{at}.wav\ts{at}\t{text}\t2\t0\t\t\t\tde" for at, text in enumerate(sentences)]
    write_lines("cv/de/test.tsv", VOICE_HEADER, *rows)
    write_lines("cv/de/dev.tsv", VOICE_HEADER, rows[0])
    return [write_sound(f"cv/de/clips/{at}.wav", seed=at)[0] for at in range(len(rows))]


def write_esc50():
    rows = ["1-7-A-0.wav,1,0,dog,True,7,A", "1-7-B-0.wav,1,0,dog,True,7,B", "2-9-A-10.wav,2,10,rain,True,9,A"]
    write_lines("ESC-50/meta/esc50.csv", "filename,fold,target,category,esc10,src_file,take", *rows)
    return [write_sound(f"ESC-50/audio/{row.split(',')[0]}", seed=at)[0] for at, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("named", "data"),
    [("cv", None), ("cv/de", None), ("cv/de/test.tsv", None), ("a.tsv", "cv/de"), ("a.tsv", "cv/de/clips")],
)
@pytest.mark.parametrize("sentences", [('"Ja, gut', "so", 'nein"'), ('"Ja."', 'Er sagte "nein".')])
def test_common_voice_keeps_its_quotes_and_its_speakers(named, data, sentences):
    sounds = write_common_voice(*sentences)
    shutil.copy("cv/de/test.tsv", "a.tsv")
    items = list(items_of(named, data).values())
    assert [(item.references, item.cluster, item.language) for item in items] == [
        ((text,), f"c{at}", "de") for at, text in enumerate(sentences)
    ]
    assert_hears(items[-1], sounds[-1])


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE])
@pytest.mark.parametrize("header", [("client_id", "path", "sentence"), ("Client ID", "Path", "Sentence")])
@pytest.mark.parametrize("step", [1, -1])
def test_common_voice_saved_again_by_another_tool_says_the_same(quoting, header, step):
    sentences = ['"Ja."', 'Er sagte "nein".', "gut"]
    sounds = write_common_voice(*sentences)
    rows = [header, *((f"c{at}", f"{at}.wav", text) for at, text in enumerate(sentences))]
    with Path("cv/de/test.tsv").open("w", newline="") as file:
        quote = None if quoting == csv.QUOTE_NONE else '"'
        csv.writer(file, delimiter="\t", quoting=quoting, quotechar=quote).writerows(
            row[::step] for row in rows
        )
    items = list(items_of("cv/de").values())
    assert [(*item.references, item.cluster) for item in items] == list(
        zip(sentences, ["c0", "c1", "c2"], strict=True)
    )
    assert_hears(items[-1], sounds[-1])


def test_esc50_is_known_whatever_the_case_of_its_header():
    sounds = write_esc50()
    write_lines("ESC-50/meta/esc50.csv", "Filename,Fold,Target,Category,Src File", "2-9-A-10.wav,2,10,rain,9")
    (item,) = items_of("ESC-50").values()
    assert (item.references, item.cluster) == (("rain",), "9")
    assert_hears(item, sounds[-1])


def test_a_split_of_common_voice_can_be_named():
    write_common_voice("ja", "nein")
    assert list(items_of("cv,split=dev")) == list(items_of("cv/de,split=validation")) == ["0.wav"]
    with pytest.raises(InputError, match=r"no train.tsv.*test, dev"):
        items_of("cv/de,split=train")


@pytest.mark.parametrize(
    ("named", "data"),
    [("ESC-50", None), ("ESC-50/meta/esc50.csv", None), ("a.csv", "ESC-50"), ("a.csv", "ESC-50/audio")],
)
def test_esc50_is_labelled_by_category_and_clustered_by_source(named, data):
    sounds = write_esc50()
    shutil.copy("ESC-50/meta/esc50.csv", "a.csv")
    items = list(items_of(named, data).values())
    assert [(*item.references, item.cluster) for item in items] == [("dog", "7"), ("dog", "7"), ("rain", "9")]
    assert_hears(items[-1], sounds[-1])


def test_a_corpus_runs_and_is_scored_by_its_folder():
    write_esc50()
    result = earmark_cli("run", "ESC-50", "--model", "baseline:first", "--json").result
    assert pick(result)["value"] == pytest.approx(2 / 3)
    replies = write_lines(
        "replies.csv", "file,reply", "1-7-A-0.wav,rain", "1-7-B-0.wav,rain", "2-9-A-10.wav,rain"
    )
    assert earmark.score("ESC-50", replies, progress=False).scores[0].value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "named", ["LibriSpeech", "LibriSpeech/dev-clean", "LibriSpeech/dev-clean/84/12/84-12.trans.txt"]
)
def test_librispeech(named):
    write_lines("LibriSpeech/dev-clean/84/12/84-12.trans.txt", "84-12-0000 GO DO YOU HEAR")
    (sound,) = write_sound("LibriSpeech/dev-clean/84/12/84-12-0000.flac")
    (item,) = items_of(named).values()
    assert (item.id, item.references, item.cluster) == ("84-12-0000", ("GO DO YOU HEAR",), "84")
    assert_hears(item, sound)


@pytest.mark.parametrize("named", ["lj", "lj/metadata.csv"])
def test_ljspeech_has_no_header_and_its_last_text_is_what_is_said(named):
    write_lines("lj/metadata.csv", 'LJ001-0001|"In 1455,|"In fourteen fifty-five,')
    (sound,) = write_sound("lj/wavs/LJ001-0001.wav")
    (item,) = items_of(named).values()
    assert item.references == ('"In fourteen fifty-five,',)
    assert_hears(item, sound)


def test_a_row_of_totals_is_refused_but_a_speaker_of_that_name_is_not():
    lines = ["client_id\tpath\tsentence\tup_votes", "anna\ta.wav\tyes\t2", "bo\tb.wav\tno\t3"]
    with pytest.raises(InputError, match=r"test\.tsv, row 4 holds the totals"):
        items_of(write_lines("test.tsv", *lines, "Total\t\t\t5"))
    assert len(items_of(write_lines("test.tsv", *lines, "Total\tc.wav\t\t5"))) == 3


@pytest.mark.parametrize("unit", ["-", "(s)"])
def test_a_row_of_units_is_refused_but_a_dash_in_an_items_row_is_not(unit):
    header, rows = "client_id\tpath\tsentence\tlength", ["anna\ta.wav\tyes\t2", "bo\tb.wav\tno\t3,5"]
    with pytest.raises(InputError, match=r"test\.tsv, row 2 holds the units"):
        items_of(write_lines("test.tsv", header, f"\t\t\t{unit}", *rows))
    assert len(items_of(write_lines("test.tsv", header, f"\tc.wav\t\t{unit}", *rows))) == 3
