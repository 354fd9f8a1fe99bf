// What a run made of an item, under one metric and rule. An outcome is null where the run lacks the item,
// and otherwise [state, value, whether the rules disagree, whether it enters the score].

import { html } from "./dom.js";
import { figure } from "./figures.js";

const SIGNS = { right: "✓", wrong: "✗", unparsed: "?", refused: "⊘", failed: "!", scored: "~" };

/** The state, with "scored" told apart into right and wrong where the metric has only those. */
export function verdictOf({ binary, higher_is_better: higher }, [state, value]) {
  if (state !== "scored" || !binary || (value !== 0 && value !== 1)) return state;
  return (value === 1) === higher ? "right" : "wrong";
}

/**
 * A function from an outcome to its merit: larger is better, and NaN, which compares with nothing, is none.
 * No run gains by failing, so a failure is wrong, or just below the worst of all `outcomes`.
 */
export function meritIn(notation, outcomes) {
  const sign = notation.higher_is_better ? 1 : -1;
  const earned = (outcome) => sign * (outcome?.[1] ?? NaN);
  const least = outcomes
    .flat()
    .reduce((low, outcome) => (earned(outcome) < low ? earned(outcome) : low), 1e9);
  const charged = notation.binary ? Math.min(0, sign) : least - 1e-6;
  return (outcome) => (outcome?.[0] === "failed" ? charged : earned(outcome));
}

export function badge(notation, outcome, { label, brief = false } = {}) {
  if (!outcome) return html("span", { class: "badge", title: label }, "–");
  const verdict = verdictOf(notation, outcome);
  const measured = verdict === "scored" && outcome[1] != null && !(brief && notation.binary);
  const content = measured
    ? figure(notation, outcome[1], { unit: !brief })
    : `${SIGNS[verdict]}${brief ? "" : ` ${verdict}`}`;
  return html("span", { class: `badge ${verdict}`, title: label && `${label}: ${verdict}` }, content);
}
