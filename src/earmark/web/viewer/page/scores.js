// The page of one benchmark's scores: who leads, by how much, and where. All of it follows the chosen metric.

import { chosen, itemsLink, remember, setting, settingMenu } from "./address.js";
import { curvePlot } from "./curve-plot.js";
import { fill, html, notices, select, unique } from "./dom.js";
import { count } from "./figures.js";
import { heatMap } from "./heat-map.js";
import { intervalPlot } from "./interval-plot.js";
import { card, plotCard } from "./plot.js";
import { noteList, table, tableCard } from "./tables.js";

const LISTED_STATES = ["failed", "unparsed", "refused"];
const MOST_PAIRS_UNASKED = 15;
const WITHHELD = "The answers of this benchmark are withheld, so there are replies but no scores.";
const OWN_INTERVALS = "Bars are each score's own 95% interval; only a paired difference tests a change.";
const CAPTIONS = {
  scores: "Bars are 95% intervals, on each run's own items.",
  checkpoints: OWN_INTERVALS,
  degradation: OWN_INTERVALS,
  bit_rate: "Bars are 95% intervals. Bit rates leave out any container.",
  changes: "On the items that failed in neither, with a paired 95% interval.",
  stability: "The share of token ids that survive decoding and encoding again. Bars are 95% intervals.",
};

/** `confusions` is a card that is the same under every metric, or null. */
export function scoresPage(board, confusions) {
  const { rankings } = board;
  if (!board.scored)
    return html("div", { class: "sheet" }, notices([WITHHELD]), countsCard(board, rankings[0]));
  const [verdict, cards] = [html("div", {}), html("div", { class: "cards" })];
  const show = (ranking) => {
    fill(verdict, verdictOf(board, ranking));
    fill(cards, cardsOf(board, ranking, confusions));
  };
  const options = rankings.map(({ heading }, at) => [at, heading]);
  const menu = select("Metric", options, (at) => {
    const { metric, rule } = rankings[at];
    remember({ metric: metric !== board.metric && metric, rule: rule !== board.rule && rule });
    show(rankings[at]);
  });
  const isAsked = ({ metric, rule }) =>
    metric === (setting("metric") ?? board.metric) && rule === (setting("rule") ?? board.rule);
  menu.value = Math.max(0, rankings.findIndex(isAsked));
  const asked = [setting("metric"), setting("rule")].filter(Boolean).join(", ");
  show(rankings[menu.value]);
  return html(
    "div",
    { class: "sheet" },
    !rankings.some(isAsked) && notices([`The link names ${asked}, which is not here.`]),
    html("div", { class: "verdict" }, verdict, rankings.length > 1 && menu),
    cards,
  );
}

const linkTo = (board, { metric, rule }, filters) => itemsLink(board, { metric, rule, ...filters });

function verdictOf(board, ranking) {
  const { lead, reason, pair } = ranking.verdict;
  const link = (better, worse) =>
    html("a", { href: linkTo(board, ranking, { better, worse }) }, `Where ${better} does better`);
  const warnings = board.warnings.length;
  return [
    html("h2", {}, lead),
    html(
      "p",
      {},
      reason,
      warnings > 0 && html("b", {}, ` See the warning${warnings > 1 ? "s" : ""} under the scores.`),
    ),
    pair && html("p", { class: "links" }, link(...pair), link(...pair.toReversed())),
  ];
}

function cardsOf(board, ranking, confusions) {
  const charts = (...kinds) =>
    ranking.charts
      .filter(({ kind }) => kinds.includes(kind))
      .map((chart) => chartCard(board, ranking, [chart]));
  const { leaderboard, steps, pairs } = ranking;
  const beyondTheChart = leaderboard.header.length - leaderboard.labels > 1 + ranking.charts[0].series.length;
  return [
    charts("checkpoints"),
    charts("scores"),
    notices(board.warnings),
    charts("bit_rate"),
    steps.map((shown) => tableCard(shown)),
    pairs && pairsCard(board, ranking),
    groupsCard(board, ranking),
    confusions,
    charts("degradation", "changes"),
    ranking.variants.map((shown) => tableCard(shown)),
    board.stability.length > 0 && chartCard(board, ranking, board.stability),
    beyondTheChart && tableCard(leaderboard, "Leaderboard"),
    countsCard(board, ranking),
  ];
}

