// The bar above the list of items.

import { html, select } from "./dom.js";
import { meritOf, verdictOf } from "./outcomes.js";
import { source } from "./source.js";

/** `onchange` gets the numbers of the rows that pass, in the order in which to show them. */
export function filterBar(board, items, firstTag, onchange) {
  const { binary } = board.metrics[board.metric];
  const columns = board.columns.map((label, at) => [at, label]);
  const states = [...(binary ? ["right", "wrong"] : []), "scored", "unparsed", "refused", "failed"];
  const search = html("input", {
    type: "search",
    placeholder: "Search items and replies",
    "aria-label": "Search",
    oninput: apply,
  });
  const tag = tagMenu(items, apply);
  const run = select("Run", [["", "In any run"], ...columns], apply);
  const state = select("State", [["", "Any state"], ...states.map((name) => [name, name])], apply);
  const disagree = html("input", { type: "checkbox", onchange: apply });
  const worstFirst = html("input", { type: "checkbox", onchange: apply });
  const a = select("A", [["", "A"], ...columns], apply);
  const b = select("B", [["", "B"], ...columns], apply);
  tag.value = firstTag ?? "";
  let latest = 0;

  const outcomesOf = (item) => (run.value ? [item.outcomes[run.value]] : item.outcomes).filter(Boolean);
  const fits = (outcome) =>
    (!state.value || [outcome[0], verdictOf(board, outcome)].includes(state.value)) &&
    (!disagree.checked || outcome[2]);
  const aBeatsB = ({ outcomes }) => meritOf(board, outcomes[a.value]) > meritOf(board, outcomes[b.value]);
  const meanMerit = (item) => {
    const merits = outcomesOf(item)
      .map((outcome) => meritOf(board, outcome))
      .filter(Number.isFinite);
    return merits.length ? merits.reduce((sum, merit) => sum + merit) / merits.length : Number.MAX_VALUE;
  };

  async function apply() {
    const turn = ++latest;
    let rows = search.value ? await source.search(board.number, search.value) : [...items.keys()];
    if (turn !== latest) return;
    if (tag.value) {
      const [name, value] = JSON.parse(tag.value);
      rows = rows.filter((row) => items[row].tags[name] === value);
    }
    if (run.value || state.value || disagree.checked)
      rows = rows.filter((row) => outcomesOf(items[row]).some(fits));
    if (a.value && b.value) rows = rows.filter((row) => aBeatsB(items[row]));
    if (worstFirst.checked) {
      const merits = items.map(meanMerit);
      rows.sort((one, other) => merits[one] - merits[other]);
    }
    onchange(rows);
  }

  const hasOfficial = items.some((item) => item.outcomes.some((outcome) => outcome?.[2]));
  const element = html(
    "div",
    { class: "filters", role: "search" },
    search,
    tag.length > 1 && tag,
    state,
    columns.length > 1 && run,
    columns.length > 1 &&
      html("span", { class: "versus" }, a, binary ? "right," : "beats", b, binary && "wrong"),
    hasOfficial && html("label", {}, disagree, "Rules disagree"),
    html("label", {}, worstFirst, "Worst first"),
  );
  return { element, search, apply };
}

const MOST_VALUES = 200;

function tagMenu(items, onchange) {
  const values = new Map();
  for (const item of items) {
    for (const [name, value] of Object.entries(item.tags))
      values.set(name, (values.get(name) ?? new Set()).add(value));
  }
  const group = ([name, found]) =>
    html(
      "optgroup",
      { label: name },
      [...found].sort().map((value) => html("option", { value: JSON.stringify([name, value]) }, value)),
    );
  const menu = select("Tag", [["", "Any tag"]], onchange);
  menu.append(...[...values].filter(([, found]) => found.size <= MOST_VALUES).map(group));
  return menu;
}
