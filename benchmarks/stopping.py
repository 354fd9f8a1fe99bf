"""How often `--until` is wrong, and how much it saves: `python -m benchmarks.stopping`.

The simulation takes its order, looks and levels from Earmark, and repeats the intervals in NumPy, for
thousands of runs at once. It stops if they differ from Earmark's own on a run of each design.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.stats import t as student

import earmark
from earmark.evaluate.looks import plan_looks
from earmark.media.audio import encode_audio
from earmark.results.run import unwrap
from earmark.scoring.against import decide
from earmark.scoring.aggregation import Grouping, ItemScoreSet, aggregate
from earmark.scoring.rules import ERROR_RATE, SHARE, ItemScore, Rule, Scale
from earmark.types import Audio, Item

SCALES = {"accuracy": SHARE, "wer": ERROR_RATE, "rating": Scale(1, 10)}


@dataclass(frozen=True)
class Scenario:
    metric: str
    clusters: int = 0
    unevenness: float = 0.3
    """The spread of the logarithms of the clusters' sizes."""
    averaged_tasks: int = 0
    items: int = 1000
    runaways: float = 0.0
    """The share of transcripts that gain 20 to 200 words."""
    rival_runs_away: bool = True
    real: bool = False
    """Whether the words and errors are drawn from real transcripts, with `--transcripts`."""


SCENARIOS = {
    "accuracy": Scenario("accuracy"),
    "accuracy, 200 recordings": Scenario("accuracy", 200),
    "accuracy, 40 speakers": Scenario("accuracy", 40),
    "accuracy, 12 speakers": Scenario("accuracy", 12),
    "accuracy, 40 very unequal speakers": Scenario("accuracy", 40, 1.3),
    "accuracy, mean of 15 unequal tasks": Scenario("accuracy", averaged_tasks=15),
    "accuracy, mean of 15 tasks, 60 speakers": Scenario("accuracy", 60, averaged_tasks=15),
    "WER": Scenario("wer", items=2600),
    "WER, 40 speakers": Scenario("wer", 40, items=2600),
    "WER, runaway replies": Scenario("wer", items=2600, runaways=0.003),
    "WER, runaway replies, 40 speakers": Scenario("wer", 40, items=2600, runaways=0.003),
    "WER, runaway replies of one system": Scenario("wer", items=2600, runaways=0.003, rival_runs_away=False),
    "WER, rarer runaway replies": Scenario("wer", items=2600, runaways=0.001),
    "WER, real errors": Scenario("wer", items=2600, real=True),
    "WER, real errors, 100 clips": Scenario("wer", items=100, real=True),
    "ratings from 1 to 10": Scenario("rating"),
    "ratings, 100 recordings": Scenario("rating", 100),
}


