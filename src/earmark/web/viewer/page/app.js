// The frame around the pages. The address after # says which benchmark, page and item are open.

import { itemsLink, scoresLink, setting } from "./address.js";
import { fill, html, notices, select } from "./dom.js";
import { itemsPage } from "./items.js";
import { scoresPage } from "./scores.js";
import { source } from "./source.js";
import { suitePage } from "./suite.js";

const [header, main] = ["header", "main"].map((name) => document.querySelector(name));
const ALL = "all";

addEventListener("unhandledrejection", ({ reason }) =>
  fill(main, html("div", { class: "sheet" }, notices([reason.message]))),
);

const overview = await source.overview();
const { boards } = overview;
for (const [title, namesakes] of Map.groupBy(boards, (board) => board.title))
  namesakes.forEach((board, at) => (board.key = at ? `${title} (${at + 1})` : title));
boards.forEach((board, number) => (board.number = number));
let shown = {};

async function show() {
  const hash = location.hash;
  const address = new URLSearchParams(hash.slice(1));
  const board = boards.find(({ key }) => key === setting("benchmark")) ?? (boards.length === 1 ? boards[0] : null);
  const page = board && address.get("page") === "items" ? "items" : "scores";
  drawHeader(board, page);
  const next =
    page === "items"
      ? await itemsPage(board, address)
      : { element: board ? scoresPage(board) : suitePage(overview) };
  if (hash !== location.hash) return;
  if (page === "scores") next.element.prepend(...notices(overview.warnings));
  shown = next;
  fill(main, shown.element).scrollTop = 0;
  shown.onshown?.();
}

function drawHeader(board, page) {
  const addressOf = (number, name) => (boards[number] && name === "items" ? itemsLink : scoresLink)(boards[number]);
  const options = [[ALL, "All benchmarks"], ...boards.map(({ number, title }) => [number, title])];
  const menu = select("Benchmark", options, (number) => (location.hash = addressOf(number, page)));
  menu.value = board?.number ?? ALL;
  const tab = (name, label) =>
    html(
      "a",
      {
        href: addressOf(board.number, name),
        "aria-current": name === page && "page",
        "aria-keyshortcuts": name[0],
      },
      label,
    );
  const menuHadFocus = document.activeElement.matches("header select");
  fill(
    header,
    html("span", { class: "brand" }, "Earmark"),
    boards.length > 1 ? menu : html("h1", {}, board.title),
    board && html("nav", {}, tab("scores", "Scores"), tab("items", "Items")),
  );
  if (menuHadFocus) menu.focus();
  document.title = `${board?.title ?? "All benchmarks"} · Earmark`;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("select, [type=search]");
  const tab =
    !typing && [...header.querySelectorAll("a")].find((link) => link.ariaKeyShortcuts === event.key);
  const action = tab ? () => tab.click() : shown.keysFor?.(event.target)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", show);
show();
