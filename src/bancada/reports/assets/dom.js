// Building elements. Every text becomes a text node here, so nothing in a case can turn into markup.

// Control characters are invisible, and bidirectional overrides reorder the line: both are spelt out.
const UNSEEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function spelt(mark) {
  const code = mark.charCodeAt(0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code}`;
}

function add(element, child) {
  if (Array.isArray(child)) for (const each of child) add(element, each);
  else if (child instanceof Node) element.append(child);
  else if (child || child === 0) element.append(String(child).replace(UNSEEN, spelt));
  return element;
}

// Replaces an element's children. Lists are flattened; null, false and "" are left out.
export function fill(element, ...children) {
  element.replaceChildren();
  return add(element, children);
}

// h("a.button.small", { href, onclick }, "text", ...). The attributes may be left out.
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return add(element, children);
}

const RING = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13";
const ICONS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  cross: "M4 4l8 8M12 4l-8 8",
  bolt: "M9 1.8L3.8 9H8l-1 5.2L12.2 7H8z",
  wave: "M1.8 9.5C4 3.5 6 4.5 8 8s4 4.5 6.2-1.5",
  question: "M5.3 5.6a2.7 2.7 0 1 1 4 2.4C8.4 8.5 8 9 8 10M8 13v.1",
  dash: "M4 8h8",
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  warning: "M8 2.2l6.4 11.3H1.6zM8 6.7v3M8 11.7v.1",
  up: "M8 13V3M3.8 7.2L8 3l4.2 4.2",
  down: "M8 3v10M3.8 8.8L8 13l4.2-4.2",
  left: "M13 8H3M7.2 3.8L3 8l4.2 4.2",
  right: "M3 8h10M8.8 3.8L13 8l-4.2 4.2",
  swap: "M2.5 5h11M10.5 2l3 3-3 3M13.5 11h-11M5.5 8l-3 3 3 3",
  file: "M4 1.8h5l3.2 3.2v9.2H4zM9 1.8V5h3.2",
  bench: "M1.5 9.5h13M4 9.5v5M12 9.5v5M10.5 2.6a1.7 1.7 0 1 0 0 3.4a1.7 1.7 0 0 0 0-3.4",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export function card(title, ...children) {
  return h("section.card", h("h2", title), children);
}

// A table that scrolls sideways by itself in a narrow window. A header is a text or a `th`.
export function table(spec, headers, rows) {
  const head = headers.filter(Boolean).map((cell) => (cell instanceof Node ? cell : h("th", cell)));
  for (const cell of head) cell.setAttribute("scope", "col");
  return h("div.scroll", h(`table${spec}`, h("thead", h("tr", head)), h("tbody", rows)));
}

// A disclosure whose content is made when it is first opened.
export function fold(summary, content, open = false) {
  const body = h("div.folded");
  const load = async () => body.hasChildNodes() || fill(body, await content());
  return h("details", { open, ontoggle: load }, h("summary", summary), body);
}

// The name of a pressed key, unless it is meant for a field or for the browser.
export function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return null;
  if (event.target.matches?.("textarea, select, input:not([type=checkbox])")) return null;
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}
