// What all plots share: scales, text, legends, and the card that fits a plot to the screen and saves it.

import { chosen, settingMenu } from "./address.js";
import { fill, html, svg } from "./dom.js";

const FULL_WIDTH = 1040;
const NARROW = 600;
export const LINE = 17;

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
// Their number has no factor in common with the colours', so the first 40 series all differ.
const SHAPES = [
  "M-4.5,0a4.5,4.5 0 1,0 9,0a4.5,4.5 0 1,0 -9,0",
  "M-4,-4h8v8h-8z",
  "M0,-5.5l5.5,5.5l-5.5,5.5l-5.5,-5.5z",
  "M0,-5l5,9h-10z",
  "M0,5l5,-9h-10z",
];
const ruler = document.createElement("canvas").getContext("2d");

export const isNarrow = (width) => width < NARROW;

export const series = (number) => `series-${number % SERIES_COLOURS}`;

export const canvas = (width, height, ...children) =>
  svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, width, height }, children);

export const text = (x, y, content, { anchor = "start", tone } = {}) =>
  svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, class: tone }, content);

export const lines = (x, y, contents, options) =>
  contents.map((content, at) => text(x, y + at * LINE, content, options));

export const line = (x1, y1, x2, y2, tone) => svg("line", { x1, y1, x2, y2, class: tone });

export const marker = (x, y, number, hollow) =>
  svg("path", {
    d: SHAPES[number % SHAPES.length],
    transform: `translate(${x} ${y})`,
    class: hollow ? "dot hollow" : "dot",
  });

/** With no address it is a plain group. */
export const linked = (href, tip, ...children) =>
  svg(href ? "a" : "g", { href }, svg("title", {}, tip), children);

export function widthOf(content, size = 13, weight = 400) {
  ruler.font = `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(content).width;
}

/** Cut in the middle, since names tend to differ at their ends. */
export function fitted(content, width, size) {
  const letters = [...content];
  let kept = Math.min(Math.ceil(letters.length / 2), 60);
  let shown = content;
  while (widthOf(shown, size) > width && --kept > 1)
    shown = [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("");
  return shown;
}

export const partsOf = (name) => name.split(/(?<=[ \-+/:_,])/);

/** Lines break at spaces, or after the punctuation in a name that is too long for one. */
export function wrapped(content, width, size, weight) {
  const isTooWide = (words) => widthOf(words.trimEnd(), size, weight) > width;
  const found = [""];
  for (const word of content.split(/(?<= )/).flatMap((each) => (isTooWide(each) ? partsOf(each) : each))) {
    if (found.at(-1) && isTooWide(found.at(-1) + word)) found.push("");
    found[found.length - 1] += word;
  }
  return found.map((each) => fitted(each.trimEnd(), width, size));
}

/** Notes under a plot, which are [text, tone] pairs. */
export function footer(notes, width, top) {
  const all = notes.flatMap(([note, tone]) => wrapped(note, width, 12).map((content) => [content, tone]));
  const drawn = all.map(([content, tone], at) => text(0, top + 14 + at * LINE, content, { tone }));
  return { drawn, bottom: top + (all.length && 8 + all.length * LINE) };
}

/** A linear scale from the values' range, widened to round ticks, onto pixels. */
export function linearScale(values, from, to) {
  const known = values.filter(Number.isFinite);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const rough = (most - least || Math.abs(most) || 1) / 7;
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

/** A dashed line from a score to a stroke at its worst case. Either it runs across, or up and down. */
export const worstCase = (x1, y1, x2, y2, across) => [
  line(x1, y1, x2, y2, "slack"),
  across ? line(x2, y2 - 5, x2, y2 + 5, "limit") : line(x2 - 5, y2, x2 + 5, y2, "limit"),
];

/** A key to the chart's marks, and to its series if they are `named`. It flows into lines from `top`. */
export function legend(chart, named, top, width) {
  const points = chart.series.flatMap((each) => each.points);
  const entries = [
    ...(named ? chart.series : []).map(({ label }, number) => ({
      label,
      tone: `key ${series(number)}`,
      draw: (x, y) => marker(x + 6, y, number),
    })),
    points.some((point) => point.hollow && point.value != null) && {
      label: "leaves items out",
      tone: "sign",
      draw: (x, y) => marker(x + 6, y, 0, true),
    },
    points.some((point) => point.worst != null) && {
      label: "at worst",
      tone: "sign",
      draw: (x, y) => worstCase(x, y, x + 11, y, true),
    },
  ].filter(Boolean);
  let [x, y] = [0, top];
  const drawn = entries.map(({ label, tone, draw }) => {
    const shown = fitted(label, width - 20);
    const needed = widthOf(shown) + 36;
    if (x > 0 && x + needed - 18 > width) [x, y] = [0, y + 22];
    x += needed;
    return svg("g", { class: tone }, draw(x - needed, y), text(x - needed + 17, y, shown));
  });
  return { drawn, bottom: entries.length ? y + 12 : top - 12 };
}

export const card = (title, caption, controls, ...content) =>
  html(
    "section",
    { class: "card", "aria-label": title },
    html(
      "div",
      { class: "card-head" },
      html("div", {}, html("h2", {}, title), caption && html("p", { class: "muted" }, caption)),
      controls,
    ),
    content,
  );

/**
 * `draw` gets a width and the chosen value of `choice`, which is {name, label, options} if there is a menu.
 * A plot is drawn again for each width, and never scaled, so its text stays the size of the page's.
 */
export function plotCard({ title, caption, choice, draw }) {
  const holder = html("div", { class: "plot-holder" });
  let value = choice && chosen(choice.name, choice.options);
  let drawnAt;
  const show = (width) => {
    drawnAt = width;
    fill(holder, draw(width, value)).firstChild.setAttribute("aria-label", title);
  };
  // A guess at first, since the page must have its height before its scroll position is restored.
  show(Math.min(FULL_WIDTH, innerWidth - (innerWidth > 640 ? 82 : 50)));
  new ResizeObserver(() =>
    requestAnimationFrame(
      () => holder.clientWidth && holder.clientWidth !== drawnAt && show(holder.clientWidth),
    ),
  ).observe(holder);
  const choose = (next) => {
    value = next;
    show(drawnAt);
  };
  const saveAtFullWidth = () => {
    const width = drawnAt;
    show(FULL_WIDTH);
    save(holder.firstChild, title);
    show(width);
  };
  const controls = [
    choice?.options.length > 1 && settingMenu(choice.name, choice.label, choice.options, choose),
    html("button", { onclick: saveAtFullWidth }, "Save SVG"),
  ];
  return card(title, caption, controls, holder);
}

/** The file has no style sheet, so each element takes its paint with it. */
function save(plot, title) {
  const copy = plot.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  plot.querySelectorAll("*").forEach((element, at) => {
    const style = getComputedStyle(element);
    for (const name of PAINT) copies[at].setAttribute(name, style.getPropertyValue(name));
    copies[at].removeAttribute("href");
  });
  const { width, height } = plot.viewBox.baseVal;
  const page = { x: -16, y: -16, width: width + 32, height: height + 32 };
  copy.setAttribute("viewBox", Object.values(page).join(" "));
  copy.setAttribute("width", page.width);
  copy.setAttribute("height", page.height);
  copy.prepend(svg("rect", { ...page, fill: getComputedStyle(plot.closest(".card")).backgroundColor }));
  const href = URL.createObjectURL(
    new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" }),
  );
  html("a", { href, download: `${title.toLowerCase().replace(/\W+/g, "-")}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
