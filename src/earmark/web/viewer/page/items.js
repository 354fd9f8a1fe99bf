// The page of items: filters, the list, and the open item. A phone shows the list or the item.

import { remember, rememberSoon, setting, settle, step } from "./address.js";
import { fill, html, notices } from "./dom.js";
import { count } from "./figures.js";
import { filterBar, readView } from "./filters.js";
import { itemView } from "./item.js";
import { virtualList } from "./list.js";
import { badge } from "./outcomes.js";
import { pauseAll, playNext, togglePlaying } from "./player.js";
import { source } from "./source.js";

// In pixels. Badges are as wide as a sign or as a figure, so that they line up under their numbers.
const [ROW_HEIGHT, LINE_HEIGHT, LINE_WIDTH, SIGN_WIDTH, FIGURE_WIDTH] = [56, 22, 330, 25, 55];
const NO_ITEM = { item: null, of: null };
const HINTS = [
  ["j k", "move"],
  ["p", "play"],
  ["n", "next clip"],
  ["/", "search"],
];

export async function itemsPage(board) {
  const index = await source.items(board.number);
  const { items } = index;
  let view = await readView(board, index);
  let [latest, isLeft, openRow, isLoading] = [0, false, undefined, false];

  // Where runs hold different items under one id, the address also names a run that holds this one.
  const addressOf = (row) => ({ item: items[row].id, of: items[row].held_by?.[0] });
  const namedRow = () => {
    const namesakes = view.rows.filter((row) => items[row].id === setting("item"));
    return namesakes.find((row) => items[row].held_by?.includes(setting("of"))) ?? namesakes[0];
  };

  /** One request at a time, so that a key held down skips items rather than queueing them. */
  async function open(row) {
    openRow = row;
    fill(place, row !== undefined && `${count(view.rows.indexOf(row) + 1)} of ${count(view.rows.length)}`);
    if (isLoading) return;
    isLoading = true;
    try {
      let item;
      do {
        row = openRow;
        item = row === undefined ? null : await source.item(board.number, row);
      } while (row !== openRow);
      fill(detail, item && itemView(board, item, { ...view, outcomes: view.outcomes[row] }));
      detail.scrollTop = 0;
      const marked = detail.querySelector(".aligned .wanted");
      if (marked) marked.parentNode.scrollTop = marked.offsetTop - marked.parentNode.clientHeight / 2;
    } finally {
      isLoading = false;
    }
  }

  function onselect(row, byClick) {
    if (byClick) step(addressOf(row));
    else rememberSoon(addressOf(row));
    element.classList.add("is-open");
    if (row !== openRow) open(row);
  }

  function close() {
    step(NO_ITEM);
    pauseAll();
    element.classList.remove("is-open");
  }

  function draw() {
    const row = namedRow() ?? view.rows[0];
    const isLost = setting("item") && namedRow() === undefined;
    const unknown = [...view.unknown, ...(isLost ? [`the item ${setting("item")}`] : [])];
    const badges = badgeGrid(view);
    const drawRow = (at) => {
      const { id, text } = items[at];
      const draw = (column) =>
        badge(view.notation, view.outcomes[at][column], { label: board.columns[column], brief: true });
      return [html("div", { class: "row-text", dir: "auto" }, text || id), badges.line(text && id, draw)];
    };
    element.classList.toggle("is-open", namedRow() !== undefined);
    filters.show(view);
    fill(
      head,
      notices(unknown.map((name) => `The link names ${name}, which is not here.`)),
      listHead(board, view, items.length, badges, change),
    );
    list.show({ rows: view.rows, rowHeight: badges.rowHeight, drawRow }, row);
    open(row);
  }

  /** The open item stays open if it still passes, unless the point is to see the worst. */
  async function refresh() {
    const turn = ++latest;
    const next = await readView(board, index);
    if (turn !== latest || isLeft) return;
    view = next;
    if (view.worstFirst || namedRow() === undefined) remember(NO_ITEM);
    draw();
  }

  function change(changes) {
    step(changes);
    refresh();
  }

  function type(text) {
    settle();
    (setting("search") ? remember : step)({ search: text });
    refresh();
  }

  const filters = filterBar(board, index, { change, type });
  const list = virtualList({ label: "Items", onselect });
  const head = html("div", { class: "side-head" });
  const place = html("span", { class: "muted" });
  const detail = html("article", { class: "detail", "aria-label": "Item", tabindex: 0 });
  const pager = html(
    "div",
    { class: "pager" },
    html("button", { onclick: close }, "‹ List"),
    place,
    html("button", { onclick: () => list.moveBy(-1) }, "Previous"),
    html("button", { onclick: () => list.moveBy(1) }, "Next"),
  );
  const side = html("div", { class: "side" }, head, list.element, hints());
  const element = html("div", { class: "items" }, filters.element, side, pager, detail);

  function onshown() {
    const scroll = { ...history.state };
    draw();
    list.element.scrollTop = scroll.list ?? list.element.scrollTop;
    list.element.addEventListener(
      "scroll",
      () => isLeft || rememberSoon({}, { list: list.element.scrollTop }),
    );
    list.element.focus({ preventScroll: true });
  }

  return { element, onshown, onleft: () => (isLeft = true), keysFor: keyMap(list, filters.search, detail) };
}

