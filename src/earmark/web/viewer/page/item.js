// One item: what was asked, and what each run got, replied and scored.

import { itemsLink } from "./address.js";
import { html, notices, unique } from "./dom.js";
import { figure } from "./figures.js";
import { badge } from "./outcomes.js";
import { player } from "./player.js";
import { alignedLine } from "./transcript.js";

/** What is the same in every run is shown once, above their cards. The runs in `view.focus` come first. */
export function itemView(board, item, view) {
  const same = (part) => unique(item.columns.map((column) => JSON.stringify(part(column)))).length === 1;
  const ofOriginal = (column) => column.passages.filter((each) => each.is_of_original);
  const shared = {
    media: same((column) => column.media) && !item.original,
    examples: same((column) => column.examples),
    turns: same((column) => [column.turns, column.media]),
    system: same((column) => column.system_prompt),
    prompt: same((column) => column.prompt),
    original: same(ofOriginal),
  };
  const [first] = item.columns;
  const absent = item.absent.length
    ? [`Not in ${item.absent.join(", ")}, or different there under the same id.`]
    : [];
  const original =
    item.original &&
    html(
      "section",
      { class: "card" },
      html("div", { class: "card-head" }, html("h3", {}, "Original")),
      players(item.original),
      shared.original && ofOriginal(first).map((each) => passage(each)),
    );
  const isInFocus = (column) => view.focus.includes(column.number);
  return [
    html(
      "div",
      { class: "tags" },
      html("code", {}, item.id),
      Object.entries(item.tags).map(([tag, value]) =>
        html("span", {}, html("span", { class: "muted" }, `${tag} `), value),
      ),
    ),
    shared.turns && conversation(first.turns),
    item.question && html("h2", { dir: "auto" }, item.question),
    gold(item),
    item.recordings.length > 0 && html("div", { class: "recordings" }, players(item.recordings)),
    shared.media && lastTurn(first),
    shared.system && prompt("System prompt", first.system_prompt),
    shared.examples && examples(first.examples),
    shared.prompt && first.prompt !== item.question && prompt("Prompt", first.prompt),
    notices(absent),
    html(
      "div",
      { class: "columns" },
      original,
      item.columns
        .toSorted((one, other) => isInFocus(other) - isInFocus(one))
        .map((column) => columnCard(board, view, column, shared, item.original?.[0])),
    ),
  ];
}

function gold({ question, choices, references }) {
  const right = (choice) => references.includes(choice);
  const others = references.filter((text) => !choices.includes(text) && (!text || text !== question));
  return [
    choices.length > 0 &&
      html(
        "ol",
        { class: "choices" },
        choices.map((choice) =>
          html("li", { class: right(choice) && "right", dir: "auto" }, choice, right(choice) && " ✓"),
        ),
      ),
    others.map((text) => passage({ heading: "Reference", text })),
  ];
}

const players = (media, original) =>
  media.length
    ? media.map((clip) => player(clip, original))
    : html("p", { class: "absent" }, "The run names no audio or video here.");

// The last turn of a conversation may be typed, as is a text to read aloud.
const lastTurn = ({ media, turns, spoken }, original) =>
  (media.length > 0 || (turns.length === 0 && !spoken)) && players(media, original);

const conversation = (turns) =>
  turns.length > 0 &&
  html(
    "ol",
    { class: "turns" },
    turns.map(({ role, text, media = [] }) =>
      html(
        "li",
        { class: `passage ${role}` },
        html("h4", {}, role === "user" ? "User" : "Assistant"),
        media.map((clip) => player(clip)),
        (text || media.length === 0) &&
          html("p", { dir: "auto" }, text || html("i", { class: "muted" }, "audio alone")),
      ),
    ),
  );

const examples = (turns) =>
  turns.length > 0 && html("details", {}, html("summary", {}, "Solved examples"), conversation(turns));

const plainText = (text) => html("p", { dir: "auto" }, text || html("i", { class: "muted" }, "empty"));

