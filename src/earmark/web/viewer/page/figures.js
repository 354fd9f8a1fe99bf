// Scores arrive as text. Only an item's own value is written here, and as the terminal would write it.

export const count = (number) => number.toLocaleString("en");

export function figure({ percent, places }, value, { unit = true, signed = false } = {}) {
  if (value == null) return "n/a";
  // Python rounds the float's exact value, and a tie to even. toFixed alone would round a tie up.
  const digits = new Intl.NumberFormat("en", {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    roundingMode: "halfEven",
    useGrouping: false,
  }).format(Math.abs(percent ? 100 * value : value).toFixed(100));
  const sign = Number(digits) === 0 ? "" : value < 0 ? "−" : signed ? "+" : "";
  return sign + digits + (percent && unit ? "%" : "");
}

/** A score in full, for a tooltip. */
export const described = ({ text, detail, n, note }) =>
  [text, detail, n && `n = ${count(n)}`, note && `(${note})`].filter(Boolean).join(" ");

export const tick = (value, percent) =>
  String(Number((percent ? 100 * value : value).toPrecision(6))).replace("-", "−");
