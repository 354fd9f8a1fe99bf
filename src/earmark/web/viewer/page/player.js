// Players for what a model or codec got.

import { html } from "./dom.js";
import { source } from "./source.js";
import { drawSpectrogram } from "./spectrogram.js";

const playersIn = (root) => [...root.querySelectorAll("audio, video")];
let current;

/** A spectrogram takes its frequency scale from `original`, if that is given and at hand. */
export function player({ id, kind, caption }, original) {
  const figure = html("figure", { class: "player" }, html("figcaption", {}, caption));
  const explain = (problem) => figure.prepend(html("p", { class: "absent" }, problem));
  Promise.all([source.media(id), original && source.media(original.id)]).then(
    ([{ url, rate_hz, problem }, model]) => {
      if (problem) return explain(problem);
      if (kind === "frames") return figure.prepend(html("img", { src: url, alt: caption }));
      const onerror = () => explain("This browser cannot play the clip.");
      const media = html(kind, { src: url, controls: "", preload: "metadata", onplay, onerror });
      figure.prepend(
        ...(kind === "audio" ? [spectrogram(media, url, model?.rate_hz ?? rate_hz)] : []),
        media,
      );
    },
  );
  return figure;
}

export function pauseAll(except) {
  for (const media of playersIn(document)) if (media !== except) media.pause();
}

function onplay({ target }) {
  pauseAll(target);
  current = target;
}

function spectrogram(audio, url, rate) {
  const canvas = html("canvas", { role: "img", "aria-label": "Spectrogram" });
  const cursor = html("div", { class: "cursor" });
  const scale = html("span", { class: "scale" });
  const seek = (event) => (audio.currentTime = (event.offsetX / canvas.clientWidth) * (audio.duration || 0));
  const follow = () => {
    cursor.style.left = `${(100 * audio.currentTime) / audio.duration}%`;
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.addEventListener("play", follow);
  audio.addEventListener("seeked", () => audio.paused && follow());
  drawSpectrogram(canvas, url, rate).then(
    (range) => scale.append(range),
    () => scale.append("No spectrogram"),
  );
  return html("div", { class: "spectrogram", onclick: seek }, canvas, cursor, scale);
}

// A clip that is replaced before it starts rejects its promise, which is no fault.
const start = (media) => media.play().catch(() => {});

export function togglePlaying(root) {
  const media = root.contains(current ?? null) ? current : playersIn(root)[0];
  if (media) media.paused ? start(media) : media.pause();
}

/** Carries on from the same moment in the next clip, which is how small differences are heard. */
export function playNext(root) {
  const players = playersIn(root);
  const next = players[(players.indexOf(current) + 1) % players.length];
  if (!next) return;
  if (players.includes(current)) next.currentTime = current.ended ? 0 : current.currentTime;
  next.scrollIntoView({ block: "nearest" });
  start(next);
}
