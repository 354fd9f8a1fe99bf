// Curves with error bars.

import { svg } from "./dom.js";
import { described, tick } from "./figures.js";
import { WIDTH, canvas, dot, legend, line, linearScale, series, text } from "./plot.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [76, WIDTH - 40, 16, 310];

/** Evenly spaced places for named steps. */
export function steps(names) {
  const place = (name) => LEFT + ((names.indexOf(name) + 0.5) / names.length) * (RIGHT - LEFT);
  return Object.assign(place, { ticks: names });
}

/** A logarithmic axis with a tick at each doubling. */
export function doublings(values) {
  const first = Math.floor(Math.log2(Math.min(...values)) - 0.1);
  const last = Math.ceil(Math.log2(Math.max(...values)) + 0.1);
  const place = (value) => LEFT + ((Math.log2(value) - first) / (last - first)) * (RIGHT - LEFT);
  return Object.assign(place, {
    ticks: Array.from({ length: last - first + 1 }, (_, at) => 2 ** (first + at)),
  });
}

/** Curves are {label, points}, and a point is {at, score, name}. `x` is one of the axes above. */
export function curvePlot({ curves, x, xAxis, yAxis, notation, spread = 0 }) {
  const scores = curves.flatMap((curve) => curve.points.map((point) => point.score));
  const y = linearScale(
    scores.flatMap((score) => [score.value, score.low, score.high]),
    BOTTOM,
    TOP,
  );
  const key = legend(
    curves.map(({ label }, at) => ({ label, tone: series(at) })),
    LEFT,
    BOTTOM + 68,
  );

  const drawCurve = ({ label, points }, number) => {
    // Set apart a little, so that error bars at the same step do not hide each other.
    const across = (point) => x(point.at) + (number - (curves.length - 1) / 2) * spread;
    const drawPoint = ({ score, name }, left) =>
      svg(
        "g",
        {},
        svg("title", {}, `${name ?? label}: ${described(notation, score)}`),
        score.low != null && score.high != null && line(left, y(score.low), left, y(score.high), "whisker"),
        dot(left, y(score.value)),
        name && text(left + 9, y(score.value) + 13, name, { tone: "faint" }),
      );
    return svg(
      "g",
      { class: series(number) },
      svg("polyline", {
        class: "curve",
        points: points.map((point) => `${across(point)},${y(point.score.value)}`).join(" "),
      }),
      points.map((point) => drawPoint(point, across(point))),
    );
  };
  return canvas(
    key.bottom,
    y.ticks.map((value) => [
      line(LEFT, y(value), RIGHT, y(value), "grid"),
      text(LEFT - 10, y(value), tick(notation, value), { anchor: "end", tone: "faint" }),
    ]),
    x.ticks.map((value) => [
      line(x(value), BOTTOM, x(value), BOTTOM + 5, "grid"),
      text(x(value), BOTTOM + 17, value, { anchor: "middle", tone: "faint" }),
    ]),
    text((LEFT + RIGHT) / 2, BOTTOM + 42, xAxis, { anchor: "middle", tone: "faint" }),
    svg(
      "g",
      { transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)` },
      text(0, 0, yAxis, { anchor: "middle", tone: "faint" }),
    ),
    curves.map(drawCurve),
    key.drawn,
  );
}
