"""Student's t, without SciPy: loading that and NumPy takes a sixth of the time to score a test set."""

import math
from itertools import count
from statistics import NormalDist

_PRECISION = 1e-14
# From here on the expansion is the more exact way, since differences of log-gammas lose digits.
_MANY_DEGREES = 2000


def two_sided_point(degrees_of_freedom: float, level: float) -> float:
    """The t that |T| exceeds with the chance `level`, to twelve digits. The degrees need not be whole."""
    point = -NormalDist().inv_cdf(level / 2)
    if degrees_of_freedom >= _MANY_DEGREES:
        return _expanded(point, degrees_of_freedom)
    if not degrees_of_freedom > 0:
        return math.nan
    # Newton's method on logarithms, in which the tail is concave and nearly straight.
    while True:
        log_tail, slope = _log_tail(point, degrees_of_freedom)
        step = (math.log(level) - log_tail) / slope
        point *= math.exp(step)
        if not step * step > _PRECISION:
            return point


def _expanded(z: float, degrees: float) -> float:
    """Fisher's series in 1 / degrees (Abramowitz and Stegun, 26.7.5)."""
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def _log_tail(t: float, degrees: float) -> tuple[float, float]:
    """log P(|T| > t), and its slope in log t. The chance is an incomplete beta function (26.5.8 there)."""
    a, ratio = degrees / 2, t * t / degrees
    x = 1 / (1 + ratio)
    # The continued fraction, by Lentz's method.
    fraction, above, below = 1.0, 1.0, 0.0
    for place in count(1):
        m = place // 2
        term = (
            x * (-(a + m) * (a + m + 0.5) if place % 2 else m * (0.5 - m)) / ((a + place - 1) * (a + place))
        )
        above, below = 1 + term / above, 1 / (1 + term * below)
        fraction *= above * below
        if place % 2 and not abs(above * below - 1) > _PRECISION:
            break
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    log_front = math.log(ratio) / 2 - (a + 0.5) * math.log1p(ratio) - log_beta
    return log_front - math.log(a * fraction), -degrees * fraction
