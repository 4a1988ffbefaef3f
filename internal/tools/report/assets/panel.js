// The details of an op, a region or a kernel, and of the whole when nothing is selected.

const mostListed = 40;

const classChips = (classes) => html("div", { class: "chips" }, classes.map((c) => html("span", { class: "chip " + colourOf(c), title: page.Classes[c].Formula }, page.Classes[c].Name)));
const nodeLink = (n) => link(n.Line ? `${n.Title} (line ${n.Line})` : n.Name, () => selectNode(n));
const nodeLinks = (list) => list.length > 0 && [commas(list.slice(0, mostListed).map(nodeLink)), list.length > mostListed && ` and ${list.length - mostListed} more`];
const regionTitle = (r) => (r.Kind === "plain" ? (r.Label ?? "Region") : r.Kind === "pass" ? "One pass" : r.Label[0].toUpperCase() + r.Label.slice(1));

function regionPlace(r) {
  const lines = r.Nodes.map((id) => nodes[id].Line);
  const [first, last] = [smallest(lines), largest(lines)];
  return (first === last ? `line ${first}` : `lines ${first}–${last}`) + (r.Axis ? `, along ${r.Axis}` : "");
}
const regionLink = (r) => link(`${regionTitle(r)}: ${regionPlace(r)}`, () => selectRegion(r));

// details returns a heading that stays in view, with a button for each section, and the sections.
function details(title, subtitle, chips, sections) {
  const parts = Object.entries(sections).map(([name, body]) => html("section", { "aria-label": name }, html("h3", {}, name), body));
  const jump = (part) => (byId("panel").scrollTop += part.getBoundingClientRect().top - top.getBoundingClientRect().bottom - 8);
  const top = html("div", { class: "top" },
    html("button", { class: "close", "aria-label": "Close", click: selectNothing }, "✕"),
    html("h2", {}, title, " ", html("small", {}, subtitle)), chips,
    html("nav", { "aria-label": "Sections" }, parts.map((part) => html("button", { click: () => jump(part) }, part.getAttribute("aria-label")))));
  return [top, parts];
}

const marks = { yes: "✓", no: "✗", unknown: "?" };

function claim(c, open) {
  const line = [
    c.Status && html("b", { class: c.Status, title: c.Status }, `${marks[c.Status]} ${c.Name} `),
    c.Text, c.Where && [" ", html("span", { class: "where" }, c.Where)],
  ];
  if (!c.Because) return html("div", { class: "claim" }, line);
  return html("details", open ? { class: "claim", open: "" } : { class: "claim" }, html("summary", {}, line), c.Because.map((ground) => claim(ground, true)));
}

const verdicts = (of, derived) => (of.Verdicts ?? []).filter((c) => (c.Status === "yes") === derived).map((c) => claim(c, !derived && !page.Classes.some((k) => k.Name === c.Name)));
const derivation = (of) => [of.Formulas && html("pre", { class: "formulas" }, of.Formulas), verdicts(of, true)];
const obstacle = (r) => [r.Obstacle && html("p", {}, r.Obstacle), verdicts(r, false)];
const orElse = (content, text) => (content.flat(Infinity).some(Boolean) ? content : faint(text));
const titled = (title, content) => content.flat(Infinity).some(Boolean) && [html("h4", {}, title), content];

// source numbers an op's lines. A statement has those of its nest since the one before, which compute its value.
function source(n) {
  let [first, lines] = [n.Line, n.Source.split("\n")];
  const [nest, ...statements] = n.nest?.Nodes.map((id) => nodes[id]) ?? [];
  if (nest && nest !== n && n.Line > nest.Line) {
    const after = largest([nest.Line, ...statements.filter((s) => s.Line < n.Line).map((s) => s.Line + 1)]);
    const around = nest.Source.split("\n").slice(0, -1).slice(after - nest.Line, n.Line - nest.Line + 1);
    if (around.length === n.Line - after + 1) [first, lines] = [after, around];
  }
  const width = String(first + lines.length).length;
  return html("pre", {}, lines.map((text, i) => [html("span", { class: "faint" }, String(first + i).padStart(width) + "  "), text + "\n"]));
}

const declined = (list) => titled("By the drift budget", list.flatMap((n) => n.Declined ?? []).map((text) => html("p", {}, text)));

function kernelFacts(k) {
  const time = sum(k.moments.map((m) => m.Seconds ?? 0));
  const [operations, traffic] = [sum(k.moments.map((m) => m.Operations)), sum(k.moments.map((m) => m.Bytes))];
  if (k.Constant) return faint("It runs once, at compile time.");
  return facts(
    ["Measured", time > 0 && `${seconds(time)} on ${machine()}`],
    ["Counted", `${scaled(operations, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"])}, ${bytes(traffic)} read or written`]);
}

// loops returns a kernel's listing, which is unpacked when it is opened.
function loops(k, open) {
  const listing = html("pre", { class: "loops" });
  const toggle = async () => (listing.textContent ||= await gunzip(k.Loops));
  return html("details", open ? { toggle, open: "" } : { toggle }, html("summary", {}, "Loop IR of " + k.Label), listing);
}

