"""Tables of texts to speak, and Seed-TTS-eval's lists."""

from pathlib import Path

import pytest

from earmark.benchmarks.base import LoadOptions
from earmark.benchmarks.table.benchmark import open_table
from earmark.data.reader import read_data
from earmark.errors import InputError
from earmark.scoring.synthesis import reading_of, voice_of


def read(folder, text, name="t.csv", **columns):
    (folder / name).write_bytes(text.encode())
    benchmark, layout = open_table(read_data(folder / name), columns, needs_media=True)
    return layout.kind, benchmark.load(LoadOptions()).items


def fields(item):
    clips = (voice_of(item), reading_of(item))
    return (
        item.id,
        item.question,
        item.source.get("voice_text"),
        *(clip and Path(clip.path).name for clip in clips),
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('n|Hi, "you".', ("n", 'Hi, "you".', None, None, None)),
        ("n|Cafe\u0301", ("n", "Caf\xe9", None, None, None)),
        ("n.wav|Hi.|v.wav", ("n", "Hi.", None, "v.wav", None)),
        ("n|Words.|p/v.wav|Hi.", ("n", "Hi.", "Words.", "v.wav", None)),
        ("n|Words.|p/v.wav|Hi.|w/r.wav", ("n", "Hi.", "Words.", "v.wav", "r.wav")),
        ("\ufeff\r\nn | Words. | p\\v.wav | Hi. |\r\n||||\r\n", ("n", "Hi.", "Words.", "v.wav", None)),
    ],
)
def test_a_lists_fields_are_known_by_their_count(tmp_path, line, expected):
    kind, (item,) = read(tmp_path, line, "meta.lst")
    assert (kind, fields(item)) == ("synthesis", expected)


@pytest.mark.parametrize("line", ["n|a|b", "n|Words.|v.wav|Hi|there", "n|v.wav", "n", "n|a|v.wav|b|c|r.wav"])
def test_a_line_with_a_stray_or_lost_bar_is_refused(tmp_path, line):
    with pytest.raises(InputError, match=r"meta\.lst, line 2: .*NAME\|TEXT"):
        read(tmp_path, f"m|Hi.\n{line}\n", "meta.lst")


def test_items_are_clustered_by_voice_unless_there_is_only_one(tmp_path):
    _, items = read(tmp_path, "a|One.|x.wav\nb|Two.|x.wav\nc|Three.|y.wav\n", "meta.lst")
    assert [item.cluster for item in items] == ["x.wav", "x.wav", "y.wav"]
    _, items = read(tmp_path, "say,voice\nOne.,x.wav\nTwo.,x.wav\n")
    assert [item.cluster for item in items] == [None, None]


def test_a_corpus_becomes_texts_with_readings_or_with_voices(tmp_path):
    table = "audio,text,start,end\nwavs/a.wav,One.,,\nlong.wav,Two.,1,2\n"
    _, (whole, cut) = read(tmp_path, table, say="text")
    assert fields(whole) == ("wavs/a", "One.", None, None, "a.wav")
    assert (reading_of(cut).start_s, reading_of(cut).end_s) == (1, 2)
    _, (whole, _) = read(tmp_path, table, say="text", voice="audio")
    assert fields(whole)[3:] == ("a.wav", None)


def test_ids_do_not_depend_on_the_order_of_the_rows(tmp_path):
    rows = ["Hi.,x.wav", "Hi.,y.wav", "Bye.,x.wav"]
    one, other = (
        {*map(fields, read(tmp_path, "\n".join(["say,voice", *each]))[1])} for each in (rows, rows[::-1])
    )
    assert one == other
    assert len({item_id for item_id, *_ in one}) == 3


def test_a_voices_name_is_refused_until_it_is_made_a_tag(tmp_path):
    with pytest.raises(InputError, match=r'row 2: "voice" holds "nova".*--column voice='):
        read(tmp_path, "say,voice\nHi.,nova\n")
    assert read(tmp_path, "say,voice\nHi.,nova\n", voice="")[1][0].tags == {"voice": "nova"}


def test_say_is_a_tag_beside_questions_or_when_switched_off(tmp_path):
    assert read(tmp_path, "audio,question,answer,say\na.wav,Who?,Ann,x\n")[0] == "open"
    assert read(tmp_path, "audio,text,say\na.wav,Hi,x\n", say="")[0] == "transcription"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("今天很好。", "zh"),
        ("今日は晴れです。", None),
        ("Please send the parcel to our café in Zürich.\nWhat is that?", "en"),
        ("Le thé est prêt.\nWhat is that?", None),
        ("请打开 the door\nWhat is that?", None),
    ],
)
def test_only_a_sure_language_is_assumed(tmp_path, text, language):
    assert read(tmp_path, f"say\n{text}\n")[1][0].language == language