const passage = ({ heading, text, media = [], steps }, errors = {}) =>
  html(
    "div",
    { class: "passage" },
    html("h4", {}, heading),
    media.map((clip) => player(clip)),
    steps ? alignedLine(steps, errors) : plainText(text),
  );

const prompt = (title, content) =>
  content ? html("details", {}, html("summary", {}, title), html("pre", { dir: "auto" }, content)) : null;

function columnCard(board, view, column, shared, original) {
  const passages = column.passages.filter((each) => !(each.is_of_original && shared.original));
  const hasWer = column.item_scores.some((score) => score.metric === "wer");
  const errors = {
    linkTo: hasWer ? (error) => itemsLink(board, { run: column.label, metric: "wer", ...error }) : null,
    wanted: view.confusion,
  };
  return html(
    "section",
    { class: "card", "aria-label": column.label },
    html(
      "div",
      { class: "card-head" },
      html(
        "h3",
        {},
        board.columns.length > 1 && html("span", { class: "number" }, column.number + 1),
        column.label,
      ),
      badge(view.notation, view.outcomes[column.number]),
    ),
    !shared.turns && conversation(column.turns),
    !shared.media && lastTurn(column, original),
    !shared.system && prompt("System prompt", column.system_prompt),
    !shared.examples && examples(column.examples),
    !shared.prompt && prompt("Prompt", column.prompt),
    passages.map((each) => passage(each, each.is_of_original ? {} : errors)),
    asWritten(passages, column.item_scores),
    failures(column.item_scores),
    scoresTable(board, column.item_scores),
  );
}

/** The aligned line has the words as the careful rule reads them. Other spellings are a click away. */
function asWritten(passages, scores) {
  const { text } = passages.findLast((each) => each.steps) ?? {};
  const official = scores.find((score) => score.normalised != null);
  const careful = scores.find((score) => score.metric === "wer" && score.rule === "careful");
  return (
    text &&
    html(
      "details",
      {},
      html("summary", {}, "As written"),
      html("div", { class: "passage" }, plainText(text)),
      official &&
        official.value !== careful?.value &&
        passage({ heading: "As the official rule reads it", text: official.normalised }),
    )
  );
}

/** Why scores failed, each reason once. */
function failures(scores) {
  const reasons = unique(scores.filter(hasFailed).map((score) => score.read));
  return notices(reasons.filter(Boolean));
}

const hasFailed = (score) => score.state === "failed";

/** A metric takes one row where its rules read nothing, and then another rule shows only if it differs. */
function scoresTable(board, scores) {
  if (scores.every(hasFailed)) return null;
  const byMetric = Map.groupBy(scores, ({ metric, judge }) => JSON.stringify([metric, judge]));
  const written = ({ metric, value }) => figure(board.metrics[metric], value);
  const result = (score) => {
    const notation = board.metrics[score.metric];
    const outcome = [score.state, score.value];
    return notation.binary || hasFailed(score) ? badge(notation, outcome, { brief: true }) : written(score);
  };
  const remark = (score) =>
    (hasFailed(score) ? null : score.read) ??
    (score.state !== "scored" && html("i", { class: "muted" }, score.state));
  const row = (title, score, beside = null) =>
    html(
      "tr",
      {},
      html("th", {}, [...title, score.judge].filter(Boolean).join(", ")),
      html("td", { class: "read", dir: "auto" }, html("div", {}, remark(score))),
      html("td", {}, beside, result(score)),
    );
  const rows = ([ours, ...others]) => {
    const name = board.metrics[ours.metric].name;
    const isPlain = (score) => score.state === ours.state && (!score.read || hasFailed(score));
    if (ours.rule === "careful" && [ours, ...others].every(isPlain)) {
      const beside = others
        .filter((other) => written(other) !== written(ours))
        .map((other) => html("span", { class: "beside" }, `${other.rule} `, result(other)));
      return row([name], ours, beside);
    }
    const title = ({ rule }) =>
      byMetric.size > 1 || !others.length ? [name, rule !== "careful" && rule] : [rule];
    return [ours, ...others].map((score) => row(title(score), score));
  };
  return html("table", { class: "item-scores" }, [...byMetric.values()].map(rows));
}