/** A badge for every run in view. Those that do not fit beside the id go on lines of their own. */
function badgeGrid({ focus, notation }) {
  const width = notation.binary ? SIGN_WIDTH : FIGURE_WIDTH;
  const across = Math.min(focus.length, Math.floor(LINE_WIDTH / width));
  const ownLines = across * width > 0.55 * LINE_WIDTH ? Math.ceil(focus.length / across) : 0;
  const line = (text, draw) => {
    const grid = html("div", { class: "badges" }, focus.map(draw));
    grid.style.gridTemplateColumns = `repeat(${across}, ${width - 3}px)`;
    return html("div", { class: ownLines ? "row-foot stacked" : "row-foot" }, html("span", {}, text), grid);
  };
  return { line, rowHeight: ROW_HEIGHT + ownLines * LINE_HEIGHT };
}

/** How many items there are, how many of them the chosen metric leaves out, and whose the badges are. */
function listHead(board, view, total, badges, change) {
  const { rows, focus, outcomes, measure } = view;
  const having = (test) =>
    rows.filter((row) => focus.some((at) => outcomes[row][at] && test(outcomes[row][at])));
  const isMany = focus.length > 1;
  const failed = having(([state]) => state === "failed").length;
  const uncounted = having(([state, , , isCounted]) => state !== "failed" && !isCounted).length;
  const showFailed = () => change({ state: "failed" });
  const where = isMany ? " in some run" : "";
  const unit = view.notation.percent && !view.notation.binary ? " (%)" : "";
  const rule = unit + (measure.rule === "careful" ? "" : `, ${measure.rule}`);
  const number = (at) => html("span", { class: "number" }, at + 1);
  return [
    html(
      "div",
      { class: "tally" },
      html(
        "b",
        { role: "status" },
        `${rows.length < total ? `${count(rows.length)} of ` : ""}${count(total)} item${total === 1 ? "" : "s"}`,
      ),
      failed > 0 && html("button", { onclick: showFailed }, `${count(failed)} failed${where}`),
      uncounted > 0 && html("span", {}, `${count(uncounted)} not counted${where}`),
    ),
    board.columns.length > 1 &&
      html(
        "ol",
        { class: "run-key", "aria-label": "Runs" },
        focus.map((at) => html("li", {}, number(at), board.columns[at])),
      ),
    badges.line(board.metrics[measure.metric].name + rule, (at) => board.columns.length > 1 && number(at)),
    rows.length === 0 && html("p", { class: "absent" }, "No item passes these filters."),
  ];
}

function keyMap(list, search, detail) {
  const anywhere = {
    j: () => list.moveBy(1),
    k: () => list.moveBy(-1),
    p: () => togglePlaying(detail),
    n: () => playNext(detail),
    "/": () => search.focus(),
  };
  const inList = {
    ...anywhere,
    ArrowDown: anywhere.j,
    ArrowUp: anywhere.k,
    PageDown: () => list.moveBy(list.pageSize()),
    PageUp: () => list.moveBy(-list.pageSize()),
    Home: () => list.moveBy(-Infinity),
    End: () => list.moveBy(Infinity),
    " ": anywhere.p,
    Enter: () => detail.focus(),
  };
  const toList = () => list.element.focus();
  return (target) => {
    if (target === search) return { Enter: toList, ArrowDown: toList };
    if (target === list.element) return inList;
    return { ...(target.matches("select") ? {} : anywhere), Escape: toList };
  };
}

const hints = () =>
  html(
    "div",
    { class: "hints" },
    HINTS.map(([keys, action]) =>
      html(
        "span",
        {},
        keys.split(" ").map((key) => html("kbd", {}, key)),
        ` ${action}`,
      ),
    ),
  );
