// A list that draws only the rows in view, so that its length does not matter.

import { fill, html } from "./dom.js";

const SPARE_ROWS = 6;

/** `onselect` gets the row to which the user moved, and whether that was by a click. */
export function virtualList({ label, onselect }) {
  let shown = { rows: [], rowHeight: 1 };
  let position = -1;
  let drawn = "";
  const track = html("div", { class: "track" });
  const element = html(
    "div",
    { class: "list", role: "listbox", tabindex: 0, "aria-label": label, onscroll: draw },
    track,
  );
  new ResizeObserver(draw).observe(element);

  function draw() {
    const { rows, rowHeight, drawRow } = shown;
    const first = Math.max(0, Math.floor(element.scrollTop / rowHeight) - SPARE_ROWS);
    const end = first + pageSize() + 2 * SPARE_ROWS;
    if (drawn === (drawn = `${first} ${end} ${position}`)) return;
    const options = rows.slice(first, end).map((row, offset) => {
      const at = first + offset;
      const attributes = {
        role: "option",
        id: `row-${at}`,
        "aria-selected": String(at === position),
        "aria-posinset": at + 1,
        "aria-setsize": rows.length,
      };
      const option = html("div", { ...attributes, onclick: () => choose(at, true) }, drawRow(row));
      Object.assign(option.style, { top: `${at * rowHeight}px`, height: `${rowHeight}px` });
      return option;
    });
    fill(track, options);
  }

  const pageSize = () => Math.floor(element.clientHeight / shown.rowHeight);

  function moveTo(wanted) {
    position = Math.min(Math.max(wanted, 0), shown.rows.length - 1);
    const [top, bottom] = [position, position + 1].map((at) => at * shown.rowHeight);
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, bottom - element.clientHeight));
    element.setAttribute("aria-activedescendant", `row-${position}`);
    draw();
  }

  function choose(wanted, byClick) {
    moveTo(wanted);
    if (position >= 0) onselect(shown.rows[position], byClick);
  }

  /** Shows `content`, {rows, rowHeight, drawRow}, with `row` selected and in the middle. */
  function show(content, row) {
    [shown, drawn] = [content, ""];
    const at = shown.rows.indexOf(row);
    track.style.height = `${shown.rows.length * shown.rowHeight}px`;
    element.scrollTop = (at + 0.5) * shown.rowHeight - element.clientHeight / 2;
    moveTo(at);
  }

  return { element, show, pageSize, moveBy: (offset) => choose(position + offset, false) };
}
