"""A suite's mean, on a made-up suite whose members' scores are known by construction."""

import json
import random
import sys
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import earmark
from earmark.benchmarks import registry
from earmark.benchmarks.base import Benchmark, ManualStepError, Suite
from earmark.stats.intervals import Estimate, mean_of_estimates, wilson
from earmark.stats.significance import Contrast, mean_contrast
from earmark.types import Item
from tests.support.cli import earmark_cli

SIZES = {"trio/a": 4, "trio/b": 10, "trio/c": 20}


def member(name, size):
    """The first choice is right in 2 items, and the second in the others."""

    def load(options):
        if options.local and name == "trio/c":
            raise ManualStepError("Ask its authors.")
        return [
            Item(f"{name}{at}", (f"{name} {at}?",), ("x", "y"), ("xy"[at >= 2],), {"half": str(at % 2)})
            for at in range(size)
        ]

    def official(item, reply):
        return 1.0

    return Benchmark(
        name=name,
        data=load,
        kind="multiple choice",
        size=size,
        official=official if name == "trio/a" else None,
    )


@pytest.fixture(autouse=True)
def trio(monkeypatch, tmp_path):
    suite = Suite("trio", list(SIZES), mean="overall", factors={"trio/b": 0.5})
    members = [member(name, size) for name, size in SIZES.items()]
    module = SimpleNamespace(BENCHMARKS=members, SUITES=[suite])
    monkeypatch.setitem(sys.modules, "earmark.benchmarks.trio", module)
    monkeypatch.setitem(registry._MODULES, "trio", "trio")
    monkeypatch.chdir(tmp_path)


def run_trio(*flags):
    outcome = earmark_cli("run", "trio", "--model", "baseline:first", "--out", "runs", "--json", *flags)
    return {line["rule"]: line for line in outcome.results if "suite" in line}, outcome.stderr


def test_members_count_equally_whatever_their_size_each_times_its_factor():
    means, warnings = run_trio()
    careful = means["careful"]
    assert careful["score"]["value"] == pytest.approx((2 / 4 + 0.5 * 2 / 10 + 2 / 20) / 3)
    assert careful["score"]["low"] < careful["score"]["value"] < careful["score"]["high"]
    assert (careful["score"]["n"], careful["missing"], careful["partial"]) == (34, [], {})
    assert means["official"]["score"]["value"] == pytest.approx((1 + 0.5 * 2 / 10 + 2 / 20) / 3)
    assert "mean of trio" not in warnings
    assert earmark.compare(["runs"]).to_json()["means"] == list(means.values())


def test_the_terminal_shows_it_after_the_members():
    shown = earmark_cli("run", "trio", "--model", "baseline:first", "--out", "runs").stdout
    assert "23.3 [" in shown.partition("trio: the mean of 3 benchmarks")[2]


def test_a_skipped_member_leaves_no_figure(tmp_path):
    means, warnings = run_trio("--data", tmp_path)
    assert (means["careful"]["score"], means["careful"]["missing"]) == (None, ["trio/c"])
    assert "There is no careful mean of trio" in warnings
    assert "2 of 3 members" in earmark.compare(["runs"]).render("markdown", tables="means")


def test_naming_some_members_prints_their_runs_alone():
    outcome = earmark_cli("run", "trio/a", "trio/b", "--model", "baseline:first", "--out", "runs", "--json")
    assert [line["benchmark"] for line in outcome.results] == ["trio/a", "trio/b"]


@pytest.mark.parametrize(
    ("flags", "partial"), [(("--limit", 10), ["trio/c"]), (("--where", "half=0"), list(SIZES))]
)
def test_a_partial_member_is_named_in_every_format(flags, partial, capsys):
    means, warnings = run_trio(*flags)
    assert list(means["careful"]["partial"]) == partial
    assert "is not the suite's figure" in warnings
    for format in ("table", "markdown", "latex", "json"):
        written = earmark.compare(["runs"]).render(format)
        assert "is partial" in " ".join((written + capsys.readouterr().err).split())


