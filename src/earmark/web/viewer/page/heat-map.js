// A table of scores, in a stronger colour where better.

import { svg } from "./dom.js";
import { count, described } from "./figures.js";
import {
  LINE,
  canvas,
  fitted,
  footer,
  isNarrow,
  lines,
  linked,
  partsOf,
  text,
  widthOf,
  wrapped,
} from "./plot.js";

const SMALL_LINE = 14;
const WIDEST_CELL = 480;
const KEY = "‡ counts the items that failed or were unparsed, refused, missing or cut.";

/**
 * A map is {title, columns, rows, notes}, and a row {label, remark, cells}. A cell's note says what it leaves
 * out; where that does not fit, a count does. On a narrow screen, a row's label stands above its cells.
 * Columns that would not fit become the rows, or else continue below.
 */
export function heatMap({ title, columns, rows, notes }, width, linkOf = () => null) {
  const narrow = isNarrow(width);
  const cells = rows.flatMap((row) => row.cells);
  const remarkWidth = Math.max(...rows.map((row) => widthOf(row.remark ?? "", 12)));
  const longest = Math.max(...rows.map((row) => widthOf(row.label))) + 1;
  const labelWidth = narrow ? width - remarkWidth - 12 : Math.min(width / 3.5, longest);
  const left = narrow ? 0 : labelWidth + remarkWidth + 32;
  const narrowest = Math.max(...cells.map((cell) => widthOf(cell.text, 13, 700))) + 12;
  const room = Math.max(1, Math.floor((width - left) / narrowest));
  if (columns.length > room && rows.length <= room) {
    const turned = columns.map((label, at) => ({ label, at, cells: rows.map((row) => row.cells[at]) }));
    const names = rows.map(({ label, remark }) => (remark ? `${label} (${remark})` : label));
    return heatMap({ title, columns: names, rows: turned, notes }, width, (row, at) =>
      linkOf(rows[at], row.at),
    );
  }
  const across = Math.ceil(columns.length / Math.ceil(columns.length / room));
  const bands = [...Map.groupBy(columns.keys(), (column) => Math.floor(column / across)).values()];
  const cellWidth = Math.min(WIDEST_CELL, (width - left) / across);
  const hasRoomForIntervals = cells.every(
    (cell) => widthOf(`${cell.text}  ${cell.detail ?? ""}`) < cellWidth - 16,
  );
  const fits = (content) => widthOf(content, 11) < cellWidth - 6;
  const brief = cells.some((cell) => cell.note && !fits(cell.note));
  const smallLines = (cell) =>
    [
      cell.rank && (fits(`rank ${cell.rank}`) ? `rank ${cell.rank}` : cell.rank),
      cell.note && (brief ? `‡ ${count(cell.omitted ?? 0)}` : cell.note),
    ].filter(Boolean);

  const heading = wrapped(title, width, 13, 700);
  // A name is never broken inside a word: if one is too wide for its column, all stand upright.
  const upright = columns.flatMap(partsOf).some((word) => widthOf(word.trimEnd(), 12) > cellWidth - 6);
  const names = columns.map((name) => (upright ? [fitted(name, 180, 12)] : wrapped(name, cellWidth - 6, 12)));
  const namesHeight = Math.max(
    ...names.map((name) => (upright ? widthOf(name[0], 12) + 4 : name.length * LINE)),
  );
  const drawName = (column, top) => {
    const [name, x] = [names[column], left + ((column % across) + 0.5) * cellWidth];
    return upright
      ? svg(
          "g",
          { transform: `translate(${x} ${top - 4}) rotate(-90)` },
          text(0, 0, name[0], { tone: "faint" }),
        )
      : lines(x, top - (name.length - 0.4) * LINE, name, { anchor: "middle", tone: "faint" });
  };

  const merits = cells.map((cell) => cell.merit).filter(Number.isFinite);
  const [worst, best] = [Math.min(...merits), Math.max(...merits)];
  const depth = ({ merit }) =>
    merit == null ? 0 : 0.07 + 0.55 * (best > worst ? (merit - worst) / (best - worst) : 0.5);
  const drawCell = (row, column, y, height) => {
    const [cell, x] = [row.cells[column], left + (column % across) * cellWidth];
    const [centre, small] = [x + cellWidth / 2, smallLines(cell)];
    const first = y + (height - small.length * SMALL_LINE) / 2;
    const interval =
      hasRoomForIntervals && cell.detail && svg("tspan", { class: "small" }, ` ${cell.detail}`);
    const frame = { x: x + 1, y: y + 1, width: cellWidth - 2, height: height - 2, rx: 3 };
    return linked(
      cell.text && linkOf(row, column),
      `${columns[column]}, ${row.label}: ${described(cell) || "no score"}`,
      svg("rect", { ...frame, class: "cell", "fill-opacity": depth(cell) }),
      text(centre, first, [svg("tspan", { class: cell.best && "strong" }, cell.text || "–"), interval], {
        anchor: "middle",
      }),
      small.map((content, at) =>
        text(centre, first + 1 + (at + 1) * SMALL_LINE, content, { anchor: "middle", tone: "small" }),
      ),
    );
  };
  let y = heading.length * LINE;
  const drawRow = (row, band) => {
    const height = 30 + Math.max(...band.map((column) => smallLines(row.cells[column]).length)) * SMALL_LINE;
    const middle = y + (narrow ? 15 : height / 2);
    y += height + (narrow ? 26 : 0);
    return [
      linked(null, row.label, text(0, middle, fitted(row.label, labelWidth))),
      text(narrow ? width : left - 12, middle, row.remark ?? "", { anchor: "end", tone: "faint" }),
      band.map((column) => drawCell(row, column, y - height, height)),
    ];
  };
  const drawn = bands.map((band, at) => {
    y += (at ? 24 : 12) + namesHeight;
    return [band.map((column) => drawName(column, y)), rows.map((row) => drawRow(row, band))];
  });
  const below = footer(
    [...(brief ? [KEY] : []), ...notes].map((note) => [note, "faint"]),
    width,
    y,
  );
  return canvas(width, below.bottom, lines(0, 9, heading, { tone: "strong" }), drawn, below.drawn);
}
