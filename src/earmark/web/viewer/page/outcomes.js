// What a run made of an item. An outcome is [state, value, whether the rules disagree], or null.

import { html } from "./dom.js";
import { figure } from "./figures.js";

const SIGNS = { right: "✓", wrong: "✗", unparsed: "?", refused: "⊘", failed: "!", scored: "~" };

/** The state, with "scored" told apart into right and wrong where the metric has only those. */
export function verdictOf(board, [state, value]) {
  const { binary, higher_is_better: higher } = board.metrics[board.metric];
  if (state !== "scored" || !binary || (value !== 0 && value !== 1)) return state;
  return (value === 1) === higher ? "right" : "wrong";
}

/** Larger is better; NaN, which compares with nothing, where there is no value. */
export function meritOf(board, outcome) {
  const value = outcome?.[1] ?? NaN;
  return board.metrics[board.metric].higher_is_better ? value : -value;
}

export function badge(board, outcome, { label, brief = false } = {}) {
  if (!outcome) return html("span", { class: "badge", title: label }, "–");
  const verdict = verdictOf(board, outcome);
  const measured =
    verdict === "scored" && outcome[1] != null && !(brief && board.metrics[board.metric].binary);
  const content = measured
    ? figure(board.metrics[board.metric], outcome[1])
    : `${SIGNS[verdict]}${brief ? "" : ` ${verdict}`}`;
  return html("span", { class: `badge ${verdict}`, title: label && `${label}: ${verdict}` }, content);
}
