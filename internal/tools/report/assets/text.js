// How values become elements and words. A string is only ever appended as a text node.

const byId = (id) => document.getElementById(id);

// fill gives an element attributes, listeners for those that are functions, and the children that are not empty.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS(byId("drawing").namespaceURI, tag), attributes, children);

function refill(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

const isEmpty = (content) => ![content].flat(Infinity).some(Boolean);
const faint = (...children) => html("p", { class: "faint" }, children);
const code = (text) => html("code", {}, text);
// command keeps each word of a command line whole, where it can: a browser would break one after a hyphen.
const command = (text) => html("pre", { class: "wrapped command" }, joined(text.split(" ").map((word) => html("span", {}, word)), " "));
const link = (target, text, attributes = {}) => html("a", { href: "#" + target.address, ...attributes }, text);
const joined = (items, between = ", ") => items.filter(Boolean).map((item, i) => [i > 0 && between, item]);
const facts = (...rows) => html("dl", {}, rows.filter((row) => row && !isEmpty(row[1])).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
const card = (id, title, ...body) => html("section", { id, class: "card" }, html("h2", {}, title), body);

// list shows a few items, and the rest on request.
function list(items, few, show, attributes = {}) {
  const rest = items.length > few + 1 ? items.slice(few) : [];
  const part = (some) => html("ul", attributes, some.map((item) => html("li", {}, show(item))));
  const more = () => html("details", { toggle: (event) => event.target.children.length === 1 && event.target.append(part(rest)) }, html("summary", {}, `${rest.length} more`));
  return items.length > 0 && [part(items.slice(0, items.length - rest.length)), rest.length > 0 && more()];
}

function gauge(fraction, colour) {
  const bar = html("div", { class: colour });
  bar.style.width = 100 * Math.min(fraction, 1) + "%";
  return html("div", { class: "gauge" }, bar);
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const clamp = (x, least, most) => Math.min(Math.max(x, least), most);
const distinct = (values) => [...new Set(values)];
const groups = (items, key) => [...Map.groupBy(items, key).values()];

const digits = (x) => String(Number(x.toPrecision(3)));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const bound = (drift) => (drift ? drift.toExponential(1) : "0");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : share >= 0.995 && share < 1 - 1e-9 ? ">99%" : Math.round(100 * share) + "%");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const clip = (text, most) => (text.length > most ? text.slice(0, Math.max(most - 1, 0)) + "…" : text);

function scaled(x, base, units) {
  const power = Math.min(Math.max(Math.floor(Math.log(x) / Math.log(base) + 1e-9), 0), units.length - 1);
  return `${digits(x / base ** power)}\u00a0${units[power]}`;
}
const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const flop = (n) => scaled(n, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"]);
const seconds = (s) => (s ? scaled(s * 1e9, 1000, ["ns", "µs", "ms", "s"]) : "0");

// linesText writes sorted lines as classify does.
function linesText(lines) {
  const mostListed = 6;
  if (lines.length === 1) return "line " + lines[0];
  return "lines " + (lines.length > mostListed ? `${lines[0]}-${lines.at(-1)} (${lines.length} ops)` : lines.join(", "));
}

async function gunzip(base64) {
  const packed = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
