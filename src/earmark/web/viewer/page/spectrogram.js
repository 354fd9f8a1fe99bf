// Spectrograms on a fixed scale of level, so that two clips can be compared by eye.

const COLUMNS = 640;
const WINDOW = 512;
const [FLOOR_DB, CEILING_DB] = [-95, -20];
const COLOURS = [
  [10, 12, 32],
  [58, 28, 110],
  [156, 46, 112],
  [236, 104, 62],
  [252, 232, 160],
];
const HANN = Float32Array.from({ length: WINDOW }, (_, at) => Math.sin((Math.PI * at) / WINDOW) ** 2);

/** Returns the range of frequencies, in words. */
export async function drawSpectrogram(canvas, url, rate) {
  // Narrow-band output is drawn on a wide-band scale, so that the missing band shows.
  const shownRate = rate <= 16_000 ? 16_000 : 48_000;
  const encoded = await (await fetch(url)).arrayBuffer();
  const samples = (await new OfflineAudioContext(1, 1, shownRate).decodeAudioData(encoded)).getChannelData(0);
  const image = new ImageData(COLUMNS, WINDOW / 2);
  for (let column = 0; column < COLUMNS; column++) {
    const start = Math.round(((column + 0.5) / COLUMNS) * samples.length - WINDOW / 2);
    const real = HANN.map((weight, at) => weight * (samples[start + at] ?? 0));
    const imaginary = new Float32Array(WINDOW);
    transform(real, imaginary);
    for (let bin = 0; bin < WINDOW / 2; bin++) {
      const level = 20 * Math.log10(Math.hypot(real[bin], imaginary[bin]) / (WINDOW / 4));
      paint(image.data, 4 * ((WINDOW / 2 - 1 - bin) * COLUMNS + column), level);
    }
  }
  Object.assign(canvas, { width: image.width, height: image.height })
    .getContext("2d")
    .putImageData(image, 0, 0);
  return `0–${shownRate / 2000} kHz`;
}

function paint(pixels, offset, level) {
  const place =
    Math.min(Math.max((level - FLOOR_DB) / (CEILING_DB - FLOOR_DB), 0), 0.999) * (COLOURS.length - 1);
  const [below, above] = [COLOURS[Math.floor(place)], COLOURS[Math.floor(place) + 1]];
  for (let channel = 0; channel < 3; channel++)
    pixels[offset + channel] = below[channel] + (place % 1) * (above[channel] - below[channel]);
  pixels[offset + 3] = 255;
}

/** A radix-2 Fourier transform, in place. */
function transform(real, imaginary) {
  for (let at = 1, reversed = 0; at < WINDOW; at++) {
    let bit = WINDOW >> 1;
    for (; reversed & bit; bit >>= 1) reversed ^= bit;
    reversed ^= bit;
    if (at < reversed) [real[at], real[reversed]] = [real[reversed], real[at]];
  }
  for (let half = 1; half < WINDOW; half *= 2) {
    for (let step = 0; step < half; step++) {
      const [cos, sin] = [Math.cos((Math.PI * step) / half), -Math.sin((Math.PI * step) / half)];
      for (let even = step; even < WINDOW; even += 2 * half) {
        const odd = even + half;
        const re = real[odd] * cos - imaginary[odd] * sin;
        const im = real[odd] * sin + imaginary[odd] * cos;
        real[odd] = real[even] - re;
        imaginary[odd] = imaginary[even] - im;
        real[even] += re;
        imaginary[even] += im;
      }
    }
  }
}
