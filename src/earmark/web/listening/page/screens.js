// Each screen is a function that resolves when the listener is done with it.

import { Desk } from "./desk.js";
import { clicked, element, showProblem, showScreen } from "./dom.js";
import { Player } from "./player.js";
import { Session } from "./session.js";

export function welcome() {
  const screen = showScreen("welcome");
  const name = screen.querySelector("input");
  name.focus();
  return new Promise((resolve) => {
    screen.addEventListener("submit", async (event) => {
      event.preventDefault();
      resolve(await Session.open(name.value));
      showProblem("");
    });
  });
}

/** Whether the earlier ratings under this name are the listener's own. */
export function returning(session) {
  const screen = showScreen("returning");
  screen.querySelector(".name").textContent = session.listener;
  const answer = (selector, value) => clicked(screen.querySelector(selector)).then(() => value);
  return Promise.race([answer(".next", true), answer(".leave", false)]);
}

export async function training(session) {
  const screen = showScreen("training");
  const buttons = session.trials.map((_, index) => element("button", { textContent: index + 1 }));
  let desk, wanted;
  const open = async (index) => {
    wanted = index;
    buttons.forEach((button, at) => (button.ariaPressed = at === index));
    const player = await Player.load(await session.sounds("training", index));
    if (wanted !== index) return;
    desk?.close();
    const unrated = session.trials[index].scores.map(() => null);
    desk = new Desk(screen.querySelector(".desk-place"), player, unrated, () => {});
  };
  buttons.forEach((button, index) => button.addEventListener("click", () => open(index)));
  screen.querySelector(".recordings").append(...buttons);
  open(0);
  await clicked(screen.querySelector(".next"));
  wanted = null;
  desk?.close();
}

export async function trial(session, index) {
  const screen = showScreen("trial");
  const { scores } = session.trials[index];
  const next = screen.querySelector(".next");
  screen.querySelector("h1").textContent = `Recording ${index + 1} of ${session.trials.length}`;
  next.textContent = index + 1 < session.trials.length ? "Next recording" : "Finish";
  const check = () => {
    const missing = whatIsMissing(scores);
    screen.querySelector(".missing").textContent = missing;
    next.disabled = missing !== "";
  };
  const player = await Player.load(await session.sounds("trials", index));
  const place = screen.querySelector(".desk-place");
  const desk = new Desk(place, player, scores, (position, score) => {
    session.rate(index, position, score);
    check();
  });
  check();
  await clicked(next);
  desk.close();
  screen.inert = true;
  await session.finish(index);
}

export function thanks() {
  return clicked(showScreen("thanks").querySelector(".leave"));
}

function whatIsMissing(scores) {
  const unrated = scores.filter((score) => score === null).length;
  if (unrated) return `${unrated} still to rate`;
  return scores.includes(100) ? "" : "Give 100 to the sound that you take for the reference";
}