/** Several charts are parts of one, with a menu. */
function chartCard(board, ranking, charts) {
  const [{ kind, title, x, worst_case_notes: worstCase }] = charts;
  const ranked = x.places.some((place) => place.rank);
  const caption = [
    CAPTIONS[kind],
    ranked && "Ranks come from paired tests, and a range is a statistical tie.",
    ...(ranked ? worstCase : []),
  ];
  const linkOf = ({ run, variant }, series) =>
    kind !== "stability" &&
    linkTo(board, ranking, { run, variant, ...(kind === "scores" && { rule: series.label }) });
  const plot = ["scores", "changes"].includes(kind) ? intervalPlot : curvePlot;
  return plotCard({
    title,
    caption: caption.filter(Boolean).join(" "),
    choice: { name: "codebook", label: "Codebook", options: charts.map(({ part }) => [part, part]) },
    draw: (width, chosenPart) =>
      plot(
        charts.find(({ part }) => part === chosenPart),
        width,
        linkOf,
      ),
  });
}

/** Many runs have too many pairs to read, so those of the first in rank come first. */
function pairsCard(board, ranking) {
  const { header, rows, labels, notes } = ranking.pairs;
  const options = unique(rows.flatMap(([a, b]) => [a.text, b.text])).map((run) => [run, `with ${run}`]);
  options.splice(rows.length > MOST_PAIRS_UNASKED ? 1 : 0, 0, ["*", "all pairs"]);
  const holder = html("div", {});
  const withLinks = ([a, b, ...figures]) => [
    { ...a, href: linkTo(board, ranking, { better: a.text, worse: b.text }) },
    { ...b, href: linkTo(board, ranking, { better: b.text, worse: a.text }) },
    ...figures,
  ];
  const show = (run) => {
    const kept = rows.filter(([a, b]) => ["*", a.text, b.text].includes(run));
    fill(holder, table({ header, labels, rows: kept.map(withLinks) }));
  };
  show(chosen("pairs", options));
  return card(
    "Differences",
    `${ranking.name}, A minus B. A name opens the items on which that run does better than the other.`,
    rows.length > 3 && settingMenu("pairs", "Pairs", options, show),
    holder,
    noteList(notes),
  );
}

function groupsCard(board, ranking) {
  if (!ranking.groups.length) return null;
  const draw = (width, tag) => {
    const map = ranking.groups.find((each) => each.tag === tag);
    const linkOf = (row, column) =>
      linkTo(board, ranking, { run: map.runs[column], group: { [tag]: row.label } });
    return heatMap(map, width, linkOf);
  };
  return plotCard({
    title: "Groups",
    caption: `${board.metrics[ranking.metric].ranked ? "Stronger colour is better. " : ""}A cell opens its items.`,
    choice: {
      name: "group",
      label: "Group by",
      options: ranking.groups.map(({ tag }) => [tag, `by ${tag}`]),
    },
    draw,
  });
}

function countsCard(board, ranking) {
  const seen = ranking.counts.flatMap(({ counts }) => Object.keys(counts).filter((state) => counts[state]));
  const states = unique(["items", "scored", "failed", ...seen]);
  const row = ({ label, run, variant, counts }) => [
    { text: label },
    ...states.map((state) => ({
      text: "items" in counts ? count(counts[state] ?? 0) : "–",
      href:
        counts[state] > 0 && LISTED_STATES.includes(state) && linkTo(board, ranking, { run, variant, state }),
    })),
  ];
  return card(
    "What became of the items",
    board.scored && `As ${ranking.name} counts them.`,
    null,
    table({
      header: ["System", ...states].map((name) => ({ text: name[0].toUpperCase() + name.slice(1) })),
      rows: ranking.counts.map(row),
      labels: 1,
    }),
    noteList(
      board.notes.map(({ text, runs }) => [runs.length > 0 && html("b", {}, `${runs.join(", ")}: `), text]),
    ),
  );
}
