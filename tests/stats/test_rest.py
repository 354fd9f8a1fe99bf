import warnings

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from earmark.stats.intervals import Observation, influence
from earmark.stats.rest import Rest
from earmark.stats.significance import Moments, group_contrast, independent_t_test

observed = st.builds(
    Observation,
    value=st.sampled_from([0.0, 1.0, 0.1, 37.0]),
    weight=st.sampled_from([1.0, 1.0, 1.0, 0.0, 7.0]),
    cluster=st.sampled_from([None, None, "a", "b", "c", "d"]),
    stratum=st.sampled_from([("x", "1"), ("x", "1"), ("x", "2"), ("y", "1")]),
)


@settings(max_examples=200)
@given(st.lists(observed, min_size=1, max_size=8), st.lists(observed, min_size=1, max_size=25))
def test_the_pooled_rest_gives_the_gap_of_a_jackknife_over_its_own_items(group, others):
    assume(all(any(seen.weight for seen in side) for side in (group, others)))
    found, expected = (
        group_contrast(influence(group), rest)
        for rest in (Rest([*group, *others]).without(range(len(group))), influence(others))
    )
    assert (found.value, found.error, found.degrees_of_freedom) == pytest.approx(
        (expected.value, expected.error, expected.degrees_of_freedom), abs=1e-9
    )


values = st.lists(st.sampled_from([0.0, 1.0, 0.25, 12.5]), min_size=1, max_size=8)


@given(values, values, st.booleans())
def test_t_tests_against_the_rest_are_scipys(group, others, pooled):
    ours = Moments.of(group)
    found = independent_t_test(ours, Moments.of(group + others).without(ours), pooled=pooled)
    with warnings.catch_warnings(action="ignore"):
        expected = ttest_ind(group, others, equal_var=pooled)
    if np.isfinite(expected.statistic):
        assert (found.t, found.df, found.p) == pytest.approx(
            (expected.statistic, expected.df, expected.pvalue), abs=1e-9
        )
    else:
        assert found.p is None
