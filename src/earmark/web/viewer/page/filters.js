// Which items the address asks for, and the bar of controls that changes it.

import { setting, settingList, tagSetting } from "./address.js";
import { describeConfusion } from "./confusions.js";
import { fill, html, select } from "./dom.js";
import { meritIn, verdictOf } from "./outcomes.js";
import { source } from "./source.js";

const STATES = ["scored", "unparsed", "refused", "failed"];
const MOST_TAG_VALUES = 200;

/** The view that the address describes. `unknown` is what it names that these runs lack. */
export async function readView(board, { columns, measures, items }) {
  const unknown = [];
  const position = (options, name, isWanted) => {
    const at = name ? options.findIndex(isWanted) : -1;
    if (name && at < 0) unknown.push(name);
    return at < 0 ? null : at;
  };
  const columnAt = (name, variant) =>
    position(columns, name && [name, variant].filter(Boolean).join(", "), (column) =>
      column.run === name ? column.variant === (variant ?? "original") : column.label === name,
    );
  const metric = setting("metric") ?? board.metric;
  const rules = measures.filter((each) => each.metric === metric).map((each) => each.rule);
  const rule = setting("rule") ?? (rules.includes(board.rule) ? board.rule : rules[0]);
  const isWanted = (each) => each.metric === metric && each.rule === rule;
  const at = position(measures, [metric, rule].filter(Boolean).join(", "), isWanted) ?? 0;
  const view = {
    measure: { ...measures[at], at },
    notation: board.metrics[measures[at].metric],
    run: columnAt(setting("run"), setting("variant")),
    better: columnAt(setting("better")),
    worse: columnAt(setting("worse")),
    text: setting("search") ?? "",
    tags: settingList("tag"),
    state: setting("state"),
    disagree: Boolean(setting("disagree")),
    worstFirst: setting("sort") === "worst",
    confusion: (setting("expected") || setting("got")) && {
      expected: setting("expected") ?? "",
      got: setting("got") ?? "",
    },
    unknown,
  };
  const isDuel = view.better != null && view.worse != null;
  view.focus = view.run != null ? [view.run] : isDuel ? [view.better, view.worse] : [...columns.keys()];
  const [outcomes, found, confusions] = await Promise.all([
    source.outcomes(board.number, at),
    view.text ? source.search(board.number, view.text) : [...items.keys()],
    view.confusion && source.confusions(board.number),
  ]);
  Object.assign(view, { outcomes, isDuel, confusions });
  return { ...view, rows: chooseRows(view, found, columns, items) };
}

/** An item passes if one run in view meets every condition, so that a figure's link gives its own items. */
function chooseRows(view, found, columns, items) {
  const { notation, outcomes, state, confusion } = view;
  const merit = meritIn(notation, outcomes);
  const isThePair = (pair) => pair.expected === confusion.expected && pair.got === confusion.got;
  const confused = confusion && view.confusions.map((each) => new Set(each?.pairs.find(isThePair)?.rows));
  const hasTags = (item, at) => {
    const held = Object.entries(item.tags_by_run?.[columns[at].run] ?? item.tags).map(tagSetting);
    return view.tags.every((tag) => held.includes(tag));
  };
  const fits = (row, at) => {
    const outcome = outcomes[row][at];
    return (
      outcome &&
      (!state || [outcome[0], verdictOf(notation, outcome)].includes(state)) &&
      (!view.disagree || outcome[2]) &&
      (!confused || confused[at].has(row)) &&
      (!view.tags.length || hasTags(items[row], at))
    );
  };
  // With no condition on runs, the items that this metric is not about are listed too.
  const isOpen = view.run == null && !state && !view.disagree && !confused && !view.tags.length;
  let rows = isOpen ? found : found.filter((row) => view.focus.some((at) => fits(row, at)));
  if (view.isDuel)
    rows = rows.filter((row) => merit(outcomes[row][view.better]) > merit(outcomes[row][view.worse]));
  if (!view.worstFirst) return rows;
  const meanMerit = (row) => {
    const merits = view.focus.map((at) => merit(outcomes[row][at])).filter(Number.isFinite);
    return merits.length ? merits.reduce((sum, each) => sum + each) / merits.length : Number.MAX_VALUE;
  };
  const means = new Map(rows.map((row) => [row, meanMerit(row)]));
  return rows.toSorted((one, other) => means.get(one) - means.get(other));
}