class Design:
    """One benchmark of a scenario, with its items in the order in which they are asked."""

    def __init__(self, scenario, seed, real=None):
        self.scenario, self.scale = scenario, SCALES[scenario.metric]
        self.random = random = np.random.default_rng(seed)

        def draw(kinds, spread):
            shares = random.lognormal(0, spread, kinds)
            return random.choice(kinds, scenario.items, p=shares / shares.sum())

        tasks = draw(scenario.averaged_tasks or 3, 0.8)
        clusters = draw(scenario.clusters, scenario.unevenness) if scenario.clusters else None
        items = [
            Item(
                str(at), (), tags={"task": str(task)}, cluster=None if clusters is None else str(clusters[at])
            )
            for at, task in enumerate(tasks)
        ]
        self.grouping = Grouping(average_over=("task",) if scenario.averaged_tasks else ())
        looks = plan_looks(items, self.grouping, "task", seed)
        self.items = [item for look in looks for item in look.items]
        self.sizes = np.cumsum([len(look.items) for look in looks])
        self.levels = [look.level for look in looks]
        self.task = np.array([int(item.tags["task"]) for item in self.items])
        self.unit = np.unique([item.cluster or item.id for item in self.items], return_inverse=True)[1]
        words = 1 + random.gamma(2.5, 8, scenario.items).astype(int)
        self.weights = words.astype(float) if scenario.metric == "wer" else np.ones(scenario.items)
        self.real = real

    def draw_systems(self, runs, lead):
        """Two arrays of item values and one of weights. A row is one run's, or a lone row that of all."""
        random, shape, scenario = self.random, (runs, len(self.items)), self.scenario
        if scenario.real:  # each system has the errors of some real utterance of the same length
            words, errors = self.real
            weights = random.choice(words, shape)
            first, last = (np.searchsorted(words, weights, side) for side in ("left", "right"))
            new, old = (errors[random.integers(first, last)] for _ in range(2))
            return random.binomial(new, np.exp(-0.7 * lead)).astype(float), old.astype(float), weights * 1.0

        def by_cluster(spread):  # each system has speakers that suit it
            return random.normal(0, spread, (runs, self.unit.max() + 1))[:, self.unit] * bool(
                scenario.clusters
            )

        ease = random.normal(0, 0.7, shape) + by_cluster(0.4) + 0.3 * np.cos(self.task)
        new, old = (
            self._values(
                ease + by_cluster(0.3) + random.normal(its, 0.7, shape), scenario.runaways * runs_away
            )
            for its, runs_away in ((lead, True), (0, scenario.rival_runs_away))
        )
        if scenario.metric != "wer":
            self._balance(new, old)
        return new, old, self.weights[None]

    def _values(self, skill, runaways):
        if self.scenario.metric == "accuracy":
            return (skill > -0.3).astype(float)
        if self.scenario.metric == "rating":
            return np.clip(np.round(7 + 2 * skill), 1, 10)
        errors = self.random.poisson(self.weights * 0.06 * np.exp(-0.7 * skill))
        runaway = self.random.random(skill.shape) < runaways
        return (errors + runaway * self.random.integers(20, 200, skill.shape)).astype(float)

    def _balance(self, new, old):
        """In each run, a task's lone items change places as the earlier system's scores have them do."""
        score = self.jackknife(old, self.weights[None], len(self.items))[0]
        is_lone = np.bincount(self.unit)[self.unit] == 1
        for task in np.unique(self.task[is_lone]):
            places = np.flatnonzero(is_lone & (self.task == task))
            is_easy, spread = old[:, places] > score[:, None], 0
            for alike in (is_easy, ~is_easy):
                rank = alike.cumsum(1) - self.random.random((len(old), 1))
                spread += alike * rank / np.maximum(1, alike.sum(1, keepdims=True))
            for values in (new, old):
                values[:, places] = np.take_along_axis(values[:, places], spread.argsort(1), 1)

    def jackknife(self, values, weights, size):
        """On the first items: each run's score, its shift for each unit, and the degrees of freedom."""
        unit = np.unique(self.unit[:size], return_inverse=True)[1]

        def by_unit(members):
            members = members[np.argsort(unit[members], kind="stable")]
            units, starts = np.unique(unit[members], return_index=True)
            return units, *(np.add.reduceat(x[:, members], starts, 1) for x in (values, weights))

        if self.scenario.averaged_tasks:
            cells = [
                by_unit(np.flatnonzero(self.task[:size] == task)) for task in np.unique(self.task[:size])
            ]
        elif self.scenario.clusters:
            cells = [by_unit(np.arange(size))]
        else:
            cells = [(slice(None), values[:, :size], weights[:, :size])]
        totals = [[x.sum(1, keepdims=True) for x in cell[1:]] for cell in cells]
        score = np.mean([total / weight for total, weight in totals], 0)
        shifts, leverages = (np.zeros((len(x), unit.max() + 1)) for x in (values, weights))
        for (total, weight), (units, parts, part_weights) in zip(totals, cells, strict=True):
            leverages[:, units] += part_weights / weight / len(cells)
            if parts.shape[1] == 1:
                shifts[:, units] += (total / weight - score) / len(cells)
            else:
                factor = math.sqrt(1 - 1 / parts.shape[1]) / len(cells) / (weight - part_weights)
                shifts[:, units] += (parts - total / weight * part_weights) * factor
        squares = leverages * leverages
        terms = squares / (1 - leverages)
        freedom = 1 / (squares.sum(1) + terms.sum(1) ** 2 - dot(terms, terms))
        return score[:, 0], shifts, np.maximum(1, freedom)

    def margins(self, shifts, error, freedom, level):
        """Below and above each run's estimate; and the skewness."""
        quantile, count = student.isf(level / 2, freedom), shifts.shape[1]
        centred = shifts - shifts.mean(1, keepdims=True)
        skew = dot(centred, centred * centred) / dot(centred, centred) ** 1.5
        skew *= math.sqrt(count * (count - 1)) / (count - 2)
        by_chance = math.sqrt(6 * (count - 1) / ((count - 2) * (count + 1) * (count + 3)))
        skew *= (abs(skew) > student.isf(0.025, math.inf) * by_chance) * (not self.scale.binary)
        a = abs(skew) / 6
        far = (quantile + a) / np.maximum(0.5, 1 - a * (quantile + a)) ** 2
        return *(error * np.where(is_long, far, quantile) for is_long in (skew < 0, skew > 0)), skew

    def difference(self, new, old, weights, whole, size, level):
        """The rows are the value, and its lower and upper bound. `whole` is `old`'s jackknife."""
        widest = self.scale.ceiling - self.scale.floor
        width = 3 * (1 - size / len(self.items)) if self.scenario.metric == "wer" else widest
        unseen = (1 - (level / 2) ** (1 / size)) * (level < 0.05 and width > 0)

        def bounds(changes):
            value, shifts, freedom = self.jackknife(changes, weights, size)
            variance = dot(shifts, shifts)
            if self.scenario.metric != "wer" and size < len(self.items) and freedom[0] >= 30:
                theirs, their_shifts, _ = self.jackknife(old, weights, size)
                slope = dot(shifts, their_shifts) / dot(their_shifts, their_shifts)
                rest = shifts - slope[:, None] * their_shifts
                known = slope**2 * ((theirs - whole[0]) ** 2 + dot(whole[1], whole[1]))
                variance, freedom = dot(rest, rest) * freedom / (freedom - 1) + known, freedom - 1
            below, above, _ = self.margins(shifts, np.sqrt(variance), freedom, level)
            low = np.minimum(np.maximum(value - below, -widest), value - unseen * (width + value))
            high = np.maximum(np.minimum(value + above, widest), value + unseen * (width - value))
            return np.array([value, low, high])

        found = bounds(new - old)
        if self.scenario.metric == "wer":  # one that loses even with its runaway replies cut short has lost
            is_open = (found[1] <= 0) & (found[2] >= 0)
            low = bounds(np.minimum(new, weights) - old)[1]
            high = bounds(new - np.minimum(old, weights))[2]
            found[1] = np.where(is_open & (low > 0), low, found[1])
            found[2] = np.where(is_open & (high < 0), high, found[2])
        return found

    def own_score(self, values, weights, size, level):
        value, shifts, freedom = self.jackknife(values, weights, size)
        scale, quantile, error = self.scale, student.isf(level / 2, freedom), np.sqrt(dot(shifts, shifts))
        if not scale.binary:
            below, above, skew = self.margins(shifts, error, freedom, level)
            unseen, reach = 1 - (level / 2) ** (1 / size), scale.total_loss * (3 if level < 0.05 else 1)
            is_early = level < 0.05
            below = np.maximum(
                below, unseen * np.minimum(value - scale.floor, reach) * (is_early | (skew < 0))
            )
            above = np.maximum(
                above, unseen * np.minimum(scale.ceiling - value, reach) * (is_early | (skew > 0))
            )
            return np.array(
                [value, np.maximum(value - below, scale.floor), np.minimum(value + above, scale.ceiling)]
            )

        def wilson(count, quantile):
            pull = quantile**2 / count
            margin = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
            return (value + pull / 2 + np.array([-margin, margin])) / (1 + pull)

        count, tasks = size, self.task[:size]
        if self.scenario.averaged_tasks:
            groups = [values[:, :size][:, tasks == task] for task in np.unique(tasks)]
            spreads = (
                x.var(1, ddof=1) / x.shape[1] if x.shape[1] > 1 else (x[:, 0] - value) ** 2 for x in groups
            )
            count = value * (1 - value) * len(groups) ** 2 / sum(spreads)
        low, high = wilson(count, student.isf(level / 2, math.inf))
        if self.scenario.clusters:
            clustered = wilson(value * (1 - value) / error**2, quantile)
            low, high = np.minimum(low, clustered[0]), np.maximum(high, clustered[1])
        return np.array([value, low, high])

    def check(self, new, old, weights, look, difference, own):
        """One run's figures at a look must be Earmark's."""
        rule = Rule(self.scenario.metric, "careful", None, self.scale)

        def score_set(values, size):
            scores = (
                ItemScore("scored", *pair) for pair in zip(values.tolist(), weights.tolist(), strict=True)
            )
            return ItemScoreSet(rule, list(zip(self.items[:size], scores, strict=False)))

        ours = score_set(new, self.sizes[look])
        early = replace(ours, level=self.levels[look])
        decision = decide(early, score_set(old, None), self.grouping)
        found = decision.difference
        np.testing.assert_allclose([found.value, found.low, found.high], difference, atol=1e-7)
        np.testing.assert_equal(decision.verdict == "undecided", difference[1] <= 0 <= difference[2])
        score = next(aggregate(early if look < len(self.sizes) - 1 else ours, self.grouping))
        np.testing.assert_allclose([score.value, score.low, score.high], own, atol=1e-7)


