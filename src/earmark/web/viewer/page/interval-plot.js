// A chart whose places are rows: values with error bars, and their figures beside them.

import { svg } from "./dom.js";
import { described, tick } from "./figures.js";
import { LINE, canvas, footer, isNarrow, legend, line, linearScale, lines, linked } from "./plot.js";
import { marker, series, text, widthOf, worstCase, wrapped } from "./plot.js";

const PADDING = 9;

/**
 * What a score leaves out stands by its figure, and a dashed line leads to its worst case.
 * On a narrow screen, a row's name stands above its bars and not beside them.
 */
export function intervalPlot(chart, width, linkOf) {
  const {
    reference,
    x: { places },
  } = chart;
  const narrow = isNarrow(width);
  const points = chart.series.flatMap((each) => each.points);
  const widest = (texts, ...font) => Math.max(0, ...texts.map((each) => widthOf(each ?? "", ...font)));
  const indent = places.some((place) => place.rank)
    ? widest(
        places.map((place) => place.rank),
        13,
        600,
      ) + 14
    : 0;
  const names = narrow
    ? width - indent
    : Math.min(width / 3, widest(places.flatMap((p) => [p.name, p.remark])) + 1);
  const notesWidth = widest(
    points.map((point) => point.note),
    12,
  );
  const notesBeside = !narrow && notesWidth > 0 && notesWidth < width / 4;
  const detailsAt =
    width -
    (notesBeside ? notesWidth + 12 : 0) -
    widest(
      points.map((point) => point.detail),
      12,
    ) -
    1;
  const left = narrow ? Math.max(indent, 12) : indent + names + 32;
  const right =
    detailsAt -
    widest(
      points.map((point) => point.text),
      13,
      700,
    ) -
    (narrow ? 20 : 36);
  const values = points.flatMap(({ value, low, high, worst }) => [value, low, high, worst]);
  const x = linearScale([...values, reference?.value], left, right);
  const rules = (from, to) => [
    x.ticks.map((value) => line(x(value), from, x(value), to, "grid")),
    reference && line(x(reference.value), from, x(reference.value), to, "reference"),
  ];

  const toneOf = (point) => (point.hollow ? "caution" : "faint");
  const drawBar = (point, number, y, notes) =>
    svg(
      "g",
      { class: series(number) },
      linked(
        linkOf(point, chart.series[number]),
        `${point.name}: ${described(point)}`,
        point.worst != null && worstCase(x(point.value ?? point.worst), y, x(point.worst), y, true),
        point.low != null && point.high != null && line(x(point.low), y, x(point.high), y, "bar"),
        point.value != null && marker(x(point.value), y, number, point.hollow),
        text(detailsAt - 8, y, point.text, {
          anchor: "end",
          tone: number ? "faint" : point.best ? "strong" : "",
        }),
        text(detailsAt, y, point.detail ?? "", { tone: "faint" }),
      ),
      notesBeside && point.note && text(width - notesWidth, y, point.note, { tone: toneOf(point) }),
      lines(width, y + LINE - 1, notes, { anchor: "end", tone: toneOf(point) }),
    );

  const top = reference ? 22 : 0;
  let y = top;
  const rows = places.map(({ name, rank, remark }, at) => {
    const [nameLines, remarkLines] = [wrapped(name, names), remark ? wrapped(remark, names, 12) : []];
    const nameHeight = (nameLines.length + remarkLines.length) * LINE;
    const first = y + PADDING + LINE / 2;
    let next = first + (narrow ? nameHeight + 2 : 0);
    const barsTop = narrow ? next - LINE / 2 : y;
    const bars = chart.series.map((each, number) => {
      const point = each.points.find((candidate) => candidate.x === at);
      if (!point) return null;
      const notes = point.note && !notesBeside ? wrapped(point.note, width - left, 12) : [];
      next += (1 + notes.length) * LINE;
      return drawBar(point, number, next - (1 + notes.length) * LINE, notes);
    });
    const start = y;
    y = Math.max(next, first + nameHeight) - LINE / 2 + PADDING;
    return [
      rules(barsTop, y),
      at > 0 && line(0, start, width, start, "grid"),
      rank && text(0, first, rank, { tone: "strong rank" }),
      lines(indent, first, nameLines, { tone: "name" }),
      lines(indent, first + nameLines.length * LINE, remarkLines, {
        tone: chart.kind === "scores" ? "caution" : "faint",
      }),
      bars,
    ];
  });

  const labels = x.ticks.map((value) => tick(value, chart.percent));
  const every = Math.ceil((widest(labels, 12) + 8) / (x(x.ticks[1]) - x(x.ticks[0])));
  const zero = Math.max(0, x.ticks.indexOf(0));
  const title = wrapped(chart.score_label, width, 12);
  const middle = Math.max((left + right) / 2, widest(title, 12) / 2);
  const key = legend(chart, chart.series.length > 1, y + 42 + title.length * LINE, width);
  const notes = footer(
    chart.notes.map((note) => [note, "caution"]),
    width,
    key.bottom,
  );
  return canvas(
    width,
    notes.bottom,
    reference &&
      text(x(reference.value), 10, reference.label, {
        anchor: x(reference.value) < 36 ? "start" : "middle",
        tone: "faint",
      }),
    rows,
    x.ticks.map(
      (value, at) =>
        (at - zero) % every === 0 && text(x(value), y + 14, labels[at], { anchor: "middle", tone: "faint" }),
    ),
    lines(middle, y + 38, title, { anchor: "middle", tone: "faint" }),
    key.drawn,
    notes.drawn,
  );
}
