// A table of scores, darker where better.

import { svg } from "./dom.js";
import { WIDTH, canvas, fitted, text, widthOf } from "./plot.js";

const CELL_HEIGHT = 30;
const NARROWEST_CELL = 64;

/** Rows are {label, remark, cells}. A cell is {merit, text, tip, href}, with merit null if it has no value. */
export function heatMap({ columns, rows }) {
  const remarkWidth = Math.max(...rows.map((row) => widthOf(row.remark ?? "")));
  const labelWidth = Math.min(300, Math.max(...rows.map((row) => widthOf(row.label))));
  const left = labelWidth + remarkWidth + 36;
  const cellWidth = Math.min(220, Math.max(NARROWEST_CELL, (WIDTH - left) / columns.length));
  const headings = columns.map((column) => wrapped(column, cellWidth - 8));
  const top = Math.max(...headings.map((lines) => lines.length)) * 16 + 8;
  const merits = rows.flatMap((row) => row.cells.map((cell) => cell.merit)).filter(Number.isFinite);
  const [worst, best] = [Math.min(...merits), Math.max(...merits)];

  const drawCell = (cell, x, y) => {
    const depth =
      cell.merit == null ? 0 : 0.07 + 0.6 * (best > worst ? (cell.merit - worst) / (best - worst) : 0.5);
    return svg(
      cell.href ? "a" : "g",
      { href: cell.href },
      svg("title", {}, cell.tip),
      svg("rect", {
        x: x + 1,
        y: y + 1,
        width: cellWidth - 2,
        height: CELL_HEIGHT - 2,
        rx: 3,
        class: "cell",
        "fill-opacity": depth,
      }),
      text(x + cellWidth / 2, y + CELL_HEIGHT / 2, cell.text, { anchor: "middle" }),
    );
  };
  const drawRow = ({ label, remark, cells }, at) => {
    const y = top + at * CELL_HEIGHT;
    return [
      text(0, y + CELL_HEIGHT / 2, fitted(label, labelWidth)),
      text(left - 12, y + CELL_HEIGHT / 2, remark, { anchor: "end", tone: "faint" }),
      cells.map((cell, column) => drawCell(cell, left + column * cellWidth, y)),
    ];
  };
  const drawHeading = (lines, column) =>
    lines.map((content, at) =>
      text(left + (column + 0.5) * cellWidth, top + (at - lines.length) * 16, content, {
        anchor: "middle",
        tone: "faint",
      }),
    );
  const height = top + rows.length * CELL_HEIGHT;
  const plot = canvas(height, headings.map(drawHeading), rows.map(drawRow));
  plot.setAttribute("viewBox", `0 0 ${Math.max(WIDTH, left + columns.length * cellWidth)} ${height}`);
  return plot;
}

function wrapped(label, width) {
  const lines = [""];
  for (const word of label.split(/(?<=[ \-+/:_])/)) {
    if (lines.at(-1) && widthOf(lines.at(-1) + word) > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map((content) => fitted(content, width));
}
