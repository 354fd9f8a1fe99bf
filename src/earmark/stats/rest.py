"""The jackknife of all items but a group's, for each of many groups, without a pass over them each time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from earmark.stats.intervals import (
    ROUNDING,
    Influence,
    Observation,
    cluster_units,
    influence,
    is_one_cluster,
    stratum_shares,
)

_Stratum = tuple[str, ...]
_Cells = dict[_Stratum, list[float]]
"""By stratum, a unit's value, its weight, its items, and those of them that have a weight."""


class Rest:
    """Within a stratum, the shift of a unit of a given weight is linear in its value.

    So such units are pooled into one row, with their number, mean and sum of squares. The rows are few, since
    weights are counts. A group then takes its units out of the rows, and adds what is left of each.
    """

    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observations, self._units = observations, cluster_units(observations)
        self._clusters = Counter(seen.cluster for seen in observations if seen.weight)
        self._cells = self._cells_of(range(len(observations)))
        self._strata = {key: at for at, key in enumerate(dict.fromkeys(o.stratum for o in observations))}
        pools: dict[Hashable, list[Hashable]] = defaultdict(list)
        for unit, cells in self._cells.items():
            alike = ((key, *cell[len(cells) == 1 :]) for key, cell in cells.items())
            pools[frozenset(alike)].append(unit)
        self._row_of = {unit: row for row, units in enumerate(pools.values()) for unit in units}
        self._counts = np.array([len(units) for units in pools.values()], float)
        table, squares = [], []
        for row, units in enumerate(pools.values()):
            for key, (_, weight, _, weighted) in self._cells[units[0]].items():
                values = [self._cells[unit][key][0] for unit in units]
                mean = fmean(values)
                table.append((row, self._strata[key], mean, weight, weighted))
                squares.append(sum((value - mean) ** 2 for value in values))
        self._table, self._squares = np.array(table, float), np.array(squares)
        self._first_cell = np.searchsorted(self._table[:, 0], np.arange(len(pools)))

    def without(self, group: Sequence[int]) -> Influence:
        """As `influence` gives for all but these positions. Only the units of the group are listed."""
        if self._leaves_one_cluster(group):
            positions = set(group)
            return influence([seen for at, seen in enumerate(self._observations) if at not in positions])
        table, squares, counts = self._table.copy(), self._squares.copy(), self._counts.copy()
        listed, added = list[Hashable](), list[tuple[float, ...]]()
        for unit, taken in self._cells_of(group).items():
            row, cells = self._row_of[unit], self._cells[unit]
            counts[row] -= 1
            if len(cells) == 1 and counts[row]:  # Welford's update, in reverse
                at, ((value, *_),) = self._first_cell[row], cells.values()
                away = value - table[at, 2]
                table[at, 2] -= away / counts[row]
                squares[at] -= away * (value - table[at, 2])
            left = {key: np.subtract(cell, taken.get(key, 0)) for key, cell in cells.items()}
            if rows := [
                (self._strata[key], v, w, weighted) for key, (v, w, n, weighted) in left.items() if n
            ]:
                added += [(len(counts) + len(listed), *each) for each in rows]
                listed.append(unit)
        squares[squares < ROUNDING * self._squares] = 0
        return self._jackknife(
            np.concatenate([table, np.reshape(added, (-1, 5))]),
            np.concatenate([squares, np.zeros(len(added))]),
            np.concatenate([counts, np.ones(len(listed))]),
            listed,
        )

    def _jackknife(
        self,
        table: NDArray[np.float64],
        squares: NDArray[np.float64],
        counts: NDArray[np.float64],
        listed: Sequence[Hashable],
    ) -> Influence:
        row, stratum = table[:, :2].T.astype(int)
        part, part_weight, weighted = table[:, 2:].T
        times = counts[row]
        units, total, weight, weighted_units = (
            np.bincount(stratum, times * each) for each in (1, part, part_weight, weighted > 0)
        )
        shares = stratum_shares(key for key, at in self._strata.items() if weighted_units[at])
        share = np.array([shares.get(key, 0.0) for key in self._strata])
        weight[weighted_units == 0] = 1
        means = total / weight
        value = float(share @ means)

        is_alone = (weighted_units[stratum] == 1) & (weighted > 0)
        is_compared = ~is_alone & (times > 0) & (share[stratum] > 0)
        factor = (share * np.sqrt(1 - 1 / np.maximum(units, 1)))[stratum]
        slope = is_compared * factor / np.where(is_compared, weight[stratum] - part_weight, 1)
        moves = slope * (part - means[stratum] * part_weight) + is_alone * (share * (means - value))[stratum]
        shifts = np.bincount(row, moves)
        leverages = np.bincount(row, (share / weight)[stratum] * part_weight) * (counts > 0)

        freedom = 0.0
        if counts @ (leverages > 0) > 1:
            terms = leverages**2 / (1 - leverages)
            freedom = max(1.0, 1 / float(counts @ leverages**2 + (counts @ terms) ** 2 - counts @ terms**2))
        pooled = len(self._counts)
        return Influence(
            value,
            dict(zip(listed, shifts[pooled:].tolist(), strict=True)),
            len(self._cells) < len(self._observations),
            freedom,
            unlisted=float(counts[:pooled] @ shifts[:pooled] ** 2 + squares @ slope**2),
        )

    def _cells_of(self, positions: Sequence[int]) -> dict[Hashable, _Cells]:
        cells: dict[Hashable, _Cells] = defaultdict(dict)
        for at in positions:
            seen = self._observations[at]
            cell = cells[self._units[at]].setdefault(seen.stratum, [0.0] * 4)
            for place, amount in enumerate((seen.value, seen.weight, 1, seen.weight > 0)):
                cell[place] += amount
        return cells

    def _leaves_one_cluster(self, group: Sequence[int]) -> bool:
        """Its items are then the units. That can be so for one or two groups only."""
        taken = Counter(seen.cluster for at in group if (seen := self._observations[at]).weight)
        if is_one_cluster(self._clusters) or len(self._clusters) > len(taken) + 1:
            return False
        return is_one_cluster(self._clusters - taken)