/** `change` takes changes to the address, and `type` a search's text. `show` sets the controls to a view. */
export function filterBar(board, { columns, measures, items }, { change, type }) {
  const runs = columns.map(({ label }, at) => [at, label]);
  const search = html("input", {
    type: "search",
    placeholder: "Search items and replies",
    "aria-label": "Search",
    value: setting("search"),
    oninput: () => type(search.value),
  });
  const measureName = ({ metric, rule }) =>
    board.metrics[metric].name + (rule === "careful" ? "" : `, ${rule}`);
  const measure = select("Metric", [...measures.map(measureName).entries()], (at) => {
    const named = Number(at) ? measures[at] : { metric: null, rule: null };
    const keepsState = STATES.includes(state.value) || board.metrics[measures[at].metric].binary;
    change({ ...named, state: keepsState && state.value });
  });
  const tag = tagMenu(items, (name, wanted) =>
    change({ tag: [...settingList("tag").filter((each) => !each.startsWith(`${name}=`)), wanted] }),
  );
  const states = ["right", "wrong", ...STATES].map((name) => [name, name]);
  const state = select("State", [["", "Any state"], ...states], (name) => change({ state: name }));
  const run = select("Run", [["", "In any run"], ...runs], (at) =>
    change({ run: columns[at]?.run, variant: columns[at]?.variant !== "original" && columns[at]?.variant }),
  );
  const [better, worse] = Object.entries({ A: "better", B: "worse" }).map(([label, name]) =>
    select(label, [["", `Run ${label}`], ...runs], (at) => change({ [name]: columns[at]?.label })),
  );
  const box = (name, value) =>
    html("input", {
      type: "checkbox",
      onchange: ({ target }) => change({ [name]: target.checked && value }),
    });
  const [disagree, worstFirst] = [box("disagree", "yes"), box("sort", "worst")];
  const disagreeLabel = html("label", {}, disagree, "Rules disagree");
  const chips = html("div", { class: "chips" });
  const chip = (text, removal) =>
    html("button", { title: "Remove this filter", dir: "auto", onclick: () => change(removal) }, text);
  const toggle = html("button", { class: "toggle", "aria-expanded": "false", onclick: unfold });

  function unfold() {
    toggle.ariaExpanded = String(toggle.ariaExpanded === "false");
  }

  function show(view) {
    measure.value = view.measure.at;
    tag.value = "";
    for (const option of [...state.options].slice(1, 3))
      option.hidden = option.disabled = !view.notation.binary;
    state.value = view.state ?? "";
    [run.value, better.value, worse.value] = [view.run, view.better, view.worse].map((at) => at ?? "");
    [disagree.checked, worstFirst.checked] = [view.disagree, view.worstFirst];
    disagreeLabel.hidden = !view.disagree && !view.outcomes.some((row) => row.some((each) => each?.[2]));
    const kind = view.confusion && view.confusions.find(Boolean)?.kind;
    fill(
      chips,
      view.tags.map((each) =>
        chip(each.replace("=", ": "), { tag: view.tags.filter((other) => other !== each) }),
      ),
      view.confusion && chip(describeConfusion(kind, view.confusion), { expected: null, got: null }),
    );
    const set = [view.state, view.run != null, view.isDuel, view.disagree, view.worstFirst].filter(Boolean);
    fill(toggle, set.length ? `Filters (${set.length})` : "Filters");
  }

  const element = html(
    "div",
    { class: "filters", role: "search" },
    search,
    toggle,
    html(
      "div",
      { class: "folded" },
      measures.length > 1 && measure,
      tag.length > 1 && tag,
      state,
      runs.length > 1 && [run, html("span", { class: "versus" }, better, "beats", worse)],
      html("label", {}, worstFirst, "Worst first"),
      disagreeLabel,
    ),
    chips,
  );
  return { element, search, show };
}

function tagMenu(items, onchoose) {
  const values = new Map();
  for (const item of items) {
    for (const tags of [item.tags, ...Object.values(item.tags_by_run ?? {})]) {
      for (const [name, value] of Object.entries(tags))
        values.set(name, (values.get(name) ?? new Set()).add(value));
    }
  }
  const inOrder = new Intl.Collator("en", { numeric: true }).compare;
  const group = ([name, found]) =>
    html(
      "optgroup",
      { label: name },
      [...found].sort(inOrder).map((value) => html("option", { value: tagSetting([name, value]) }, value)),
    );
  const menu = select("Tag", [["", "Add a tag"]], (wanted) =>
    onchoose(menu.selectedOptions[0].parentNode.label, wanted),
  );
  menu.append(...[...values].filter(([, found]) => found.size <= MOST_TAG_VALUES).map(group));
  return menu;
}
