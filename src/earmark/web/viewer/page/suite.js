// The page over several benchmarks: win rates, suites' means, and every headline score.

import { scoresLink } from "./address.js";
import { html, notices } from "./dom.js";
import { heatMap } from "./heat-map.js";
import { plotCard } from "./plot.js";
import { tableCard } from "./tables.js";

export function suitePage({ boards, suite: { win_rates: rates, headlines, means, warnings } }) {
  return html(
    "div",
    { class: "sheet" },
    rates &&
      plotCard({
        title: rates.rows.length > 1 ? "Mean win rate by AHELM aspect" : "Mean win rate",
        caption: rates.caption.join(" "),
        draw: (width) => heatMap(rates, width),
      }),
    plotCard({
      title: "Scores by benchmark",
      caption: "Stronger colour is a better rank, and a range of ranks is a tie. A cell opens its benchmark.",
      draw: (width) => heatMap(headlines, width, (row) => scoresLink(boards[row.board])),
    }),
    notices(warnings),
    means.map((shown) => tableCard(shown)),
  );
}
