"""A text file of sentences to speak, and the tables that are also saved as `.txt`."""

import pytest

import earmark
from earmark.data.reader import read_data
from tests.support.layouts import write_lines

pytestmark = pytest.mark.usefixtures("here")


def cells(*lines):
    return [dict(row.cells) for row in read_data(write_lines("lines.txt", *lines)).rows]


@pytest.mark.parametrize(
    "lines",
    [
        ["Good morning.", "It is raining."],
        ["Hello"],
        ["Yes, please", "No, thank you", "Well; perhaps"],
        ['"Stop," she said.', 'He is 6" taller.'],
        ["Say it again.", "Visit https://example.org today."],
        ["Good morning.", "Visit us, https://example.org", "Goodbye."],
        ["Good morning.", "Please open song.mp3", "Name:\tJohn", "Thank you.", "Goodbye."],
        ["1. Mai ist frei.", "3. Oktober auch."],
    ],
)
def test_every_line_is_a_text_to_speak(lines):
    assert cells(*lines, "") == [{"say": line} for line in lines]


def test_a_file_from_notepad_reads_the_same(here):
    (here / "lines.txt").write_bytes("Ça va ?\r\n\r\nTrès bien.".encode("utf-8-sig"))
    rows = read_data("lines.txt").rows
    assert [(row.place, row.cells["say"]) for row in rows] == [
        ("lines.txt, line 1", "Ça va ?"),
        ("lines.txt, line 3", "Très bien."),
    ]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_ids_are_not_spoken(gap):
    assert cells(f"utt_001{gap}Good morning.", f"utt_002{gap}Yes, please.") == [
        {"id": "utt_001", "say": "Good morning."},
        {"id": "utt_002", "say": "Yes, please."},
    ]


def test_the_numbers_of_a_list_are_not_spoken():
    found = cells(" 1. Good morning.", " 2. 3. Oktober.", "", "1) Goodbye.")
    assert found == [{"say": "Good morning."}, {"say": "3. Oktober."}, {"say": "Goodbye."}]


def test_what_may_be_an_id_or_a_word_is_refused():
    with pytest.raises(earmark.InputError, match='an id or a word, such as "step1"'):
        cells("step1 stir", "step2 bake")


@pytest.mark.parametrize(
    ("lines", "row"),
    [
        (["say", "Good morning."], {"say": "Good morning."}),
        (["id,say", "1,Good morning."], {"id": "1", "say": "Good morning."}),
        (["clip,words", "a.wav,hello"], {"clip": "a.wav", "words": "hello"}),
        (["name\twords", "first one\thello"], {"name": "first one", "words": "hello"}),
    ],
)
def test_a_table_keeps_its_header(lines, row):
    assert cells(*lines) == [row]