def test_no_system_gains_by_failing():
    def shy(request):
        if request.item_id[6:] not in ("0", "1"):
            raise RuntimeError("not sure")
        return "A"

    def sure(request):
        return "A" if request.item_id[6:] in ("0", "1", "2") else "B"

    runs = [earmark.run(name, model, out="runs", allow_failed=99) for name in SIZES for model in (shy, sure)]
    compared = json.loads(earmark.compare(runs).render("json"))
    of_shy = compared["means"][0]
    assert of_shy["score"]["value"] == pytest.approx(2.5 / 3)
    assert of_shy["ranked_by"] == pytest.approx((2 / 4 + 0.5 * 2 / 10 + 2 / 20) / 3)
    assert list(of_shy["partial"]) == list(SIZES)
    assert [row[1]["best"] for row in compared["tables"][0]["rows"]] == [True, False]
    assert "sure" in compared["tables"][0]["rows"][0][0]["text"]


def test_two_systems_means_are_tested_on_the_members_paired_differences():
    for name in SIZES:
        for model in ("baseline:first", lambda request: "AB"[request.item_id[6:] != "0"])[
            :: -1 if name == "trio/b" else 1
        ]:
            earmark.run(name, model, out="runs")
    compared = earmark.compare(sorted(map(str, Path("runs/trio").glob("*/*"))))
    found = compared.to_json()["mean_differences"][0]
    sign = 1 if found["a"] == "baseline:first" else -1
    parts = [
        [factor / 3 * (at if at < 2 else -1) for at in range(size)]
        for size, factor in zip(SIZES.values(), (1, 0.5, 1), strict=True)
    ]
    value, variances = sum(map(fmean, parts)), [stats.sem(part) ** 2 for part in parts]
    freedom = sum(variances) ** 2 / sum(v**2 / (len(p) - 1) for v, p in zip(variances, parts, strict=True))
    assert (found["suite"], found["rule"], found["n"]) == ("trio", "careful", 34)
    assert sign * found["value"] == pytest.approx(value)
    assert found["p"] == pytest.approx(2 * stats.t.sf(abs(value) / sum(variances) ** 0.5, freedom))
    assert "trio: differences in the mean Overall (%) ↑" in compared.render("markdown", tables="differences")


def test_the_means_of_a_long_curve_are_corrected_for_all_its_pairs():
    def at_step(step):
        return lambda request: "AB"[0 < int(request.item_id[6:]) <= step + 1]

    runs = [earmark.run(name, at_step(step), name="m", step=step) for name in SIZES for step in range(11)]
    found = [
        each for each in earmark.compare(runs).to_json()["mean_differences"] if each["rule"] == "careful"
    ]
    tested = [each for each in found if each["p"] is not None]
    least = min(tested, key=lambda each: each["p"])
    assert len(found) < 55
    assert least["p_holm"] == pytest.approx(55 * len(tested) / len(found) * least["p"])


def test_a_member_too_small_to_tell_its_spread_leaves_the_mean_untested():
    runs = earmark.run_all(["trio"], ["baseline:first", lambda request: "B"])
    found = earmark.compare(list(runs)).to_json()["mean_differences"][0]
    assert (found["value"], found["p"]) == (pytest.approx((0 - 0.5 * 6 / 10 - 16 / 20) / 3), None)


def test_equal_systems_differ_5_times_in_100_though_one_member_has_six_clusters():
    generator, found = np.random.default_rng(0), 0
    for _ in range(2000):
        samples = [generator.normal(0, spread, n) for spread, n in ((1, 6), (2, 40), (1, 500))]
        parts = [
            Contrast(each.mean(), each.std(ddof=1) / len(each) ** 0.5, len(each) - 1) for each in samples
        ]
        found += mean_contrast(parts, (1, 1, 1)).p < 0.05
    assert 0.035 < found / 2000 < 0.065


def test_the_interval_covers_the_true_mean_95_times_in_100():
    generator, truths, sizes = random.Random(0), (0.97, 0.6, 0.2), (50, 200, 30)
    covered = 0
    for _ in range(2000):
        shares = [
            sum(generator.random() < p for _ in range(n)) / n for p, n in zip(truths, sizes, strict=True)
        ]
        parts = [Estimate(share, *wilson(share, n)) for share, n in zip(shares, sizes, strict=True)]
        found = mean_of_estimates(parts, (1, 1, 1))
        covered += found.low <= sum(truths) / 3 <= found.high
    assert 0.935 < covered / 2000 < 0.97


def test_a_member_with_no_interval_leaves_the_mean_none():
    assert mean_of_estimates([Estimate(0.2, 0.1, 0.3), Estimate(2)], (1, 0.2)) == Estimate(pytest.approx(0.3))
