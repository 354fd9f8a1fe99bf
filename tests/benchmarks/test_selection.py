from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.benchmarks.selection import keep_where, sample
from earmark.errors import InputError
from earmark.types import Item

ITEMS = [
    Item(f"{task}{i}", (), tags={"task": task})
    for task, n in {"a": 60, "b": 30, "c": 10}.items()
    for i in range(n)
]


def ids(limit=None, per_task=None, seed=0):
    return {item.id for item in sample(ITEMS, "task", limit, per_task, seed)}


def test_a_sample_holds_each_task_in_proportion():
    assert Counter(item_id[0] for item_id in ids(20)) == {"a": 12, "b": 6, "c": 2}


def test_even_a_tiny_sample_holds_every_task():
    assert {item_id[0] for item_id in ids(3)} == {"a", "b", "c"}


def test_a_limit_per_task_caps_each_task():
    assert Counter(item_id[0] for item_id in ids(per_task=15)) == {"a": 15, "b": 15, "c": 10}


def test_a_sample_depends_on_the_seed_and_is_not_the_first_items():
    assert ids(20) != ids(20, seed=1)
    assert not {f"a{i}" for i in range(12)} <= ids(20)


@given(st.integers(1, 100), st.integers(0, 50), st.integers(0, 9))
def test_a_smaller_sample_lies_inside_a_larger_one(limit, more, seed):
    assert len(ids(limit, seed=seed)) == limit
    assert ids(limit, seed=seed) <= ids(limit + more, seed=seed)
    assert ids(per_task=limit, seed=seed) <= ids(per_task=limit + more, seed=seed)


def test_a_filter_that_matches_nothing_lists_what_there_is():
    assert len(keep_where(ITEMS, {"task": ["b", "c"]})) == 40
    with pytest.raises(InputError, match="Its values are: a, b, c"):
        keep_where(ITEMS, {"task": ["d"]})
    with pytest.raises(InputError, match="The tags are: task"):
        keep_where(ITEMS, {"topic": ["a"]})
