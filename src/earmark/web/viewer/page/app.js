// The frame around the pages, which are drawn from the address alone.

import { itemsLink, rememberSoon, scoresLink, setting, settle } from "./address.js";
import { confusionsCard } from "./confusions.js";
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
let latest = 0;

async function show() {
  const turn = ++latest;
  shown.onleft?.();
  shown = {};
  const wanted = setting("benchmark");
  const named = boards.find(({ key }) => key === wanted);
  const board = named ?? (boards.length === 1 ? boards[0] : null);
  const isLost = wanted && !named;
  const page = board && !isLost && setting("page") === "items" ? "items" : "scores";
  drawHeader(board, page);
  const next = await (page === "items" ? itemsPage(board) : sheetPage(board));
  if (turn !== latest) return;
  if (isLost) next.element.prepend(...notices([`The link names ${wanted}, which is not among these runs.`]));
  shown = next;
  fill(main, shown.element).scrollTop = 0;
  shown.onshown();
}

/** A link leads to the card that was at the top; reload and Back, to the very place. */
async function sheetPage(board) {
  const confusions = board && (await confusionsCard(board));
  const element = board ? scoresPage(board, confusions) : suitePage(overview);
  element.prepend(...notices(overview.warnings));
  const cards = () => [...element.querySelectorAll("section.card")];
  const onshown = () => {
    if (history.state?.sheet != null) main.scrollTop = history.state.sheet;
    else
      cards()
        .find((card) => card.ariaLabel === setting("card"))
        ?.scrollIntoView();
  };
  const onscroll = () => {
    const line = main.getBoundingClientRect().top + main.clientHeight / 5;
    const top = cards().find((card) => card.getBoundingClientRect().bottom > line);
    rememberSoon({ card: top !== cards()[0] && top?.ariaLabel }, { sheet: main.scrollTop });
  };
  return { element, onshown, onscroll };
}

function drawHeader(board, page) {
  const links = { scores: scoresLink, items: itemsLink };
  const options = [[ALL, "All benchmarks"], ...boards.map(({ number, title }) => [number, title])];
  const menu = select("Benchmark", options, (number) => {
    settle();
    location.hash = number === ALL ? scoresLink() : links[page](boards[number]);
  });
  menu.value = board?.number ?? ALL;
  const tab = (name, label) => {
    const href = () => links[name](board, { metric: setting("metric"), rule: setting("rule") });
    // The metric may have been chosen since the link was drawn.
    const refresh = ({ currentTarget }) => (currentTarget.href = href());
    return html(
      "a",
      {
        href: href(),
        "aria-current": name === page && "page",
        "aria-keyshortcuts": name[0],
        onpointerdown: refresh,
        onclick: refresh,
      },
      label,
    );
  };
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
main.addEventListener("scroll", () => shown.onscroll?.());
addEventListener("hashchange", show);
show();
