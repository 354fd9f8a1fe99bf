// The tables that `compare` prints. On a narrow screen a wide one's rows are blocks, with their headings.

import { html } from "./dom.js";
import { card } from "./plot.js";

const MOST_COLUMNS_ON_A_PHONE = 4;

const withItsArrow = (heading) => heading.replace(/ (?=[↑↓])/g, "\u00a0");

export const noteList = (notes) =>
  notes.length > 0 &&
  html(
    "ul",
    { class: "notes" },
    notes.map((note) => html("li", {}, note)),
  );

/** The first `labels` columns say what a row is. A cell is {text, detail, note, best, href}. */
export function table({ header, rows, labels }) {
  const isSlim = header.length <= MOST_COLUMNS_ON_A_PHONE && !rows.flat().some((cell) => cell.detail);
  const kind = (at) => (at < labels ? "name" : null);
  const detail = (cell) => cell.detail && [" ", html("span", { class: "muted" }, cell.detail)];
  const figure = ({ text, best, href }) => html(href ? "a" : best ? "b" : "span", { href }, text);
  const drawCell = (cell, at) =>
    html(
      "td",
      { class: kind(at), "data-heading": header[at].text },
      cell.text && [figure(cell), detail(cell)],
      cell.note && html("small", {}, cell.note),
    );
  return html(
    "div",
    { class: "plot-holder" },
    html(
      "table",
      { class: isSlim ? "figures" : "figures stacks" },
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          header.map((cell, at) => html("th", { class: kind(at) }, withItsArrow(cell.text), detail(cell))),
        ),
      ),
      html(
        "tbody",
        {},
        rows.map((row) => html("tr", {}, row.map(drawCell))),
      ),
    ),
  );
}

export const tableCard = (shown, title = shown.title) =>
  card(title, null, null, table(shown), noteList(shown.notes));
