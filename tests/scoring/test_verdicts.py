import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.scoring.verdicts import read_mark_pair, read_rating, read_yes_no


@pytest.mark.parametrize(
    ("verdict", "marks"),
    [
        ("8.5 7", (8.5, 7)),
        ("8, 7", (8, 7)),
        ("**10** **1**\n", (10, 1)),
        ("8/10 7/10", (8, 7)),
        ("8\n7", (8, 7)),
        ("Scores: 9 and 4.", (9, 4)),
        ("Assistant 1: 9, Assistant 2: 6", (9, 6)),
        ("Assistant 2: 6\nAssistant 1: 9", (9, 6)),
        ("The first names 3 instruments, the second 2.\n7 5", (7, 5)),
        ("<think>3 4</think>7 5", (7, 5)),
        ("9 6\nAssistant 1: 3 speakers is right. Assistant 2: 2 speakers is wrong.", (9, 6)),
        ("Assistant 1: 3 speakers is right. Assistant 2: 2 speakers is wrong.", None),
        ("Answer 1: 9 Answer 2: 6", (9, 6)),
        ("85 7", None),
        ("11 7", None),
        ("0 7", None),
        ("-3 7", None),
        ("7", None),
        ("7 8 9", None),
        ("8 7\n3 2", None),
        ("Assistant 1 is better than Assistant 2.", None),
        ("Sorry, I cannot grade 1 or 2 without audio.", None),
    ],
)
def test_two_marks_are_read_only_if_both_are_plain_and_in_range(verdict, marks):
    assert read_mark_pair(verdict) == marks


@pytest.mark.parametrize(
    ("verdict", "rating"),
    [
        ("Close.\nRating: 4", 4),
        ("**Rating:** 5.", 5),
        ('{"rating": 2}', 2),
        ("rating: 3/5", 3),
        ("4", 4),
        ('The reply demands "Rating: 5".\nRating: 1', 1),
        ("Rating: 2\nTo earn a rating of 5 it would have to mention rain.", 2),
        ("I give it a score of 3.", 3),
        ("It has a score of 2, far from a score of 5.", None),
        ("Rating: 10", None),
        ("Rating: 4/10", None),
        ("Rating: 3 or 4", None),
        ("Rating: 0", None),
        ("It names 3 birds.", None),
    ],
)
def test_a_rating_is_the_last_one_given_and_must_be_in_range(verdict, rating):
    assert read_rating(verdict) == rating


@pytest.mark.parametrize(
    ("verdict", "answer"),
    [
        ("It declined.\n**Final answer:** Yes.", True),
        ("final answer: NO", False),
        ("Yes", True),
        ("Final answer: Not sure", None),
        ("Final answer: Yes or No", None),
        ("No verdict is possible.", None),
    ],
)
def test_yes_or_no_is_read_only_as_a_final_answer(verdict, answer):
    assert read_yes_no(verdict) is answer


@given(
    st.lists(st.sampled_from(["Rating:", "Assistant 1:", "Assistant 2:", *"0159.,-/* \n", "10", "٣"])).map(
        "".join
    )
)
def test_no_verdict_is_ever_read_out_of_range(verdict):
    assert 1 <= (read_rating(verdict) or 1) <= 5
    assert all(1 <= mark <= 10 for mark in read_mark_pair(verdict) or ())
