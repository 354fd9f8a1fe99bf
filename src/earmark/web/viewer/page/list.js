// A list that draws only the rows in view, so that its length does not matter.

import { fill, html } from "./dom.js";

const ROW_HEIGHT = 56;
const SPARE_ROWS = 6;

export function virtualList({ label, drawRow, onselect }) {
  let rows = [];
  let position = -1;
  const track = html("div", { class: "track" });
  const element = html(
    "div",
    { class: "list", role: "listbox", tabindex: 0, "aria-label": label, onscroll: draw },
    track,
  );
  new ResizeObserver(draw).observe(element);

  function draw() {
    const first = Math.max(0, Math.floor(element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const shown = rows.slice(first, first + pageSize() + 2 * SPARE_ROWS).map((row, offset) => {
      const at = first + offset;
      const attributes = {
        role: "option",
        id: `row-${at}`,
        "aria-selected": String(at === position),
        "aria-posinset": at + 1,
        "aria-setsize": rows.length,
      };
      const option = html("div", { ...attributes, onclick: () => moveTo(at) }, drawRow(row));
      Object.assign(option.style, { top: `${at * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
      return option;
    });
    fill(track, shown);
  }

  const pageSize = () => Math.floor(element.clientHeight / ROW_HEIGHT);

  function moveTo(wanted) {
    position = Math.min(Math.max(wanted, 0), rows.length - 1);
    const top = position * ROW_HEIGHT;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ROW_HEIGHT - element.clientHeight));
    element.setAttribute("aria-activedescendant", `row-${position}`);
    draw();
    onselect(rows[position]);
  }

  /** Shows these rows, and selects `row` if it is among them, or else the first. */
  function show(newRows, row) {
    rows = newRows;
    track.style.height = `${rows.length * ROW_HEIGHT}px`;
    moveTo(rows.indexOf(row));
  }

  return { element, show, pageSize, moveBy: (offset) => moveTo(position + offset) };
}
