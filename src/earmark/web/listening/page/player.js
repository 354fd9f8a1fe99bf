// All sounds of a trial loop together on one clock, and only one is let through.
// So a switch keeps the position to the sample.

const FADE_S = 0.005;
// Changes are planned this far ahead, or the audio thread would join a fade halfway, with a click.
const LEAD_S = 0.03;

const context = new AudioContext({ sampleRate: 48000 });

export class Player {
  selected = 0;
  #buffers;
  #voices = [];
  #origin = 0;
  #pausedAt = 0;
  #freeAt = 0;

  static async load(files) {
    const decode = async (file) => context.decodeAudioData(await file.arrayBuffer());
    return new Player(await Promise.all(files.map(decode)));
  }

  constructor(buffers) {
    this.#buffers = buffers;
    this.duration = buffers[0].duration;
  }

  get playing() {
    return this.#voices.length > 0;
  }

  get position() {
    return this.playing ? Math.max(0, context.currentTime - this.#origin) % this.duration : this.#pausedAt;
  }

  play(index = this.selected) {
    if (this.playing && index === this.selected) return;
    // Out, then in: a cross-fade would mix two versions, which can itself be heard.
    if (this.playing) this.#fade(1, 0);
    else this.#start();
    this.selected = index;
    this.#fade(0, 1);
  }

  pause() {
    if (!this.playing) return;
    this.#pausedAt = this.position;
    this.#fade(1, 0);
    for (const { source } of this.#voices.splice(0)) source.stop(this.#freeAt);
  }

  seek(position) {
    const wasPlaying = this.playing;
    this.pause();
    this.#pausedAt = position % this.duration;
    if (wasPlaying) this.play();
  }

  #start() {
    context.resume();
    const at = this.#nextMoment();
    this.#origin = at - this.#pausedAt;
    this.#voices = this.#buffers.map((buffer) => {
      const source = new AudioBufferSourceNode(context, { buffer, loop: true });
      const volume = new GainNode(context, { gain: 0 });
      source.connect(volume).connect(context.destination);
      source.onended = () => volume.disconnect();
      source.start(onSample(at), onSample(this.#pausedAt));
      return { source, gain: volume.gain };
    });
  }

  #fade(from, to) {
    const at = this.#nextMoment();
    this.#freeAt = at + FADE_S;
    this.#voices[this.selected].gain.setValueAtTime(from, at).linearRampToValueAtTime(to, this.#freeAt);
  }

  #nextMoment() {
    return Math.max(context.currentTime + LEAD_S, this.#freeAt);
  }
}

// A start between two samples is interpolated, which dulls the highest frequencies.
function onSample(seconds) {
  return Math.round(seconds * context.sampleRate) / context.sampleRate;
}
