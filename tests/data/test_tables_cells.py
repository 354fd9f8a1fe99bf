import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.data.tables import cell_text, parse_list, parse_seconds, strip_labels
from earmark.errors import InputError


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, ""), (float("nan"), ""), (1.0, "1.0"), (1, "1"), ("NA", "NA"), (["é"], '["é"]')],
)
def test_a_cell_reads_as_text(value, text):
    assert cell_text(value) == text


@pytest.mark.parametrize(
    ("value", "elements"),
    [
        (["a", 1.0], ["a", "1.0"]),
        ("[1.50, 2, 1e3]", ["1.50", "2", "1e3"]),
        ("['a, b', \"it's\", 007, None,]", ["a, b", "it's", "007", "None"]),
        ("['rain' 'wind']", ["rain", "wind"]),
        ("[]", []),
        ("[noise]", None),
        ("['a'] or ['b']", None),
        ("[len('abc')]", None),
        ("rain", None),
        (None, None),
    ],
)
def test_a_list_is_read_as_typed_and_anything_else_is_no_list(value, elements):
    assert parse_list(value) == elements


@given(st.lists(st.text()), st.sampled_from([repr, json.dumps]))
def test_a_written_list_reads_back(elements, write):
    assert parse_list(write(elements)) == elements


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (" ", None),
        (90, 90),
        ("1,5", 1.5),
        ("0,125", 0.125),
        ("2.5 s", 2.5),
        ("１．５", 1.5),
        ("1,300.75", 1300.75),
        ("1.300,75", 1300.75),
        ("01:30", 90),
        ("75:00", 4500),
        ("1:00:01,500", 3601.5),
    ],
)
def test_a_time_is_seconds_or_a_clock_reading(value, seconds):
    assert parse_seconds(value) == seconds


@pytest.mark.parametrize("value", ["-1", "soon", "1:75", "inf", "1e999", True])
def test_anything_else_is_no_time(value):
    with pytest.raises(InputError, match="is not a time"):
        parse_seconds(value)


def test_a_comma_before_three_digits_needs_a_known_convention():
    with pytest.raises(InputError, match=r"1\.500 or 1500"):
        parse_seconds("1,500")
    assert parse_seconds("1,500", decimal_comma=True) == 1.5


@pytest.mark.parametrize("form", ["({}) {}", "{}. {}", "{}.{}", "{}) {}", "{}: {}", "（{}）{}"])
def test_labels_in_sequence_are_stripped(form):
    assert strip_labels([form.format("A", "rain"), form.format("B", "wind")]) == ("rain", "wind")


@pytest.mark.parametrize(
    "choices",
    [
        ("A", "B"),
        ("A minor", "B flat"),
        ("A. Smith", "C. Jones"),
        ("(A) x", "y"),
        ("1.5", "2.5"),
        ("A.D.", "B.C."),
    ],
)
def test_what_only_looks_like_labels_is_kept(choices):
    assert strip_labels(choices) == choices
