// A chart whose series are curves with error bars.

import { svg } from "./dom.js";
import { count, described, tick } from "./figures.js";
import { canvas, footer, isNarrow, legend, line, linearScale, linked } from "./plot.js";
import { marker, series, text, widthOf, worstCase } from "./plot.js";

const TOP = 36;
// A bit rate is measured, so its point must not move.
const SPREAD = { degradation: 9, stability: 9, checkpoints: 3, bit_rate: 0 };

/** Each gives a function from a point's `x` to pixels, with `ticks` as [x, text] pairs. */
const AXES = {
  named({ places }, _, left, right) {
    const place = (at) => left + ((at + 0.5) / places.length) * (right - left);
    return Object.assign(place, { ticks: places.map(({ name }, at) => [at, name]) });
  },
  linear(_, values, left, right) {
    const place = linearScale(values, left + 16, right - 16);
    const whole = place.ticks.filter((value) => Math.abs(value - Math.round(value)) < 1e-6).map(Math.round);
    return Object.assign(place, { ticks: whole.map((value) => [value, count(value)]) });
  },
  log(_, values, left, right) {
    // The nth of 1, 2, 5, 10, 20 and so on, which are about evenly spaced.
    const round = (n) => [1, 2, 5].at(n % 3) * 10 ** Math.floor(n / 3);
    const [least, most] = [Math.min(...values) / 1.1, Math.max(...values) * 1.1];
    let first = Math.ceil(3 * Math.log10(least));
    while (round(first) > least) first--;
    const ticks = [round(first)];
    while (ticks.at(-1) < most) ticks.push(round(first + ticks.length));
    const place = (value) =>
      left + (Math.log(value / ticks[0]) / Math.log(ticks.at(-1) / ticks[0])) * (right - left);
    return Object.assign(place, { ticks: ticks.map((value) => [value, count(value)]) });
  },
};

/** A point whose score leaves anything out is hollow, with a footnote and a dashed line to its worst case. */
export function curvePlot(chart, width, linkOf) {
  const points = chart.series.flatMap((each) => each.points);
  const bottom = TOP + (isNarrow(width) ? 230 : 290);
  const y = linearScale(
    points.flatMap(({ value, low, high, worst }) => [value, low, high, worst]),
    bottom,
    TOP,
  );
  const left = Math.max(...y.ticks.map((value) => widthOf(tick(value, chart.percent), 12))) + 10;
  const right = width - 24;
  const x = AXES[chart.x.scale](
    chart.x,
    points.map((point) => point.x),
    left,
    right,
  );
  const tickWidth = Math.max(...x.ticks.map(([, label]) => widthOf(label, 12))) + 6;
  const room = x.ticks.length > 1 ? x(x.ticks[1][0]) - x(x.ticks[0][0]) : Infinity;
  // Named places cannot be inferred from their neighbours, so crowded ones take two lines.
  const crowded = room < tickWidth;
  const staggered = crowded && chart.x.scale === "named";
  const below = bottom + (staggered ? 15 : 0);
  // Series are set apart a little, so that error bars at the same place do not hide each other.
  const spread = Math.min(SPREAD[chart.kind], room / (3 * chart.series.length));
  const across = (point, number) => x(point.x) + (number - (chart.series.length - 1) / 2) * spread;

  const drawPoint = (point, number) => {
    const at = across(point, number);
    // Where every item failed there is only the worst case to mark.
    const height = y(point.value ?? point.worst ?? y.ticks[0]);
    return linked(
      linkOf(point),
      `${point.name}: ${described(point)}`,
      point.low != null && point.high != null && line(at, y(point.low), at, y(point.high), "whisker"),
      point.worst != null && worstCase(at, height, at, y(point.worst), false),
      point.value != null && marker(at, height, number, point.hollow),
      point.hollow && text(at + 7, height - 9, "†", { tone: "caution" }),
    );
  };
  const spots = chart.series.map((each, number) =>
    each.points
      .filter((point) => point.value != null)
      .map((point) => ({ name: point.name, x: across(point, number), y: y(point.value) })),
  );
  const drawCurve = (each, number) =>
    svg(
      "g",
      { class: series(number) },
      svg("polyline", {
        class: "curve",
        points: spots[number].map((spot) => `${spot.x},${spot.y}`).join(" "),
      }),
      each.points.map((point) => drawPoint(point, number)),
    );
  const key = legend(chart, true, below + 64, width);
  const notes = footer(
    [
      ...chart.footnotes.map((note) => [`† ${note}`, "caution"]),
      ...chart.notes.map((note) => [note, "faint"]),
    ],
    width,
    key.bottom,
  );
  return canvas(
    width,
    notes.bottom,
    text(0, 9, chart.score_label, { tone: "strong" }),
    y.ticks.map((value) => [
      line(left, y(value), right, y(value), "grid"),
      text(left - 8, y(value), tick(value, chart.percent), { anchor: "end", tone: "faint" }),
    ]),
    x.ticks.map(([value, label], at) => [
      line(x(value), bottom, x(value), bottom + 5, "grid"),
      (staggered || !crowded || at % 2 === 0) &&
        text(x(value), (at % 2 ? below : bottom) + 16, label, { anchor: "middle", tone: "faint tick" }),
    ]),
    text((left + right) / 2, below + 38, chart.x.label, { anchor: "middle", tone: "faint" }),
    chart.series.map(drawCurve),
    chart.kind === "bit_rate" &&
      !isNarrow(width) &&
      names(spots.flat(), { left, right: width, top: TOP - 12, bottom }),
    key.drawn,
    notes.drawn,
  );
}

/** Each name takes the first free corner of its point. One that finds none is left to the legend. */
function names(spots, frame) {
  const box = (left, top, width, height) => ({ left, top, right: left + width, bottom: top + height });
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const inside = (a) =>
    a.left >= frame.left && a.right <= frame.right && a.top >= frame.top && a.bottom <= frame.bottom;
  const taken = spots.map(({ x, y }) => box(x - 5, y - 5, 10, 10));
  return spots.map(({ name, x, y }) => {
    const width = widthOf(name, 12);
    const corners = [
      [8, 5],
      [-8 - width, -19],
      [8, -19],
      [-8 - width, 5],
    ];
    const free = corners
      .map(([dx, dy]) => box(x + dx, y + dy, width, 14))
      .find((corner) => inside(corner) && !taken.some((other) => overlap(corner, other)));
    if (!free) return null;
    taken.push(free);
    return text(free.left, free.top + 7, name, { tone: "faint" });
  });
}
