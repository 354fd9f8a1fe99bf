// A transcript as one line, with the errors that its score counted. Shape tells them apart, as well as colour.

import { html } from "./dom.js";
import { count } from "./figures.js";

const ERRORS = { substitution: "substituted", deletion: "deleted", insertion: "inserted" };

export const operationOf = ({ expected, got }) =>
  expected ? (got ? "substitution" : "deletion") : "insertion";

const arrow = () => html("span", { class: "arrow" }, "→");

/** The reference's words are struck through, and the reply's own are underlined. */
export const markedError = ({ expected, got }) => [
  expected && html("del", {}, expected),
  expected && got && arrow(),
  got && html("ins", {}, got),
];

/** `linkTo` gives an error's address, if it has one, and `wanted` is the error to point out. */
export function alignedLine(steps, { linkTo, wanted }) {
  const draw = ([operation, expected, got]) => {
    if (operation === "correct") return got;
    const isWanted = wanted?.expected === expected && wanted?.got === got;
    const href = linkTo?.({ expected, got });
    const title = ERRORS[operation] + (href ? ": show every item with this error" : "");
    return html(
      href ? "a" : "span",
      { class: `error ${operation}${isWanted ? " wanted" : ""}`, href, title },
      markedError({ expected, got }),
    );
  };
  const byOperation = Map.groupBy(steps, ([operation]) => operation);
  const tally = Object.entries(ERRORS)
    .filter(([operation]) => byOperation.has(operation))
    .map(([operation, word]) => {
      const sign = html("span", { class: `error ${operation}` }, operation === "substitution" && arrow());
      return html("span", {}, sign, ` ${count(byOperation.get(operation).length)} ${word}`);
    });
  return [
    html(
      "p",
      { class: "aligned", dir: "auto" },
      steps.length
        ? steps.map((step, at) => [at > 0 && " ", draw(step)])
        : html("i", { class: "muted" }, "no words"),
    ),
    tally.length > 0 && html("div", { class: "error-counts" }, tally),
  ];
}
