import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from scipy import stats
from statsmodels.regression.linear_model import WLS
from statsmodels.stats.proportion import proportion_confint

import earmark
from earmark.scoring.aggregation import Grouping, ItemScoreSet, aggregate
from earmark.scoring.bleu import BLEU, score_translation
from earmark.scoring.rules import ERROR_RATE
from earmark.stats.intervals import (
    Observation,
    average,
    estimate_from_counts,
    estimate_mean,
    estimate_proportion,
)
from earmark.stats.significance import Contrast
from earmark.types import Item
from tests.support.shared import shared_data
from tests.support.tables import read_rows


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 20), (7, 20), (20, 20), (660, 1000)])
def test_accuracy_over_independent_items_has_wilsons_interval(right, total):
    found = estimate_proportion([Observation(float(i < right)) for i in range(total)])
    assert (found.low, found.high) == pytest.approx(proportion_confint(right, total, method="wilson"))


def test_a_mean_over_independent_items_has_students_interval():
    values = np.random.default_rng(0).normal(3, 1, 12)
    found = estimate_mean([Observation(value) for value in values])
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_long_tail_moves_its_own_bound_to_where_the_bca_bootstrap_puts_it():
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 1, 300)
    expected = stats.bootstrap([values], np.mean, n_resamples=20_000, rng=rng).confidence_interval.high
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = estimate_mean([Observation(value) for value in values.tolist()])
    assert found.high - high == pytest.approx(expected - high, rel=0.25)
    assert found.low == pytest.approx(low)
    mirrored = estimate_mean([Observation(-value) for value in values.tolist()])
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low))


def test_a_short_tail_is_not_taken_to_reach_the_end_of_the_scale():
    pesq = [4.55, 4.53, 4.52, 4.5, 4.5, 4.49, 4.47, 4.46, 4.45, 4.4, 4.25, 3.95]
    low = stats.ttest_1samp(pesq, 0).confidence_interval().low
    assert min(pesq) < estimate_mean([Observation(value) for value in pesq], 1, 4.64).low < low


@given(st.floats(-12, 12), st.floats(-1, 1), st.integers(3, 500), st.sampled_from([0.05, 0.003]))
def test_a_skewed_contrast_is_significant_just_where_its_interval_lacks_zero(value, skew, freedom, level):
    found = Contrast(value, 1.0, freedom, level, round(skew, 3))
    assert (found.p < 0.05) == (found.bounds[0] > 0 or found.bounds[1] < 0)


@pytest.mark.parametrize("clips", [30, 100, 300])
def test_the_interval_of_a_sample_of_real_transcripts_covers_the_whole_sets_wer(clips, real_errors):
    rng, (words, errors) = np.random.default_rng(clips), real_errors
    samples = rng.integers(len(words), size=(400, clips))
    found = [
        ERROR_RATE.estimate(list(map(Observation, errors[at].tolist(), words[at].tolist()))) for at in samples
    ]
    assert np.mean([each.low <= errors.sum() / words.sum() <= each.high for each in found]) >= 0.94


@pytest.fixture(scope="module")
def real_errors():
    rows = read_rows(shared_data("asr") / "librispeech-clean-midashenglm.jsonl")
    pairs = [[re.findall(r"[A-Z']+", row[key].upper()) for key in ("text", "model_output")] for row in rows]
    return np.array([(len(said), Levenshtein.distance(said, heard)) for said, heard in pairs]).T


def test_equal_clusters_give_students_interval_on_the_cluster_means():
    table = np.random.default_rng(1).normal(0, 1, (6, 1)) + np.random.default_rng(2).normal(0, 1, (6, 9))
    found = estimate_mean([Observation(x, 1, speaker) for speaker, row in enumerate(table) for x in row])
    expected = stats.ttest_1samp(table.mean(axis=1), 0).confidence_interval()
    assert (found.low, found.high, found.clusters) == pytest.approx((*expected, 6))


