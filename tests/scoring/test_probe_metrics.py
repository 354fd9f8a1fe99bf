import numpy as np
import pytest
from sklearn import metrics

from earmark.scoring.probe_metrics import average_precision, macro_f1, r_squared, roc_auc

TAG_METRICS = [(roc_auc, metrics.roc_auc_score), (average_precision, metrics.average_precision_score)]


@pytest.fixture(params=range(3))
def generator(request):
    return np.random.default_rng(request.param)


def draw(generator, clips):
    return np.bincount(generator.integers(clips, size=clips), minlength=clips)


def test_macro_f1_equals_scikit_learns(generator):
    rows, weights = generator.integers(-1, 6, size=(200, 2)), draw(generator, 200)
    expected = metrics.f1_score(*rows.T, average="macro", sample_weight=weights)
    assert macro_f1(rows.astype(float), weights) == pytest.approx(expected)


def test_macro_f1_counts_a_class_that_is_only_predicted_but_not_one_that_was_not_drawn():
    rows = np.array([[0.0, 0.0], [0.0, 1.0], [2.0, 2.0]])
    assert macro_f1(rows, np.array([1, 1, 0])) == pytest.approx((2 / 3 + 0) / 2)


def test_r_squared_equals_scikit_learns(generator):
    rows, weights = generator.normal(size=(200, 2)).cumsum(axis=1), draw(generator, 200)
    assert r_squared(rows, weights) == pytest.approx(metrics.r2_score(*rows.T, sample_weight=weights))


def test_r_squared_is_undefined_where_the_drawn_gold_values_are_equal():
    assert r_squared(np.array([[0.1, 0.0], [0.1, 1.0], [5.0, 5.0]]), np.array([1, 2, 0])) is None


@pytest.mark.parametrize(("metric", "reference"), TAG_METRICS)
@pytest.mark.parametrize("decimals", [0, 12], ids=["ties", "no ties"])
def test_tag_metrics_equal_scikit_learns_for_each_draw(generator, metric, reference, decimals):
    gold = generator.random((200, 4)) < 0.3
    scores = (gold + generator.normal(size=gold.shape)).round(decimals)
    for weights in draw(generator, 200), draw(generator, 200):
        expected = reference(gold, scores, average="macro", sample_weight=weights)
        assert metric(np.hstack([gold, scores]), weights) == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "reference"), TAG_METRICS)
def test_tags_without_both_classes_in_the_draw_are_left_out(metric, reference):
    gold = np.array([[1, 0, 1, 0], [0, 0, 1, 0], [1, 0, 1, 0], [0, 0, 1, 1]])
    scores = np.tile([[0.9], [0.5], [0.1], [1.0]], 4)
    rows = np.hstack([gold, scores])
    assert metric(rows, np.array([1, 1, 1, 0])) == pytest.approx(reference(gold[:3, 0], scores[:3, 0]))
    assert metric(rows, np.array([2, 0, 2, 0])) is None


@pytest.mark.parametrize("metric", [macro_f1, r_squared, roc_auc, average_precision])
@pytest.mark.parametrize("clips", [0, 2])
def test_no_metric_is_defined_on_nothing(metric, clips):
    assert metric(np.eye(2)[:clips], np.zeros(clips, dtype=int)) is None
