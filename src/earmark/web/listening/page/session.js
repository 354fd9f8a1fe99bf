// One listener's dealings with the server.

import { showProblem } from "./dom.js";

const RETRY_MS = 1500;

/** Keeps trying while the server is away. Throws, with the server's words, if it refuses. */
async function request(path, listener, options) {
  for (let waited = false; ; waited = true) {
    const response = await fetch(`${path}?${new URLSearchParams({ listener })}`, options).catch(() => null);
    const body = await response?.blob().catch(() => null);
    if (body && response.ok) {
      if (waited) showProblem("");
      return body;
    }
    if (body && response.status === 404) throw new Error("This test is no longer served here. Reload the page.");
    if (body && response.status < 500) throw new Error(await body.text());
    showProblem(`${body ? await body.text() : "The server does not answer."} Keep this page open: it is trying again.`);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export class Session {
  #unsaved = new Map();
  #saving = null;

  static async open(name) {
    const progress = await request("progress", name);
    return new Session(JSON.parse(await progress.text()));
  }

  constructor({ test, listener, trials }) {
    Object.assign(this, { test, listener, trials });
  }

  get started() {
    return this.trials.some(({ scores }) => scores.some((score) => score !== null));
  }

  get saved() {
    return this.#unsaved.size === 0;
  }

  /** The files of a trial: the labelled reference, then one for each slider. */
  sounds(phase, trial) {
    const positions = ["reference", ...this.trials[trial].scores.keys()];
    const load = (position) => request(`${this.test}/${phase}/${trial}/${position}.wav`, this.listener);
    return Promise.all(positions.map(load));
  }

  rate(trial, position, score) {
    this.trials[trial].scores[position] = score;
    this.#unsaved.set(`${trial}/${position}`, score);
    this.#saving ??= this.#save();
  }

  async finish(trial) {
    await this.#saving;
    await this.#post(`${trial}/finish`, {});
    this.trials[trial].finished = true;
  }

  // One at a time, so that an earlier value never overtakes a later one.
  async #save() {
    const status = document.getElementById("saving");
    status.textContent = "Saving…";
    while (!this.saved) {
      const [[address, score]] = this.#unsaved;
      await this.#post(address, { score });
      if (this.#unsaved.get(address) === score) this.#unsaved.delete(address);
    }
    status.textContent = "Saved";
    this.#saving = null;
  }

  #post(address, body) {
    const options = { method: "POST", body: JSON.stringify(body), keepalive: true };
    return request(`${this.test}/trials/${address}`, this.listener, options);
  }
}