def test_a_clustered_error_rate_has_the_jackknife_interval_of_a_weighted_regression():
    rng = np.random.default_rng(4)
    speakers, words = np.repeat(range(8), 5), rng.integers(5, 35, 40)
    errors = rng.poisson(rng.gamma(9, 0.17 / 9, 8)[speakers] * words)

    def fit(rows):
        return WLS((errors / words)[rows], np.ones(rows.sum()), weights=words[rows]).fit().params[0]

    rate = fit(speakers >= 0)
    error = np.sqrt(7 / 8 * sum((fit(speakers != speaker) - rate) ** 2 for speaker in range(8)))
    # Bell and McCaffrey's degrees of freedom, in matrix form.
    root = np.sqrt(np.bincount(speakers, words) / words.sum())
    adjusted = (np.eye(8) - np.outer(root, root)) * root / np.sqrt(1 - root**2)
    eigenvalues = np.linalg.eigvalsh(adjusted.T @ adjusted)
    freedom = eigenvalues.sum() ** 2 / (eigenvalues**2).sum()
    found = estimate_mean(list(map(Observation, errors.tolist(), words.tolist(), speakers.tolist())))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, freedom, rate, error))


def test_one_speakers_own_score_rests_on_its_items():
    values = [1.0, 2.0, 4.0, 8.0]
    found = estimate_mean([Observation(value, 1, "ana") for value in values])
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert found.clusters is None


def test_clusters_that_agree_give_no_narrower_an_interval_than_independent_items():
    found = estimate_proportion(
        [Observation(float(i < 25 + (c == 0)), 1, c) for c in range(20) for i in range(50)]
    )
    assert (found.low, found.high) == pytest.approx(proportion_confint(501, 1000, method="wilson"))


def test_equal_marks_leave_room_for_the_items_not_seen():
    found = estimate_mean([Observation(5)] * 10, floor=1, ceiling=5)
    least_share_of_fives = proportion_confint(10, 10, method="beta")[0]
    assert (found.low, found.high) == pytest.approx((1 + 4 * least_share_of_fives, 5))


def test_strata_are_averaged_level_by_level():
    item_scores = {
        ("speech", "age"): [1, 1, 1, 0],
        ("speech", "sex"): [0, 1],
        ("music", "key"): [0, 0, 0, 0, 1],
    }
    observations = [
        Observation(item_score, stratum=path) for path, found in item_scores.items() for item_score in found
    ]
    assert average(observations) == pytest.approx(((0.75 + 0.5) / 2 + 0.2) / 2)


def marks_by_speaker(rng, clusters):
    effects = rng.normal(3, 0.7, clusters)
    return [
        Observation(item_score, 1, speaker)
        for speaker, effect in enumerate(effects)
        for item_score in rng.normal(effect, 1, rng.integers(2, 12)).tolist()
    ]


def word_errors_by_speaker(rng, clusters, shape=9):
    observations = []
    for speaker, rate in enumerate(rng.gamma(shape, 0.17 / shape, clusters)):
        words = rng.integers(5, 35, rng.integers(3, 10))
        counted = zip(rng.poisson(rate * words).tolist(), words.tolist(), strict=True)
        observations += [Observation(errors, length, speaker) for errors, length in counted]
    return observations


def answers_by_recording(rng, clusters, beta=(3.5, 1.5), sizes=(6, 14)):
    return [
        Observation(float(right), 1, recording)
        for recording, chance in enumerate(rng.beta(*beta, clusters))
        for right in rng.random(rng.integers(*sizes)) < chance
    ]


