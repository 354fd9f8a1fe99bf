// Every element is made here. Children that are not nodes become text, so nothing is ever parsed as HTML.

export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A control character would spoil a saved SVG, and a change of direction reverse the figures after a name.
const CONTROLS = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child != null && child !== false)
      element.append(typeof child === "string" ? child.replace(CONTROLS, " ") : child);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** `options` are [value, text] pairs. */
export const select = (label, options, onchange) =>
  html(
    "select",
    { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => html("option", { value }, text)),
  );

export const unique = (values) => [...new Set(values)];

export const notices = (texts) => texts.map((text) => html("p", { class: "notice" }, text));