def dot(first, second):
    return np.einsum("ij,ij->i", first, second)


def real_errors(file):
    """The words and the errors of each row of a table with `text` and `model_output`, by length."""
    with tempfile.TemporaryDirectory() as work:
        scores = unwrap(earmark.score(file, out=work)).score_sets[0].item_scores
    return np.array(sorted((score.weight, score.value) for score in scores), int).T


def simulate(scenario, lead, *, designs, runs, real=None):
    """For each goal, the shares of runs and of items that the headings name."""
    outcomes = {}
    for seed in range(designs):
        design = Design(scenario, seed, real)
        new, old, weights = design.draw_systems(runs, lead)
        looks, last = list(zip(design.sizes, design.levels, strict=True)), len(design.sizes) - 1
        whole = design.jackknife(old, weights, scenario.items)
        differences = np.array([design.difference(new, old, weights, whole, *look) for look in looks])
        # A run that reaches its last item is an ordinary one, with ordinary intervals on its own scores.
        owns = np.array(
            [design.own_score(new, weights, *look) for look in [*looks[:-1], (scenario.items, 0.05)]]
        )
        for run, look in enumerate({0, last // 2, last}):
            design.check(
                new[run],
                old[run],
                weights[run % len(weights)],
                look,
                differences[look, :, run],
                owns[look, :, run],
            )

        is_equal = not lead and scenario.rival_runs_away
        true_difference, true_score = 0.0 if is_equal else differences[-1, 0].mean(), owns[-1, 0].mean()
        is_decided = (differences[:, 1] > 0) | (differences[:, 2] < 0)
        width = 0.02 if scenario.metric == "wer" else 0.07 * (design.scale.ceiling - design.scale.floor)
        goals = {
            "decided": is_decided,
            "width": differences[:, 2] - differences[:, 1] <= 2 * width,
            "width, alone": owns[:, 2] - owns[:, 1] <= 2 * width,
        }
        for goal, is_met in goals.items():
            stop, each = np.where(is_met.any(0), is_met.argmax(0), last), np.arange(runs)
            (value, low, high), (_, own_low, own_high) = (x[stop, :, each].T for x in (differences, owns))
            found = {
                "false verdicts": (is_decided[stop, each] & (value * true_difference <= 0)).mean(),
                "decided": is_decided[stop, each].mean(),
                "difference covered": ((low <= true_difference) & (true_difference <= high)).mean(),
                "score covered": ((own_low <= true_score) & (true_score <= own_high)).mean(),
                "by the full run": ((owns[-1, 1] <= true_score) & (true_score <= owns[-1, 2])).mean(),
                "items asked": design.sizes[stop].mean() / scenario.items,
            }
            outcomes.setdefault(goal, []).append(found)
    return {
        goal: {key: np.mean([x[key] for x in each]) for key in each[0]} for goal, each in outcomes.items()
    }


_REPLAY = """
import json

class Replay:
    def __init__(self, file, log):
        self.fingerprint, self.log = file, log.removeprefix("to:")
        rows = json.load(open(file))
        (key,) = (key for key in rows[0] if key.endswith("model_prediction"))
        self.replies = {row["id"]: row[key] for row in rows}

    def __call__(self, request):
        with open(self.log, "a") as log:
            print(request.item_id, file=log)
        return self.replies[request.item_id]
"""
MMAU_FILES = ("audio-reasoner", "gpt-4o-text-only", "qwen2-audio-v1", "caption-gpt-4o-cot", "r1-aqa")


def earmark_command(arguments):
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def replay(data, work, seeds, names=MMAU_FILES, command=earmark_command):
    """For each seed and pair at least 5 points apart: the full gap, the verdict and the requests made."""
    (work / "replay.py").write_text(_REPLAY)
    (work / "clip.wav").write_bytes(encode_audio(Audio(np.full(1600, 0.1, np.float32), 16000), "wav"))
    rows = json.loads((data / names[0] / "predictions.json").read_text())
    (work / "questions.json").write_text(json.dumps([row | {"audio_id": "clip.wav"} for row in rows]))

    def run(name, out, *flags):
        log = work / f"{out}.log"
        model = f"python:{work}/replay.py:Replay,name={name},file={data / name}/predictions.json,log=to:{log}"
        where = ["--data", work / "questions.json", "--out", work / out]
        result = command(["run", "mmau", "--model", model, *where, "--json", *flags])
        return result, len(log.read_text().splitlines())

    full = {name: run(name, name)[0] for name in names}
    for pair in combinations(names, 2):
        for seed in seeds:
            new, old = pair if seed % 2 else pair[::-1]
            gap = full[new]["scores"][0]["value"] - full[old]["scores"][0]["value"]
            if round(abs(gap), 6) >= 0.05:
                flags = ["--against", full[old]["run"], "--until", "decided", "--seed", seed]
                result, requests = run(new, f"{new}-{old}-{seed}", *flags)
                yield new, old, gap, result["against"]["verdict"], requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=5, help="benchmarks drawn for each scenario")
    parser.add_argument("--runs", type=int, default=1000, help="pairs of systems on each")
    parser.add_argument("--mmau", type=Path, help="replay the reply files in this folder instead")
    parser.add_argument("--seeds", type=int, default=4, help="orders in which each pair is replayed")
    parser.add_argument("--transcripts", type=Path, help="a table of real references and replies")
    parser.add_argument("--only", default="", help="the scenarios whose names hold this")
    asked = parser.parse_args()
    if asked.mmau:
        with tempfile.TemporaryDirectory() as work:
            found = list(replay(asked.mmau.resolve(), Path(work), range(asked.seeds)))
        for new, old, gap, verdict, requests in found:
            print(f"{new} against {old}: {gap:+.1%}, {verdict} after {requests} requests")
        right = sum(verdict == ("better" if gap > 0 else "worse") for _, _, gap, verdict, _ in found)
        print(
            f"{right} of {len(found)} right, after {np.mean([x[-1] for x in found]):.0f} requests on average"
        )
        return
    real = asked.transcripts and real_errors(asked.transcripts)
    for name, scenario in SCENARIOS.items():
        if asked.only not in name or (scenario.real and real is None):
            continue
        for lead in (0, 0.3):
            for goal, found in simulate(
                scenario, lead, designs=asked.designs, runs=asked.runs, real=real
            ).items():
                figures = ", ".join(f"{key} {value:.1%}" for key, value in found.items())
                print(f"{name}; {'unequal' if lead else 'equal'}; {goal}: {figures}", flush=True)


if __name__ == "__main__":
    main()
