"""Charts as a figure for a paper. This is the only module that imports matplotlib."""

import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, BinaryIO

from matplotlib import font_manager, style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from earmark.report.charts import Chart, Point
from earmark.report.figure import FigurePlan
from earmark.report.table import code_point
from earmark.text import inert

_COLUMN_IN, _PAGE_IN = 3.15, 6.5
"""80 mm, the narrower column of Interspeech's and IEEE's templates, and two with their gap."""
_CURVE_IN, _ROW_IN, _AXIS_IN = 2.1, 0.19, 0.45
_TEXT_PT, _NOTE_PT = 9, 7.5
_SPACING = 1.1
_LINE = 1.2 / 72
"""Inches in a line, for each point of type."""
_MOST_BARS = 12
"""A curve with more points has a band for its intervals."""

# Okabe and Ito's colours, without the yellow. Marker and dash tell the series apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "os^Dv<>pPh"
_DASHES = ("-", "--", "-.", ":")
_GREY = "#555555"
_NO_MARKER: dict[str, Any] = {"marker": "none"}
_NO_LINE: dict[str, Any] = {"linestyle": "none"}
_WORST: Mapping[str, Any] = {"marker": "x", "markersize": 4.5, "linestyle": "none"}

# Both come with matplotlib. The first matches the Times of most papers.
_FONTS = ("STIXGeneral", "DejaVu Sans")
_STYLE = {
    "font.serif": [_FONTS[0], "Times New Roman", "Times"],  # the others are for a reader of the SVG
    "font.size": _TEXT_PT,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "earmark",
    "savefig.dpi": 400,
    "axes.titlesize": _TEXT_PT,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E3E3E3",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.9,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    **{
        f"{axis}tick.{key}": value for axis in "xy" for key, value in (("labelsize", 8), ("major.width", 0.6))
    },
}
_UNDATED: Mapping[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def write_figure(plan: FigurePlan, file: BinaryIO, format: str) -> str:
    """The same runs give the same bytes. Returns the characters that had to be written as code points."""
    fonts, missing = _find_fonts("".join(plan.texts))
    missing = "" if format == "svg" else missing  # its reader supplies fonts
    settings = {**_STYLE, "font.family": ["serif", *fonts]}
    with style.context(settings, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _Drawing(plan, missing).figure.savefig(file, format=format, metadata=_UNDATED[format])
    return missing


def _find_fonts(text: str) -> tuple[list[str], str]:
    """The families that it takes to write the text, and the characters that none has."""
    wanted = {character for character in text if character.isprintable() and not character.isspace()}
    families = [_FONTS[1]]
    for path in _font_files():
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):  # a bitmap font, or a broken one
            continue
        if found := {character for character in wanted if font.get_char_index(ord(character))}:
            wanted -= found
            if font.family_name not in _FONTS:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
        if not wanted:
            break
    return families, "".join(sorted(wanted))


def _font_files() -> Iterator[str]:
    """Matplotlib's own list is cached, and so lacks a font that was installed on our advice."""
    yield from (font_manager.findfont(font_manager.FontProperties(family=name)) for name in _FONTS)
    installed = (path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower())
    yield from sorted(installed, key=lambda path: ("regular" not in path.lower(), len(path), path))


class _Drawing:
    """One chart fills a column, and several the page's width. A series looks the same in each."""

    def __init__(self, plan: FigurePlan, missing: str) -> None:
        self._spelled = {ord(character): code_point(character) for character in missing}
        charts = plan.charts
        own_names = not charts[0].is_curve and any(chart.x.places != charts[0].x.places for chart in charts)
        across = min(len(charts), 2 if own_names or len(charts) == 4 else 3)
        down = math.ceil(len(charts) / across)
        self._width = _COLUMN_IN if across == 1 else _PAGE_IN
        self._names_width = 0.27 * _PAGE_IN if across > 1 and not own_names else 0.45 * _COLUMN_IN
        names = 0.3 if charts[0].is_curve else self._names_width * (across if own_names else 1)
        self._panel_width = (self._width - names) / across - 0.2
        labels = dict.fromkeys(series.label for chart in charts for series in chart.series)
        looks = zip(labels, cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES), strict=False)
        self._looks: dict[str, dict[str, Any]] = {
            label: {"color": colour, "marker": marker, "linestyle": dash}
            for label, colour, marker, dash in looks
        }

        self.figure = Figure(layout="constrained")
        grid = self.figure.add_gridspec(down, across, wspace=0.06)
        heights = [0.0] * down
        for at, chart in enumerate(charts):
            axes = self.figure.add_subplot(grid[at])
            title = self._wrap(chart.title, self._panel_width)
            axes.set_title(title, pad=4, linespacing=_SPACING)
            with_names = own_names or at % across == 0
            height = self._curves(axes, chart) if chart.is_curve else self._rows(axes, chart, with_names)
            heights[at // across] = max(heights[at // across], height + _height(title, _TEXT_PT))
        grid.set_height_ratios([height - _AXIS_IN for height in heights])
        notes = self._wrap(" ".join(plan.notes), self._width - 0.1, _NOTE_PT)
        self.figure.supxlabel(
            notes, x=0.04 / self._width, ha="left", size=_NOTE_PT, color=_GREY, linespacing=_SPACING
        )
        height = sum(heights) + self._legend(charts) + _height(notes, _NOTE_PT)
        self.figure.set_size_inches(self._width, height)

    def _rows(self, axes: Axes, chart: Chart, with_names: bool) -> float:
        """A row for each place, with the scores across. Returns its height, as `_curves` does."""
        names = [self._wrap(place.name, self._names_width, 8) for place in chart.x.places]
        several = len(chart.series) > 1
        for series, shift in zip(chart.series, _shifts(len(chart.series), 0.7), strict=True):
            for point in series.points:
                self._point(axes, chart, series.label, point, point.x + shift)
        if not several:
            figures = {int(point.x): point.cell.text for series in chart.series for point in series.points}
            right = axes.secondary_yaxis("right")
            right.set_ticks(
                range(len(names)), [_minus(figures.get(at, "not run")) for at in range(len(names))]
            )
            right.tick_params(length=0)
            right.spines["right"].set_visible(False)
        else:
            for at in range(1, len(names), 2):
                axes.axhspan(at - 0.5, at + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
        axes.set_yticks(range(len(names)), names, multialignment="right", linespacing=_SPACING)
        axes.tick_params(axis="y", length=0, labelleft=with_names)
        axes.spines["left"].set_visible(False)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.grid(axis="x" if several else "both")
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
        label = self._wrap(chart.score_label, self._panel_width + 0.2)
        axes.set_xlabel(label, linespacing=_SPACING)
        if chart.reference:
            axes.axvline(_scaled(chart, chart.reference.value), **_reference_look())
        row = max(_ROW_IN, 0.085 * len(chart.series) + 0.08, *(_height(name, 8) + 0.06 for name in names))
        return row * (len(names) + 0.2) + _AXIS_IN + _height(label, _TEXT_PT) - _TEXT_PT * _LINE

    def _curves(self, axes: Axes, chart: Chart) -> float:
        is_named = chart.x.scale == "named"
        spread = min(0.3, 0.07 * len(chart.series)) if is_named else 0
        for series, shift in zip(chart.series, _shifts(len(chart.series), spread), strict=True):
            look = self._looks[series.label]
            xs = [point.x + shift for point in series.points]
            low, value, high = (
                [_scaled(chart, getattr(point.cell, part)) for point in series.points]
                for part in ("low", "value", "high")
            )
            axes.plot(xs, value, **look | _NO_MARKER)
            if banded := len(xs) > _MOST_BARS:
                axes.fill_between(xs, low, high, color=look["color"], alpha=0.15, linewidth=0)
            for at, (x, point) in enumerate(zip(xs, series.points, strict=True)):
                if point.is_hollow or at % math.ceil(len(xs) / (2 * _MOST_BARS)) == 0:
                    self._point(axes, chart, series.label, point, x, banded=banded)
        if is_named:
            axes.set_xticks(range(len(chart.x.places)), [place.name for place in chart.x.places])
            axes.set_xlim(-0.35, len(chart.x.places) - 0.65)
        elif chart.x.scale == "log":
            _round_log_ticks(axes)
        else:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        if chart.kind == "checkpoints":
            axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.grid(axis="y" if is_named else "both")
        axes.set_xlabel(self._wrap(chart.x.label, self._panel_width), linespacing=_SPACING)
        axes.set_ylabel(self._wrap(chart.score_label, _CURVE_IN - _AXIS_IN), linespacing=_SPACING)
        if chart.reference:
            axes.axhline(_scaled(chart, chart.reference.value), **_reference_look())
        return _CURVE_IN

    def _point(
        self, axes: Axes, chart: Chart, series: str, point: Point, at: float, *, banded: bool = False
    ) -> None:
        """Hollow if it leaves something out, and then joined to a cross at its worst case."""
        cell, look = point.cell, self._looks[series] | _NO_LINE

        def draw(*scores: float | None, **how: Any) -> None:
            places, scaled = [at] * len(scores), [_scaled(chart, score) for score in scores]
            axes.plot(*((places, scaled) if chart.is_curve else (scaled, places)), **look | how)

        if cell.worst is not None:
            draw(cell.value, cell.worst, marker="none", linestyle=":", linewidth=0.7)
            draw(cell.worst, **_WORST)
        if not banded:
            cap = "_" if chart.is_curve else "|"
            draw(cell.low, cell.high, linestyle="-", linewidth=0.8, marker=cap, markersize=3)
        fill = "white" if point.is_hollow else look["color"]
        size = 3 if banded and not point.is_hollow else 4.2
        draw(cell.value, markerfacecolor=fill, markersize=size, zorder=3)

    def _legend(self, charts: Sequence[Chart]) -> float:
        """Above the charts, where it hides nothing. Returns its height."""
        every = [series for chart in charts for series in chart.series]
        joined = {series.label for series in every if charts[0].is_curve and series.points[1:]}
        named = charts[0].is_curve or any(chart.series[1:] or chart.part for chart in charts)
        entries = [
            (label, Line2D([], [], **look | ({} if label in joined else _NO_LINE)))
            for label, look in self._looks.items()
            if named
        ]
        if any(point.cell.worst is not None for series in every for point in series.points):
            entries.append(("at worst", Line2D([], [], color=_GREY, **_WORST)))
        references = dict.fromkeys(chart.reference.label for chart in charts if chart.reference)
        entries += [(label, Line2D([], [], **_reference_look())) for label in references]
        if not entries:
            return 0
        labels = [self._wrap(label, _COLUMN_IN - 0.6, 8) for label, _ in entries]
        widest = max(_width(label, 8) for label in labels) + 0.46
        rows = math.ceil(len(labels) / max(1, int(self._width // widest)))
        legend = self.figure.legend(
            [handle for _, handle in entries],
            labels,
            loc="outside upper center",
            ncols=math.ceil(len(labels) / rows),
            fontsize=8,
        )
        return float(legend.get_window_extent().height / self.figure.dpi) + 0.08

    def _wrap(self, text: str, inches: float, size: float = _TEXT_PT) -> str:
        """On as many lines as it takes. Nothing is cut, since names often differ only at their ends."""
        text = " ".join(inert(text).translate(self._spelled).split())
        wrapped, length = text, len(text)
        while length > 1 and (width := _width(wrapped, size)) > inches:
            length = max(1, min(length - 1, math.ceil(length * inches / width)))
            wrapped = _PathWrapper(length).fill(text)
        return wrapped


class _PathWrapper(textwrap.TextWrapper):
    """Breaks a name such as hf:facebook/wav2vec2-base after a slash or hyphen, before it breaks a word."""

    wordsep_re = re.compile(r"(\s+|(?<=\w[/-]))")


def _round_log_ticks(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    if high < 3 * low:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        steps = [1, 1.5, 2, 3, 4, 6] if high < 12 * low else [1, 2, 5] if high < 1000 * low else [1]
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps, numticks=20))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _shifts(count: int, spread: float) -> list[float]:
    """Sets several series' intervals side by side."""
    return [spread * (at - (count - 1) / 2) / count for at in range(count)]


def _reference_look() -> dict[str, Any]:
    return {"color": _GREY, "linewidth": 0.7, "linestyle": (0, (5, 3))}


def _scaled(chart: Chart, value: float | None) -> float:
    return math.nan if value is None else value * (100 if chart.percent else 1)


def _minus(figure: str) -> str:
    return figure.replace("-", "−")


def _width(text: str, size: float) -> float:
    font = font_manager.FontProperties(size=size)
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.splitlines())
    return max(widths, default=0) / 72


def _height(text: str, size: float) -> float:
    return len(text.splitlines()) * size * _LINE
