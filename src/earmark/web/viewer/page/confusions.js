// What a run took for what. Each confusion opens its items.

import { chosen, itemsLink, settingMenu } from "./address.js";
import { fill, html, unique } from "./dom.js";
import { count } from "./figures.js";
import { card } from "./plot.js";
import { source } from "./source.js";
import { markedError, operationOf } from "./transcript.js";

const MOST_LISTED = 10;
const MOST_IN_A_MATRIX = 16;
const NO_ANSWER = "no answer";
const HEADINGS = { substitution: "Substituted", deletion: "Deleted", insertion: "Inserted" };

export function describeConfusion(kind, { expected, got }) {
  if (kind !== "words") return `${expected} → ${got || NO_ANSWER}`;
  return expected && got ? `${expected} → ${got}` : expected ? `deleted: ${expected}` : `inserted: ${got}`;
}

const isMistake = (pair) => pair.expected !== pair.got;
const labelsOf = (pairs) => unique(pairs.flatMap(({ expected, got }) => [expected, got])).filter(Boolean);

/** Null where no run has a mistake worth listing. */
export async function confusionsCard(board) {
  const found = await source.confusions(board.number);
  const drawers = new Map(
    found.map((each, at) => [board.columns[at], each && drawerOf(board, board.columns[at], each)]),
  );
  const options = [...drawers].filter(([, draw]) => draw).map(([label]) => [label, label]);
  if (!options.length) return null;
  const holder = html("div", {});
  const show = (label) => fill(holder, drawers.get(label)());
  show(chosen("confusions", options));
  const menu = board.columns.length > 1 && settingMenu("confusions", "Confusions of", options, show);
  return card("Confusions", "The reference, and what came in its place. Each opens its items.", menu, holder);
}

function drawerOf(board, run, { kind, metric, pairs }) {
  const linkTo = ({ expected, got }) => itemsLink(board, { run, metric, expected, got });
  const mistakes = pairs.filter(isMistake);
  if (!mistakes.length) return null;
  if (kind === "words") return () => wordLists(mistakes, linkTo);
  if (kind === "choices" && labelsOf(pairs).length <= MOST_IN_A_MATRIX) return () => matrix(pairs, linkTo);
  // Where each question has answers of its own, a mistake made once is no pattern.
  const repeated = mistakes.filter((pair) => pair.count > 1);
  const describe = (pair) => describeConfusion(kind, pair);
  return repeated.length ? () => ranking(repeated, 2 * MOST_LISTED, describe, linkTo) : null;
}

function wordLists(mistakes, linkTo) {
  const byOperation = Map.groupBy(mistakes, operationOf);
  const list = ([operation, heading]) => {
    const pairs = byOperation.get(operation) ?? [];
    const total = pairs.reduce((sum, pair) => sum + pair.count, 0);
    const describe = (pair) => html("span", { class: `error ${operation}` }, markedError(pair));
    return html(
      "div",
      {},
      html("h3", {}, heading, html("span", { class: "muted" }, ` ${count(total)}`)),
      ranking(pairs, MOST_LISTED, describe, linkTo),
    );
  };
  return html("div", { class: "rankings" }, Object.entries(HEADINGS).map(list));
}

const ranking = (pairs, most, describe, linkTo) =>
  html(
    "ol",
    { class: "ranking" },
    pairs.slice(0, most).map((pair) => {
      const name = html("span", { dir: "auto" }, describe(pair));
      return html("li", {}, html("a", { href: linkTo(pair) }, name, html("b", {}, count(pair.count))));
    }),
  );

/** A row for each right answer, shaded by the share of its items. */
function matrix(pairs, linkTo) {
  const labels = labelsOf(pairs).sort(new Intl.Collator("en", { numeric: true }).compare);
  const answers = pairs.some((pair) => !pair.got) ? [...labels, ""] : labels;
  const byExpected = Map.groupBy(pairs, (pair) => pair.expected);
  const row = (expected) => {
    const found = byExpected.get(expected);
    const total = found.reduce((sum, pair) => sum + pair.count, 0);
    const cell = (got) => {
      const pair = found.find((each) => each.got === got);
      if (!pair) return html("td", {});
      const name = `${describeConfusion("choices", pair)}: ${count(pair.count)}`;
      const attributes = {
        href: linkTo(pair),
        title: name,
        "aria-label": name,
        class: !isMistake(pair) && "right",
      };
      const link = html("a", attributes, count(pair.count));
      link.style.setProperty("--depth", `${10 + (50 * pair.count) / total}%`);
      return html("td", {}, link);
    };
    return html("tr", {}, html("th", { scope: "row", title: expected }, expected), answers.map(cell));
  };
  const heading = (got) => html("th", { scope: "col", title: got }, html("span", {}, got || NO_ANSWER));
  const table = html(
    "table",
    { class: answers.some((got) => got.length > 4) && answers.length > 4 ? "matrix upright" : "matrix" },
    html("tr", {}, html("td", { class: "corner" }, "reply →\nreference ↓"), answers.map(heading)),
    labels.filter((label) => byExpected.has(label)).map(row),
  );
  return html("div", { class: "matrix-holder" }, table);
}
