import math
import random

import pytest
from scipy.special import stdtrit

from earmark.stats.student import two_sided_point


def test_the_point_is_scipys_to_eleven_digits() -> None:
    draw = random.Random(0)
    degrees = [1, 2, 3, 39, 1999, 2000, 2619, math.inf, *(10 ** draw.uniform(-0.5, 7) for _ in range(300))]
    for freedom in degrees:
        for level in (0.4, 0.05, 10 ** draw.uniform(-6, -1)):
            expected = -stdtrit(freedom, level / 2)
            assert two_sided_point(freedom, level) == pytest.approx(expected, rel=1e-11), (freedom, level)


@pytest.mark.parametrize("freedom", [0, math.nan])
def test_there_is_no_point_without_degrees_of_freedom(freedom: float) -> None:
    assert math.isnan(two_sided_point(freedom, 0.05))
