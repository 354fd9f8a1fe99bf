"""The order and the looks of `--until`, and quick versions of the study in `benchmarks/stopping.py`."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.stopping import SCENARIOS, replay, simulate
from earmark.evaluate.looks import plan_looks
from earmark.scoring.against import decide
from earmark.scoring.aggregation import Grouping, ItemScoreSet
from earmark.scoring.rules import COST, ERROR_RATE, ItemScore, Rule
from earmark.types import Item
from tests.support.cli import earmark_cli
from tests.support.shared import shared_data


def items_of(tasks, cluster=lambda number: None):
    return [Item(str(n), (), tags={"task": str(task)}, cluster=cluster(n)) for n, task in enumerate(tasks)]


def ids(looks):
    return [{item.id for item in look.items} for look in looks]


@settings(max_examples=30)
@given(st.lists(st.integers(1, 12), min_size=2, max_size=60), st.integers(0, 99), st.booleans())
def test_each_item_comes_once_with_its_whole_cluster_in_any_order_of_the_rows(sizes, seed, averaged):
    clusters = [str(number) for number, size in enumerate(sizes) for _ in range(size)]
    items = items_of([n % 3 for n in range(len(clusters))], clusters.__getitem__)
    grouping = Grouping(average_over=("task",) if averaged else ())
    looks = plan_looks(items, grouping, "task", seed)
    assert Counter(item.id for look in looks for item in look.items) == Counter(item.id for item in items)
    assert sum(len({item.cluster for item in look.items}) for look in looks) == len(sizes)
    assert ids(plan_looks(items[::-1], grouping, "task", seed)) == ids(looks)
    assert len(looks) == 1 or len({item.cluster for item in looks[0].items}) >= 8


def test_tasks_come_in_proportion_and_small_ones_no_earlier():
    items = items_of(["a"] * 600 + ["b"] * 200 + list(range(200)))
    firsts = [plan_looks(items, Grouping(), "task", seed)[0] for seed in range(10)]
    counts = Counter(item.tags["task"] for look in firsts for item in look.items)
    assert (counts["a"] / 400, counts["b"] / 400) == pytest.approx((0.6, 0.2), abs=0.04)
    assert ids(firsts)[0] != ids(firsts)[1]


def test_a_mean_over_tasks_is_not_looked_at_before_each_task_has_items():
    items = items_of(["large"] * 994 + ["small"] * 6)
    first = plan_looks(items, Grouping(average_over=("task",)), "task", 0)[0]
    assert len(first.items) == 40
    assert sum(item.tags["task"] == "small" for item in first.items) >= 4


def test_small_clusters_do_not_decide_for_a_far_larger_one():
    items = items_of([0] * 600, lambda n: "large" if n < 300 else str(n // 5))
    assert all("0" in ids(plan_looks(items, Grouping(), None, seed))[0] for seed in range(5))


def score_set(scale, scores, level=0.05):
    pairs = list(zip(items_of([0] * len(scores)), scores, strict=True))
    return ItemScoreSet(Rule("wer", "careful", None, scale), pairs, level=level)


def test_a_steady_lead_that_one_lost_utterance_would_undo_decides_no_early_look():
    def verdict(count):
        ours = [ItemScore("scored", 1, 50)] * count
        theirs = [ItemScore("scored", 1 + n % 2, 50) for n in range(count)]
        return decide(*(score_set(ERROR_RATE, each, 0.003) for each in (ours, theirs)), Grouping()).verdict

    assert (verdict(100), verdict(2500)) == ("undecided", "better")


def test_on_a_scale_with_no_worst_score_a_failure_outweighs_any_lead():
    ours = [ItemScore.failed("broken"), *[ItemScore("scored", 1)] * 19]
    assert (
        decide(score_set(COST, ours), score_set(COST, [ItemScore("scored", 9)] * 20), Grouping()).verdict
        == "worse"
    )


@pytest.mark.parametrize("name", ["accuracy, 40 speakers", "accuracy, 40 very unequal speakers", "accuracy"])
def test_equal_systems_are_seldom_told_apart_and_the_intervals_hold(name):
    scenario = replace(SCENARIOS[name], items=300)
    found = simulate(scenario, 0, designs=1, runs=4000)["decided"]
    assert 0.02 < found["false verdicts"] <= 0.06
    assert min(found["difference covered"], found["score covered"]) >= 0.94


def test_real_models_far_apart_are_decided_on_a_quarter_of_mmau(tmp_path):
    names, command = ("gpt-4o-text-only", "r1-aqa"), lambda words: earmark_cli(*words).result
    ((*_, verdict, requests),) = replay(shared_data("mmau"), tmp_path, [0], names, command)
    # The official scorer gives them 34.8% and 64.5%.
    assert verdict == "better"
    assert requests <= 250
