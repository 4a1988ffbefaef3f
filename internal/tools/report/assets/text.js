// The page's data, and how it becomes elements. A string is only ever appended as a text node.

const page = JSON.parse(document.getElementById("data").textContent);
for (const list of ["Notes", "Classes", "Edges", "Regions", "Budgets"]) page[list] ??= [];
const kernels = page.Plan?.Kernels ?? [];
const moments = page.Plan?.Moments ?? [];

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
const svg = (tag, attributes, ...children) => fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

const faint = (...children) => html("p", { class: "faint" }, children);
const link = (text, click) => html("button", { class: "link", click }, text);
const commas = (items) => items.map((item, i) => [i > 0 && ", ", item]);
const notes = () => page.Notes.map((n) => html("div", { class: "note" }, html("b", {}, n.Title), html("pre", { class: "wrapped" }, n.Detail)));
const facts = (...rows) => html("dl", {}, rows.filter((row) => row?.[1]).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
const colourOf = (c) => "c" + page.Classes[c].Colour;

const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const digits = (x) => String(Number(x.toPrecision(3)));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const bound = (drift) => (drift ? drift.toExponential(1) : "0");

function scaled(x, base, units) {
  const power = Math.min(Math.max(Math.floor(Math.log(x) / Math.log(base) + 1e-9), 0), units.length - 1);
  return `${digits(x / base ** power)} ${units[power]}`;
}
const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const seconds = (s) => (s ? scaled(s * 1e9, 1000, ["ns", "µs", "ms", "s"]) : "0");
const machine = () => `${page.Machine.CPU}, ${page.Machine.ISA}, ${count(page.Machine.Threads, "thread")}`;

async function gunzip(base64) {
  const packed = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
