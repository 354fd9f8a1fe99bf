import { element, showProblem } from "./dom.js";
import * as screens from "./screens.js";
import { Session } from "./session.js";

// Kept for this tab only: a reload goes on, and the next person at the computer starts afresh.
const LISTENER = "earmark-listener";

async function signIn() {
  const remembered = sessionStorage.getItem(LISTENER);
  if (remembered) return Session.open(remembered);
  for (;;) {
    const session = await screens.welcome();
    if (!session.started || (await screens.returning(session))) return session;
  }
}

function showSteps(session, current) {
  const step = ({ finished }, index) =>
    element("li", { className: finished ? "finished" : index === current ? "current" : "" });
  document.getElementById("steps").replaceChildren(...session.trials.map(step));
}

async function takeTest(session) {
  sessionStorage.setItem(LISTENER, session.listener);
  addEventListener("beforeunload", (event) => {
    if (!session.saved) event.preventDefault();
  });
  showSteps(session);
  if (!session.started) await screens.training(session);
  for (const [index, { finished }] of session.trials.entries()) {
    showSteps(session, index);
    if (!finished) await screens.trial(session, index);
  }
  showSteps(session);
  await screens.thanks();
  sessionStorage.removeItem(LISTENER);
  location.reload();
}

addEventListener("unhandledrejection", (event) => showProblem(event.reason.message));
signIn().then(takeTest);
