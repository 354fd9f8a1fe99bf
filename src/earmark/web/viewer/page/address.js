// The address after # holds the whole view, so that reload, Back and a shared link all show the same.
// Benchmarks, runs and items go in it by name, since their positions change when a run is added.

import { select } from "./dom.js";

const settings = () => new URLSearchParams(location.hash.slice(1));

/** What the address says of `name`, or null. */
export const setting = (name) => settings().get(name);

/** Every value of a setting that may repeat. */
export const settingList = (name) => settings().getAll(name);

/** An empty value removes its setting, and an array repeats it. */
function changed(address, changes) {
  for (const [name, value] of Object.entries(changes)) {
    address.delete(name);
    for (const each of [value].flat()) if (each || each === 0) address.append(name, each);
  }
  return `#${address}`;
}

/** Notes a change that the caller draws itself. It adds no step to the browser's history. */
export const remember = (changes) => history.replaceState(history.state, "", changed(settings(), changes));

/** The same, as a step that Back undoes. */
export function step(changes) {
  settle();
  const address = changed(settings(), changes);
  if (address !== location.hash) history.pushState(history.state, "", address);
}

// Browsers limit how often the address may change, so what follows a scroll or a held key is noted in batches.
const BATCH_MS = 150;
let waiting = null;

/** As `remember`. `scroll` holds offsets in pixels, which suit this screen alone and so stay out of links. */
export function rememberSoon(changes, scroll = {}) {
  if (!waiting) setTimeout(settle, BATCH_MS);
  waiting = { changes: { ...waiting?.changes, ...changes }, scroll: { ...waiting?.scroll, ...scroll } };
}

/** Notes at once what is waiting. */
export function settle() {
  if (waiting)
    history.replaceState({ ...history.state, ...waiting.scroll }, "", changed(settings(), waiting.changes));
  waiting = null;
}

addEventListener("click", settle, { capture: true });
addEventListener("popstate", () => (waiting = null));

/** A fresh view of a benchmark's scores, or with no board, of all benchmarks. */
export const scoresLink = (board, changes = {}) =>
  changed(new URLSearchParams(), { benchmark: board?.key, ...changes });

/**
 * The items behind a figure. `group` is a score's tags, `run` a label in `board.columns`, or a run's with
 * a `variant`. `metric` and `rule` say whose values the list shows. filters.js reads these and the others.
 */
export function itemsLink(board, { group = {}, metric, rule, ...filters } = {}) {
  return scoresLink(board, {
    page: "items",
    tag: Object.entries(group).map(tagSetting),
    metric: metric !== board.metric && metric,
    rule: rule !== board.rule && rule,
    ...filters,
  });
}

export const tagSetting = ([name, value]) => `${name}=${value}`;

/** The option that the address names, or else the first. `options` are [value, text] pairs. */
export const chosen = (name, options) =>
  (options.find(([value]) => String(value) === setting(name)) ?? options[0])?.[0];

/** A menu whose choice is kept in the address, unless it is the first. */
export function settingMenu(name, label, options, onchange) {
  const menu = select(label, options, (value) => {
    remember({ [name]: menu.selectedIndex > 0 && value });
    onchange(value);
  });
  menu.value = chosen(name, options);
  return menu;
}