// compiled returns the sections on the kernels that compute some nodes.
function compiled(list, all = [...new Set(list.flatMap((n) => n.Kernels))].map((id) => kernels[id])) {
  if (!page.Plan) return { Plan: notes(), Loops: faint("There are no loops without a plan.") };
  const shown = all.slice(0, 4);
  const kernelLink = (k) => link("Kernel " + k.Label, () => selectKernel(k));
  const none = `No kernel of @${page.Plan.Function} computes it: it is unused, folded away, or in another function.`;
  return {
    Plan: orElse([
      list.map((n) => n.Drift !== undefined && html("p", {}, `Laws rewrite line ${n.Line}, with a drift of at most ${bound(n.Drift)}.`)),
      shown.map((k) => [html("h4", {}, kernelLink(k)), kernelFacts(k), html("pre", {}, k.Steps)]),
      all.length > shown.length && html("p", {}, "Also in ", commas(all.slice(shown.length).map(kernelLink))),
    ], none),
    Loops: orElse(shown.map((k, i) => [html("pre", {}, k.Schedule), loops(k, i === 0)]), "It has none of its own."),
  };
}

function nodeDetails(n) {
  const flow = facts(["Defines", n.Result && html("code", {}, n.Result)], ["After", nodeLinks(n.from)], ["Before", nodeLinks(n.to)], ["Policies", n.Policies?.join(", ")]);
  if (!n.Line) return details(n.Name, n.Kind, null, { Value: flow });
  const unexamined = n.Skipped ? "It was not analyzed." : "Only Linalg ops and loop nests are classified.";
  return details(n.Name, "line " + n.Line, classChips(n.Classes), {
    Source: [source(n), flow],
    Derivation: orElse([derivation(n), n.regions.map((r) => r.Kind !== "refused" && titled(regionLink(r), derivation(r)))], n.Kind === "op" ? "Nothing was derived." : unexamined),
    Refused: orElse([
      n.Skipped && html("p", {}, "Not analyzed: " + n.Skipped),
      verdicts(n, false), n.regions.map((r) => titled(regionLink(r), obstacle(r))), declined([n]),
    ], "Nothing was refused."),
    ...compiled([n]),
  });
}

function regionDetails(r) {
  const members = r.Nodes.map((id) => nodes[id]);
  return details(regionTitle(r), regionPlace(r), classChips(r.Classes), {
    ...(r.Kind !== "refused" && { Derivation: derivation(r) }),
    Refused: orElse([obstacle(r), declined(members)], "Nothing was refused."),
    Ops: [html("p", {}, nodeLinks(members)), facts(["Policies", r.Policies?.join(", ")])],
    ...compiled(members),
  });
}

const kernelDetails = (k) => details("Kernel", k.Label, null, { Ops: orElse([nodeLinks(k.nodes)], "It only copies."), ...compiled(k.nodes, [k]) });

function overview() {
  const plan = page.Plan;
  const few = 5;
  const bullets = (items, show) => html("ul", {}, items.map((item) => html("li", {}, show(item))));
  const listOf = (title, items, show) => items.length > 0 && [
    html("h3", {}, title),
    bullets(items.slice(0, few), show),
    items.length > few && html("details", {}, html("summary", { class: "faint" }, `${items.length - few} more`), bullets(items.slice(few), show)),
  ];
  const examined = ops.filter((n) => n.Kind !== "other");
  return [
    html("div", { class: "top" }, html("h2", {}, "Overview")),
    notes(),
    facts(
      ["Graph", `${count(examined.length, "op")}, ${count(regions.filter((r) => r.Kind === "plain" || r.Kind === "pass").length, "region")}`],
      plan && ["Plan", `${count(kernels.filter((k) => !k.Constant).length, "kernel")} for @${plan.Function}, on ${plan.ISA} with ${count(plan.Threads, "thread")}`],
      plan && ["Workspace", bytes(plan.Workspace) + (plan.Unfused > plan.Workspace ? `, against ${bytes(plan.Unfused)} with nothing fused` : "")],
      plan && ["One call", plan.Seconds ? `${seconds(plan.Seconds)}, measured on ${machine()}` : "not measured"]),
    listOf("One pass", regions.filter((r) => r.Kind === "pass"), (r) => link(regionPlace(r), () => selectRegion(r))),
    listOf("Refused", regions.filter((r) => r.Kind === "refused"), (r) => [regionLink(r), faint(r.Obstacle)]),
    listOf("Not analyzed", ops.filter((n) => n.Kind === "skipped"), (n) => [nodeLink(n), faint(n.Skipped)]),
    html("h3", {}, "Reading the graph"),
    html("p", {}, "An op has a dot for each of its classes, and the colour of the first. An outline holds a region: ops that have a class jointly. Click either for its derivation, plan and loops."),
    facts(
      ["Drag, wheel", "Pan and zoom"], ["+  −  0", "Zoom in, zoom out, fit"], ["↑  ↓", "The op that feeds this one, or reads it"],
      ["←  →", "The previous or next op in the file"], ["/", "Search; Enter goes to the next match"], ["Esc", "Back to this overview"]),
  ];
}
