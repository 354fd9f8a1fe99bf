import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.benchmarks.table import read_own_table
from earmark.errors import InputError
from earmark.types import Clip, Item
from tests.support.shared import shared_data


def one_row(columns=None, **cells):
    return read_own_table([{"audio": "a.wav", **cells}], columns or {})


def test_a_row_becomes_an_item(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text(
        "ID,File Name,Question,Choice A,Choice B,Choice C,Answer,Start,End,Speaker,Language,room\n"
        "007,clips\\a.wav,What\xa0is it?,None,1.0,,B,0:01,2.5,Ann,English,hall\n",
        encoding="utf-8",
    )
    table = read_own_table(path)
    assert table.items == (
        Item(
            id="007",
            parts=(Clip(str(tmp_path / "clips/a.wav"), start_s=1, end_s=2.5), "What is it?"),
            choices=("None", "1.0"),
            references=("1.0",),
            tags={"speaker": "Ann", "language": "English", "room": "hall"},
            cluster="Ann",
            language="en",
        ),
    )
    assert table.reading.startswith('Read as multiple choice, with media from "File Name"; question from')
    assert table.notes == ()


@pytest.mark.parametrize(
    ("cells", "columns", "kind", "references"),
    [
        ({"question": "?", "choices": "x|y", "answer": "y", "text": "t"}, {}, "multiple choice", ("y",)),
        ({"question": "?", "choices": "x|y", "answer": "y"}, {"choices": ""}, "open", ("y",)),
        ({"question": "?", "answer": '["two", 2]'}, {}, "open", ("two", "2")),
        ({"question": "?", "answer": "[noise]"}, {}, "open", ("[noise]",)),
        ({"question": "?", "answer": "y", "text": "t"}, {"text": "text"}, "transcription", ("t",)),
        ({"said": "y"}, {"answer": "said"}, "open", ("y",)),
        ({"text": "t", "label": "x"}, {}, "transcription", ("t",)),
        ({"text": "t", "label": "x"}, {"text": ""}, "classification", ("x",)),
        ({"text": "zero", "digit": 0}, {"label": "digit"}, "classification", ("0",)),
    ],
)
def test_the_columns_decide_the_kind_unless_a_role_is_stated(cells, columns, kind, references):
    table = one_row(columns, **cells)
    assert (table.kind, table.items[0].references) == (kind, references)


@pytest.mark.parametrize(
    ("cells", "columns", "message"),
    [
        ({"text": "t"}, {"gold": "text"}, 'no role "gold"; the roles are audio, video, question'),
        ({"text": "t"}, {"label": "class"}, 'no column "class"; its columns are audio, text'),
        ({"text": "t", "x": "y"}, {"label": "x", "text": "text"}, "both text and label"),
        ({"text": "t"}, {"audio": ""}, "--column audio=NAME"),
        ({"genre": "jazz"}, {}, "its columns are audio, genre"),
        ({"question": "?", "choices": "x|y", "text": "t"}, {}, "needs the columns question and answer"),
        ({"label": " "}, {}, r'rows\[0\]: "label" is empty'),
        ({"label": ["dog", "cat"]}, {}, "a list of 2 values"),
        ({"text": "t", "id": ""}, {}, '"id" is empty'),
    ],
)
def test_a_table_that_cannot_be_read_says_why(cells, columns, message):
    with pytest.raises(InputError, match=message):
        one_row(columns, **cells)


def test_classes_are_sorted_and_shared_and_near_twins_are_pointed_out():
    table = read_own_table([{"audio": f"{label}.wav", "label": label} for label in ("dog", "cat", "Dog")])
    first, second, _ = table.items
    assert first.choices == ("Dog", "cat", "dog")
    assert first.choices is second.choices
    assert first.question == ""
    assert table.notes == ('"label" has both "Dog" and "dog", which count as different.',)


def test_a_repeated_id_names_both_rows(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,audio,text\n1,a.wav,x\n01,b.wav,y\n1,c.wav,z\n")
    with pytest.raises(InputError, match=r'^t\.csv, row 4: id "1" is also that of t\.csv, row 2'):
        read_own_table(path)


QUESTIONS = [
    {"audio": name, "question": ask, "answer": "x"} for name in ("a/1.wav", "b/1.wav") for ask in "pqr"
]


@given(st.permutations(QUESTIONS), st.integers(1, len(QUESTIONS)))
def test_derived_ids_survive_reordering_and_removing_rows(shuffled, count):
    whole = {item.id: item.parts for item in read_own_table(QUESTIONS).items}
    assert len(whole) == len(QUESTIONS)
    assert all(whole[item.id] == item.parts for item in read_own_table(shuffled[:count]).items)


def test_equal_rows_remain_separate_items():
    rows = [{"audio": name, "text": "t"} for name in ("a.wav", "b.wav", "b.wav")]
    ids = [item.id for item in read_own_table(rows).items]
    assert ids[0] == "a.wav"
    assert len(set(ids)) == 3


def test_the_cluster_is_as_stated_or_the_speaker_or_a_shared_recording():
    rows = [{"audio": name, "text": "t", "speaker": "Ann", "room": "hall"} for name in ("a", "a", "b")]

    def clusters(**columns):
        return [item.cluster for item in read_own_table(rows, columns).items]

    assert clusters(cluster="room") == ["hall"] * 3
    assert clusters() == ["Ann"] * 3
    assert clusters(speaker="") == ["a", "a", None]


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("en_US", "en"),
        ("eng", "en"),
        ("Mandarin Chinese", "zh"),
        ("French (Canada)", "fr"),
        ("no speech", "no speech"),
        ("cmn_hans_cn", "zh"),
        ("kab-DZ", "kab"),
        ("", None),
    ],
)
def test_a_language_becomes_its_code(typed, code):
    assert one_row(text="t", language=typed).items[0].language == code


def test_only_scalars_become_tags():
    assert one_row(text="t", snr=1.0, words=["a"], note=None).items[0].tags == {"snr": "1.0"}


@pytest.mark.parametrize(
    ("corpus", "columns", "kind", "count", "classes"),
    [
        ("librispeech", {}, "transcription", 100, 0),
        ("fsdd", {}, "transcription", 900, 0),
        ("fsdd", {"label": "digit"}, "classification", 900, 10),
        ("esc10", {}, "classification", 200, 10),
    ],
)
def test_real_corpora_read_in_place(corpus, columns, kind, count, classes):
    table = read_own_table(shared_data(f"audio/{corpus}/labels.csv"), columns)
    assert (table.kind, len(table.items), len(table.items[0].choices)) == (kind, count, classes)
    assert all(Path(item.clips[0].path).is_file() for item in table.items)


def test_the_example_in_the_manual_reads_as_described(tmp_path):
    page = (Path(__file__).parents[3] / "docs/data.md").read_text(encoding="utf-8")
    path = tmp_path / "questions.csv"
    path.write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    table = read_own_table(path)
    assert [item.references for item in table.items] == [("rain",), ("two",)]
    assert table.reading in page


def test_a_label_is_one_class_however_its_accent_is_stored():
    labels = ("caf\u00e9", "cafe\u0301", "rain")
    items = read_own_table([{"audio": f"{at}.wav", "label": label} for at, label in enumerate(labels)]).items
    assert (items[1].choices, items[1].references) == (("caf\u00e9", "rain"), ("caf\u00e9",))
