// The page of items: filters, the list, and the open item.

import { remember } from "./address.js";
import { fill, html } from "./dom.js";
import { count } from "./figures.js";
import { filterBar } from "./filters.js";
import { itemView } from "./item.js";
import { virtualList } from "./list.js";
import { badge } from "./outcomes.js";
import { playNext, togglePlaying } from "./player.js";
import { source } from "./source.js";

const MOST_BADGES = 8;
const HINTS = [
  ["j k", "move"],
  ["p", "play"],
  ["n", "next clip"],
  ["/", "search"],
];

export async function itemsPage(board, address) {
  const items = await source.items(board.number);
  const detail = html("article", { class: "detail", "aria-label": "Item", tabindex: 0 });
  const countLine = html("span", { role: "status" });
  const badges = board.metrics[board.metric].binary ? MOST_BADGES : MOST_BADGES / 2;
  let openRow;
  let loading = false;

  const drawRow = (row) => {
    const { id, text, outcomes } = items[row];
    const shown = outcomes
      .slice(0, badges)
      .map((outcome, at) => badge(board, outcome, { label: board.columns[at], brief: true }));
    return [
      html("div", { class: "row-text", dir: "auto" }, text || id),
      html("div", { class: "row-foot" }, html("span", { class: "muted" }, text && id), shown),
    ];
  };

  /** One request at a time, so that a key held down skips items rather than queueing them. */
  async function open(row) {
    if (row === openRow && detail.firstChild) return;
    openRow = row;
    if (loading) return;
    loading = true;
    try {
      let item;
      do {
        row = openRow;
        item = row === undefined ? null : await source.item(board.number, row);
      } while (row !== openRow);
      fill(
        detail,
        item ? itemView(board, item) : html("p", { class: "muted" }, "No item passes these filters."),
      );
      detail.scrollTop = 0;
      if (item && detail.isConnected)
        remember({ row });
    } finally {
      loading = false;
    }
  }

  const list = virtualList({ label: "Items", drawRow, onselect: open });
  const filters = filterBar(board, items, address.get("tag"), (rows) => {
    fill(
      countLine,
      rows.length === items.length
        ? `${count(items.length)} items`
        : `${count(rows.length)} of ${count(items.length)} items`,
    );
    list.show(rows, openRow ?? Number(address.get("row")));
  });

  const anywhere = {
    j: () => list.moveBy(1),
    k: () => list.moveBy(-1),
    p: () => togglePlaying(detail),
    n: () => playNext(detail),
    "/": () => filters.search.focus(),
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
  const keysFor = (target) => {
    if (target === filters.search) return { Enter: toList, ArrowDown: toList };
    if (target === list.element) return inList;
    return { ...(target.matches("select") ? {} : anywhere), Escape: toList };
  };

  const hints = HINTS.map(([keys, action]) =>
    html(
      "span",
      {},
      keys.split(" ").map((key) => html("kbd", {}, key)),
      ` ${action}`,
    ),
  );
  const side = html(
    "div",
    { class: "side" },
    html("div", { class: "side-head" }, countLine),
    list.element,
    html("div", { class: "hints" }, hints),
  );
  return {
    element: html("div", { class: "items" }, filters.element, side, detail),
    keysFor,
    onshown: () => filters.apply().then(toList),
  };
}
