// The page of one benchmark's scores.

import { codecCards } from "./codecs.js";
import { html, notices, unique } from "./dom.js";
import { axisTitle, count, described, figure, nameOf, scoreOf } from "./figures.js";
import { heatMap } from "./heat-map.js";
import { intervalPlot } from "./interval-plot.js";
import { plotCard } from "./plot.js";
import { variantCards } from "./variants.js";

const STATES = ["items", "scored", "unparsed", "refused", "failed"];
const MOST_GROUPS = 200;

export function scoresPage(board) {
  const scored = board.runs.some((run) => run.scores.length);
  return html(
    "div",
    { class: "sheet" },
    notices(
      scored
        ? board.warnings
        : ["The answers of this benchmark are withheld, so there are replies but no scores."],
    ),
    scored && [scoresCard(board), codecCards(board), variantCards(board), groupsCard(board)],
    runsCard(board),
  );
}

function scoresCard(board) {
  const metrics = unique([board.metric, ...board.metric_order]);
  const draw = (metric) => {
    const rules = ["careful", "official", "aligned"].filter((rule) =>
      board.runs.some((run) => scoreOf(run, metric, { rule })),
    );
    const rows = board.runs.map((run) => ({
      label: run.label,
      remark: run.shortfall,
      scores: rules.map((rule) => scoreOf(run, metric, { rule })),
    }));
    const chance = rows[0].scores[0]?.chance;
    const reference = chance ? { value: chance, label: "chance" } : null;
    return intervalPlot({
      rows,
      kinds: rules,
      notation: board.metrics[metric],
      axis: axisTitle(board, metric),
      reference,
    });
  };
  return plotCard({
    title: "Scores",
    caption: "Bars are 95% intervals. For paired tests between runs, use earmark compare.",
    choice: { label: "Metric", options: metrics.map((metric) => [metric, nameOf(metric)]) },
    draw,
  });
}

function groupsCard(board) {
  const { metric, rule } = board;
  const notation = board.metrics[metric];
  const scores = board.runs.flatMap((run) => run.scores).filter((score) => score.metric === metric);
  const groupsOf = (tag) =>
    unique(scores.map((score) => score.group[tag]))
      .filter((value) => value != null)
      .sort(new Intl.Collator("en", { numeric: true }).compare);
  const tags = board.tags.filter((tag) => groupsOf(tag).length > 1 && groupsOf(tag).length <= MOST_GROUPS);
  const row = (tag, value) => {
    const found = board.runs.map((run) => scoreOf(run, metric, { rule, group: { [tag]: value } }));
    const sizes = unique(found.filter(Boolean).map((score) => score.n)).sort((a, b) => a - b);
    const href = `#${new URLSearchParams({ board: board.number, page: "items", tag: JSON.stringify([tag, value]) })}`;
    return {
      label: value,
      remark: `n = ${unique([sizes[0] ?? 0, sizes.at(-1) ?? 0])
        .map(count)
        .join("–")}`,
      cells: found.map((score) => scoreCell(notation, score, href)),
    };
  };
  if (!tags.length) return null;
  return plotCard({
    title: "Groups",
    caption: `${axisTitle(board, metric)}; ${rule} rule. Stronger colour is better. A cell opens its items.`,
    choice: { label: "Group by", options: tags.map((tag) => [tag, `by ${tag}`]) },
    draw: (tag) =>
      heatMap({
        columns: board.runs.map((run) => run.label),
        rows: groupsOf(tag).map((value) => row(tag, value)),
      }),
  });
}

export const scoreCell = (notation, score, href) =>
  score?.value == null
    ? { text: "–", tip: "No score" }
    : {
        merit: notation.higher_is_better ? score.value : -score.value,
        text: figure(notation, score.value),
        tip: described(notation, score),
        href,
      };

function runsCard(board) {
  const notes = unique(board.runs.flatMap((run) => run.notes));
  const whose = (note) => {
    const labels = board.runs.filter((run) => run.notes.includes(note)).map((run) => run.label);
    return labels.length < board.runs.length && html("b", {}, `${labels.join(", ")}: `);
  };
  const row = (run) =>
    html(
      "tr",
      {},
      html("td", {}, run.label),
      STATES.map((state) => html("td", {}, count(run.counts[state]))),
    );
  return html(
    "section",
    { class: "card" },
    html("h2", {}, "What became of the items"),
    html(
      "table",
      { class: "counts" },
      html(
        "tr",
        {},
        ["system", ...STATES].map((name) => html("th", {}, name)),
      ),
      board.runs.map(row),
    ),
    html(
      "ul",
      { class: "notes" },
      notes.map((note) => html("li", {}, whose(note), note)),
    ),
  );
}