@pytest.mark.parametrize("clusters", [5, 10, 50])
@pytest.mark.parametrize(
    ("simulate", "estimate", "truth"),
    [
        (marks_by_speaker, estimate_mean, 3),
        (word_errors_by_speaker, estimate_mean, 0.17),
        (answers_by_recording, estimate_proportion, 0.7),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(simulate, estimate, truth, clusters):
    rng = np.random.default_rng(clusters)
    found = [estimate(simulate(rng, clusters)) for _ in range(1000 if clusters == 50 else 3000)]
    assert 0.93 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.97


def test_the_interval_of_a_mean_of_tasks_covers_the_truth():
    rng, tasks = np.random.default_rng(0), {"a": (0.9, 80), "b": (0.5, 15), "c": (0.4, 30)}
    found = [
        estimate_proportion(
            [
                Observation(float(x), stratum=(task,))
                for task, (p, n) in tasks.items()
                for x in rng.random(n) < p
            ]
        )
        for _ in range(1500)
    ]
    assert 0.93 <= np.mean([each.low <= 0.6 <= each.high for each in found]) <= 0.97


def test_the_bootstrap_of_a_mean_is_near_students_interval():
    values = np.random.default_rng(3).normal(10, 2, 200)
    found = estimate_from_counts(
        [Observation(0)] * 200,
        [(value,) for value in values],
        lambda rows, drawn: drawn @ rows[:, 0] / drawn.sum(),
    )
    assert found.value == pytest.approx(values.mean())
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    assert (found.low, found.high) == pytest.approx(expected, abs=0.05)


observed = st.builds(
    Observation,
    value=st.sampled_from([0.0, 1.0]),
    weight=st.just(1.0),
    cluster=st.sampled_from([None, "a", "b", "c"]),
    stratum=st.sampled_from([("x",), ("y",), ("z",)]),
)


@given(st.lists(observed, min_size=1, max_size=30))
def test_an_accuracys_interval_is_open_and_holds_its_value(observations):
    found = estimate_proportion(observations)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


@given(st.lists(observed, min_size=2, max_size=30), st.randoms())
def test_the_order_of_items_changes_nothing(observations, random):
    first, second = estimate_mean(observations), estimate_mean(random.sample(observations, len(observations)))
    assert (first.value, first.low, first.high) == pytest.approx((second.value, second.low, second.high))


def spoken(replies, reference="the red kite rose", speakers=None):
    rows = [
        {"id": i, "audio": (np.zeros(320, np.float32), 16000), "text": reference}
        | ({"speaker": speakers[i]} if speakers else {})
        for i in range(len(replies))
    ]
    return earmark.run(rows, lambda request: replies[int(request.item_id)], progress=False).score()


@pytest.mark.parametrize(("clips", "speakers", "units"), [(2, None, 2), (30, None, 30), (6, "aabbcc", 3)])
def test_error_free_clips_leave_room_for_a_share_that_is_all_wrong(here, clips, speakers, units):
    found = spoken(["the red kite rose"] * clips, speakers=speakers)
    assert (found.low, found.high) == pytest.approx(proportion_confint(0, units, method="beta"))


def test_equal_error_rates_leave_room_on_both_sides(here):
    found = spoken(["the red kite fell"] * 3)
    assert 0 < found.low < found.value == 0.25 < found.high


def test_equal_values_on_an_open_scale_have_no_interval():
    found = estimate_mean([Observation(61.2)] * 3)
    assert (found.low, found.high) == (None, None)


@pytest.mark.parametrize("clips", [2, 5, 20])
def test_the_interval_of_a_rarely_wrong_recogniser_covers_the_truth(clips):
    rng, rate = np.random.default_rng(clips), 0.01
    found = [
        ERROR_RATE.estimate([Observation(errors, 12) for errors in rng.binomial(12, rate, clips).tolist()])
        for _ in range(1000)
    ]
    assert np.mean([each.low <= rate <= each.high for each in found]) >= 0.95


def test_a_corpus_metric_of_perfect_items_has_an_open_interval():
    scored_items = [(Item(str(i), ("?",)), score_translation("a b c d e", ["a b c d e"])) for i in range(4)]
    (found,) = aggregate(ItemScoreSet(BLEU, scored_items), Grouping())
    assert (found.low, found.high) == pytest.approx((100 * proportion_confint(4, 4, method="beta")[0], 100))
