// What is selected in the graph, and what the search and the legend pick out.

const nodes = page.Nodes.map((n, id) => ({ Classes: [], Kernels: [], ...n, id, from: [], to: [], edges: [], regions: [] }));
const regions = page.Regions.map((r, id) => ({ Classes: [], ...r, id }));
const ops = nodes.filter((n) => n.Line).sort((a, b) => a.Line - b.Line);
page.Edges.forEach((e, id) => {
  nodes[e.To].from.push(nodes[e.From]);
  nodes[e.From].to.push(nodes[e.To]);
  for (const end of [e.From, e.To]) nodes[end].edges.push(id);
});
for (const r of regions) {
  for (const id of r.Nodes) {
    if (r.Kind === "nest") nodes[id].nest = r;
    else nodes[id].regions.push(r);
  }
}
kernels.forEach((k, id) => Object.assign(k, { id, nodes: [], moments: [] }));
for (const n of nodes) for (const id of n.Kernels) kernels[id].nodes.push(n);
for (const m of moments) kernels[m.Kernel].moments.push(m);

// opAt returns the op that starts on a line, or else the last one before it.
const opAt = (line) => ops.find((n) => n.Line === line) ?? ops.findLast((n) => n.Line < line);

let selected = null; // the node, if the selection is one
let shownAddress = null;

// select marks some elements, and shows their details. The address then leads back to them.
function select(address, elements, details) {
  for (const old of document.querySelectorAll(".selected")) old.classList.remove("selected");
  for (const element of elements) element.classList.add("selected");
  [selected, shownAddress] = [null, address];
  byId("traced").replaceChildren();
  byId("panel").replaceChildren();
  fill(byId("panel"), {}, details).scrollTop = 0;
  byId("spoken").textContent = byId("panel").querySelector("h2").textContent;
  if (location.hash.slice(1) !== address) location.replace("#" + address);
}

const marksOf = (ids) => ids.flatMap((id) => [...document.querySelectorAll(`[data-kernel="${id}"]`)]);
const selectNothing = () => select("", [], overview());

function selectNode(n) {
  const first = n.Line && opAt(n.Line) === n;
  select(first ? "L" + n.Line : "node" + n.id, [byId("n" + n.id), ...marksOf(n.Kernels)], nodeDetails(n));
  selected = n;
  fill(byId("traced"), {}, n.edges.map((id) => svg("path", { d: byId("e" + id).getAttribute("d") })));
  reveal([n.id]);
}

function selectRegion(r) {
  if (r.Kind === "nest") return selectNode(nodes[r.Nodes[0]]);
  select("region" + r.id, [byId("r" + r.id)], regionDetails(r));
  reveal(r.Nodes);
}

function selectKernel(k) {
  select("kernel" + k.id, [...k.nodes.map((n) => byId("n" + n.id)), ...marksOf([k.id])], kernelDetails(k));
  reveal(k.nodes.map((n) => n.id));
}

graph.addEventListener("click", (event) => {
  if (dragged > 4) return;
  const id = event.target.closest(".node, .region, .tag")?.id;
  if (!id) selectNothing();
  else if (id[0] === "n") selectNode(nodes[id.slice(1)]);
  else selectRegion(regions[id.slice(1)]);
});

// moves gives the node that each arrow key leads to. Up and down prefer an op to an argument, and the nearest in the text.
const moves = {
  ArrowUp: (n) => n.from.findLast((m) => m.from.length > 0) ?? n.from.at(-1),
  ArrowDown: (n) => n.to[0],
  ArrowLeft: (n) => ops[ops.indexOf(n) - 1],
  ArrowRight: (n) => ops[ops.indexOf(n) + 1],
};
graph.addEventListener("keydown", (event) => {
  if (!moves[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = selected ? moves[event.key](selected) : ops[0];
  if (next) selectNode(next);
});

const classesOf = (n) => [n, ...n.regions].flatMap((holder) => holder.Classes);
let pressed = null; // the entry of the legend that is switched on
let matches = [];

// finder returns the test for a query: a line, a value, or any other text.
function finder(query) {
  if (/^\d+$/.test(query)) {
    const line = opAt(Number(query))?.Line;
    return (n) => line && n.Line === line;
  }
  const defines = (n) => n.Result?.toLowerCase().split(/[:#,\s]+/).includes(query);
  if (query[0] === "%" && nodes.some(defines)) return defines;
  return (n) => {
    n.words ??= [n.Name, n.Title, n.Result, n.Source, ...classesOf(n).map((c) => page.Classes[c].Name)].join("\n").toLowerCase();
    return n.Kind !== "function" && n.words.includes(query);
  };
}

function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const tests = [query && finder(query), pressed?.has].filter(Boolean);
  for (const n of matches) byId("n" + n.id).classList.remove("match");
  matches = tests.length > 0 ? nodes.filter((n) => tests.every((test) => test(n))) : [];
  for (const n of matches) byId("n" + n.id).classList.add("match");
  graph.classList.toggle("filtered", tests.length > 0);
  byId("found").value = tests.length > 0 ? `${matches.length} found` : "";
}

function nextMatch(step) {
  if (matches.length === 0) return;
  const at = matches.includes(selected) ? matches.indexOf(selected) + step : Math.min(step, 0);
  selectNode(matches.at(at % matches.length));
  byId("found").value = `${matches.indexOf(selected) + 1} of ${matches.length}`;
}

function legend() {
  const inRegion = (kind) => (n) => n.regions.some((r) => r.Kind === kind);
  const entries = [
    ...page.Classes.map((c, id) => ({
      name: c.Name, style: colourOf(id) + (c.Pattern ? " outlined" : ""), title: c.Formula, always: true,
      has: (n) => n.Classes.includes(id) || (c.Pattern && classesOf(n).includes(id)),
    })),
    { name: "one pass", style: "outlined c0", title: "Dependent reductions with a derived summary", has: inRegion("pass") },
    { name: "no single pass", style: "outlined refused", title: "Dependent reductions without one", has: inRegion("refused") },
    { name: "no class", style: "classless", title: "No class was derived", has: (n) => n.Kind === "op" && n.Classes.length === 0 },
    { name: "not analyzed", style: "skipped", title: "Ops that could not be read", has: (n) => n.Kind === "skipped" },
  ];
  return entries.map((entry) => {
    const total = nodes.filter(entry.has).length;
    const click = (event) => {
      pressed = pressed === entry ? null : entry;
      for (const chip of byId("legend").children) chip.setAttribute("aria-pressed", pressed !== null && chip === event.currentTarget);
      filter();
    };
    const attributes = { class: "chip " + entry.style, title: entry.title, "aria-pressed": false, click };
    return (total > 0 || entry.always) && html("button", attributes, entry.name, html("span", { class: "faint" }, String(total)));
  });
}
