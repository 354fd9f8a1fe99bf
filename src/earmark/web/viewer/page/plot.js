// What all plots share: scales, text, legends, and the card that saves a plot as SVG.

import { fill, html, select, svg } from "./dom.js";

export const WIDTH = 1040;

const SERIES_COLOURS = 8;
const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "font-family",
  "font-size",
  "font-weight",
];
const ruler = document.createElement("canvas").getContext("2d");

export const series = (number) => `series-${number % SERIES_COLOURS}`;

export const canvas = (height, ...children) =>
  svg("svg", { class: "plot", viewBox: `0 0 ${WIDTH} ${height}`, width: WIDTH, height }, children);

export const text = (x, y, content, { anchor = "start", tone } = {}) =>
  svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, class: tone }, content);

export const line = (x1, y1, x2, y2, tone) => svg("line", { x1, y1, x2, y2, class: tone });

export const dot = (cx, cy, hollow) =>
  svg("circle", { cx, cy, r: 4.5, class: hollow ? "dot hollow" : "dot" });

export function widthOf(content) {
  ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(content).width;
}

/** Cut in the middle, since names tend to differ at their ends. */
export function fitted(content, width) {
  let kept = Math.min(Math.ceil(content.length / 2), 60);
  let shown = content;
  while (widthOf(shown) > width && --kept > 1) shown = `${content.slice(0, kept)}…${content.slice(-kept)}`;
  return shown;
}

/** A linear scale from the values' range, widened to round ticks, onto pixels. */
export function linearScale(values, from, to) {
  const known = values.filter(Number.isFinite);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const rough = (most - least || Math.abs(most) || 1) / 6;
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((size) => size >= rough);
  const last = Math.ceil(most / step - 1e-9);
  const first = Math.min(Math.floor(least / step + 1e-9), last - 1);
  const scale = (value) => from + ((value / step - first) / (last - first)) * (to - from);
  return Object.assign(scale, {
    ticks: Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step),
  });
}

/** Entries are {label, tone, hollow}. They flow into lines from (left, top). */
export function legend(entries, left, top) {
  let [x, y] = [left, top];
  const drawn = entries.map(({ label, tone, hollow }) => {
    const width = widthOf(label) + 40;
    if (x > left && x + width > WIDTH) [x, y] = [left, y + 22];
    x += width;
    return svg("g", { class: tone }, dot(x - width + 5, y, hollow), text(x - width + 16, y, label));
  });
  return { drawn, bottom: y + 14 };
}

/** `draw` gets the chosen value of `choice`, which is {label, options} if the plot has a menu. */
export function plotCard({ title, caption, choice, draw }) {
  const holder = html("div", { class: "plot-holder" });
  const show = (value) => {
    const plot = draw(value);
    plot.setAttribute("aria-label", title);
    fill(holder, plot);
  };
  show(choice?.options[0][0]);
  return html(
    "section",
    { class: "card", "aria-label": title },
    html(
      "div",
      { class: "card-head" },
      html("div", {}, html("h2", {}, title), html("p", { class: "muted" }, caption)),
      choice?.options.length > 1 && select(choice.label, choice.options, show),
      html("button", { onclick: () => save(holder.firstChild, title) }, "Save SVG"),
    ),
    holder,
  );
}

/** The file has no style sheet, so each element takes its paint with it. */
function save(plot, title) {
  const copy = plot.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  plot.querySelectorAll("*").forEach((element, at) => {
    const style = getComputedStyle(element);
    for (const name of PAINT) copies[at].setAttribute(name, style.getPropertyValue(name));
  });
  const paper = getComputedStyle(plot.closest(".card")).backgroundColor;
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: paper }));
  const href = URL.createObjectURL(
    new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }),
  );
  html("a", { href, download: `${title.toLowerCase().replace(/\W+/g, "-")}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
