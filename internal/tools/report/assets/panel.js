// The details of an op, a region, a kernel or a stack of layers.

const fewLinks = 12;

const classChips = (classes) => html("div", { class: "chips" }, classes.map((c) => html("span", { class: "chip " + colourOf(c), title: page.Classes[c].Formula }, page.Classes[c].Name)));
const nodeLink = (n) => link(n, n.Line ? `${n.Title} (line\u00a0${n.Line})` : n.Name);
const nodeLinks = (some) => [joined(some.slice(0, fewLinks).map(nodeLink)), some.length > fewLinks && ` and ${some.length - fewLinks} more`];
const opList = (some) => list(some, fewLinks, (n) => [nodeLink(n), " ", html("span", { class: "faint" }, n.Own ?? n.Value)], { class: "ops" });

function regionTitle(r) {
  const kind = { pass: "One pass", form: "The form " + r.Form }[r.Kind];
  const pattern = r.Classes.some((c) => page.Classes[c].Pattern) && r.Label;
  return pattern && kind ? `${kind} (${pattern})` : kind ?? (pattern || capital(r.Label ?? "region"));
}
const regionPlace = (r) => linesText(r.Lines) + (r.Axis ? `, along ${r.Axis}` : "");
const regionLink = (r) => link(r, `${regionTitle(r)}, ${linesText(r.Lines)}`);

const badge = (style, text) => html("span", { class: "badge " + style }, text);
const outcomeBadge = (o) => (!o ? badge("", "possible") : o.taken ? badge("yes", "taken") : o.refused ? badge("no", "refused") : badge("unknown", "not taken"));
const reason = (o) => o?.reason && capital(o.reason) + ".";

// details returns a heading, which takes the focus after a link is followed, and the sections that are not empty.
function details(title, subtitle, lead, sections) {
  return [
    html("a", { class: "close", href: "#graph", "aria-label": "Close" }, "✕"),
    html("h2", { tabindex: -1 }, title, " ", html("small", {}, subtitle)), lead,
    Object.entries(sections).map(([name, body]) => !isEmpty(body) && html("section", { "aria-label": name }, html("h3", {}, name), body)),
  ];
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

const formulas = (rows) => rows && html("dl", { class: "formulas" }, rows.map((row) => [html("dt", {}, row.Title), html("dd", {}, row.Lines.map((line) => html("div", {}, line)))]));
const verdicts = (of, derived) => (of.Verdicts ?? []).filter((c) => (c.Status === "yes") === derived).map((c) => claim(c, of.Kind === "refused"));
const derivation = (of) => [formulas(of.Formulas), verdicts(of, true)];

// obstacle says why a region has no single pass. A subterm that is longer than the room is left to the region's own details.
function obstacle(r, room = Infinity) {
  const long = r.Subterm.length > room;
  return [`At line ${r.Blocked}, `, long ? "a term" : code(r.Subterm), " " + r.Obstacle, !long && r.Where && [", where ", r.Where.join("; ")], "."];
}
const shortTerm = 80;

function source(n) {
  const lines = n.Source.split("\n");
  const width = String(n.First + lines.length).length;
  return html("pre", { class: "wrapped source" }, lines.map((text, i) => html("div", {}, html("span", { class: "faint" }, String(n.First + i).padStart(width) + "  "), text + "\n")));
}

function kernelFacts(k) {
  if (k.Constant) return faint("It runs once, at compile time.");
  return facts(
    ["Time", timed && `${seconds(k.Seconds)}, the median of ${count(plan.Samples, "sample")}: ${shareText([k])}`],
    ["Speed", timed && roofText([k])],
    ["Work", `${flop(k.Operations)}, and ${bytes(k.Bytes)} read or written`]);
}

// loops returns a kernel's listing, which is unpacked when it is opened.
function loops(k) {
  const listing = html("pre", { class: "loops" });
  const toggle = async () => (listing.textContent ||= await gunzip(k.Loops));
  return [
    html("details", {}, html("summary", {}, "Schedule of " + k.Name), html("pre", {}, k.Schedule)),
    html("details", { toggle }, html("summary", {}, "Loop IR of " + k.Name), listing),
  ];
}

// compiled returns the sections on the kernels that compute some nodes.
function compiled(some) {
  if (!plan) return { Kernels: notes() };
  const few = 3;
  const all = kernelsOf(some);
  const kernelLink = (k) => link(k, k.Label);
  return {
    Kernels: [
      all.length === 0 && faint(`No kernel of @${plan.Function} computes it: it is unused, folded away, or in another function.`),
      all.slice(0, few).map((k) => [html("h4", {}, kernelLink(k)), kernelFacts(k), html("pre", {}, k.Steps), loops(k)]),
      all.length > few && html("p", {}, "Also in ", joined(all.slice(few, fewLinks).map(kernelLink)), all.length > fewLinks && ` and ${all.length - fewLinks} more`),
    ],
  };
}

const drifts = (some) => some.map((n) => n.Drift !== undefined && faint(`Laws rewrite line ${n.Line}, with a drift of at most ${bound(n.Drift)}.`));
const finding = (mark, title, ...why) => html("div", { class: "finding" }, mark, " ", title, !isEmpty(why) && faint(why));
const rewriteFindings = (some) => some.flatMap((n) => n.rewrites.map((r) => finding(outcomeBadge(r), [r.Title, some.length > 1 && `, line ${n.Line}`], reason(r))));

function regionFinding(r) {
  if (r.Kind === "refused") return finding(badge("no", "blocked"), regionLink(r), obstacle(r, shortTerm));
  return r.Derived ? finding(outcomeBadge(r.Outcome), regionLink(r), reason(r.Outcome)) : html("p", {}, "In ", regionLink(r));
}

// steps leads to the ops before and after a node in its kernel, and to its twins in other layers.
function steps(n) {
  const around = (all, role, text) => {
    const at = all.indexOf(n);
    const to = (step, words) => all[at + step] && link(all[at + step], words, { "data-role": role + step, "aria-label": `${words} ${role}` });
    return html("p", { class: "steps" }, joined([text(`${at + 1} of ${all.length}`), to(1, "next"), to(-1, "previous")], " · "));
  };
  const k = kernelsOf([n]).find((some) => some === lastKernel) ?? kernels[n.Kernels[0]];
  return [
    k && around(k.nodes, "op", (place) => [`Op ${place} in `, link(k, "kernel " + k.Name)]),
    n.stack && around(n.stack.layers.map((layer) => layer[n.place]), "layer", (place) => link(n.stack, "Layer " + place)),
  ];
}
let lastKernel = null; // an op may be in several, and its steps keep to the one that was chosen

function nodeDetails(n) {
  const flow = facts(
    ["Name", n.Own], ["Defines", n.Value && code(n.Type ? `${n.Value}: ${n.Type}` : n.Value)], ["After", nodeLinks(n.from)],
    ["Through", joined(n.Views.map((v) => `${v.Name} ${v.Own ?? v.Value ?? ""} (line ${v.Line})`))],
    ["Before", nodeLinks(n.to)], ["Policies", n.Policies?.join(", ")]);
  if (!n.Line) return details(n.Name, n.Kind, null, { Value: flow });
  return details(n.Name, n.First < n.Last ? `lines ${n.First}-${n.Last}` : "line " + n.Line, [steps(n), classChips(n.Classes)], {
    Source: [source(n), flow],
    Laws: [n.Skipped && finding(badge("no", "blocked"), "Not analyzed", n.Skipped), n.regions.map(regionFinding), rewriteFindings([n]), drifts([n])],
    Derivation: [derivation(n), n.Kind === "other" && faint("Only ops that compute, and loop nests, are classified.")],
    Refused: verdicts(n, false),
    ...compiled([n]),
  });
}

function regionDetails(r) {
  const change = (key) => `${r.Written[key]} as written, ${r.Derived[key]} as derived`;
  const status = r.Kind === "refused" ? finding(badge("no", "blocked"), obstacle(r)) : r.Derived && [
    finding(outcomeBadge(r.Outcome), reason(r.Outcome) || (r.Outcome ? ["By ", joined(r.Outcome.steps.map(code), " and ")] : "The laws allow it, and no plan computes these ops.")),
    facts(["Operations", change("Work")], ["Memory", change("Memory")]),
  ];
  return details(regionTitle(r), regionPlace(r), [html("div", { id: "outcome" }, status), classChips(r.Classes)], {
    Derivation: derivation(r),
    Refused: verdicts(r, false),
    Ops: [opList(r.nodes), facts(["Policies", r.Policies?.join(", ")])],
    Laws: [rewriteFindings(r.nodes), drifts(r.nodes)],
    ...compiled(r.nodes),
  });
}

function kernelDetails(k) {
  lastKernel = k;
  const others = k.alike?.filter((other) => other !== k) ?? [];
  return details("Kernel", k.Label, kernelFacts(k), {
    Ops: k.nodes.length > 0 ? opList(k.nodes) : faint("It only copies or checks."),
    Laws: [distinct(k.nodes.flatMap((n) => n.regions)).filter((r) => r.Kind !== "plain").map(regionFinding), rewriteFindings(k.nodes), drifts(k.nodes)],
    Steps: [html("pre", {}, k.Steps), loops(k)],
    Alike: others.length > 0 && [
      html("p", {}, `With ${count(others.length, "other")} like it, it takes ${shareText(k.alike)}.`),
      list(others, fewLinks, (other) => [link(other, other.Label), timed && " " + seconds(other.Seconds)], { class: "ops" }),
    ],
  });
}

function stackDetails(stack) {
  const lines = (members) => `lines ${smallest(members.map((n) => n.First))}-${largest(members.map((n) => n.Last))}`;
  const lead = html("p", {}, "They have the same ops, shapes and wiring, and are drawn once. ", plan && `Their kernels take ${shareText(kernelsOf(stack.layers.flat()))}.`);
  return details(`${stack.layers.length} layers alike`, `of ${count(stack.nodes.length, "op")} each`, lead, {
    Layers: list(stack.layers, fewLinks, (members) => [link(members[0], `Layer ${members[0].layer + 1}`), ", " + lines(members)], { class: "ops" }),
  });
}

const detailsOf = { node: nodeDetails, region: regionDetails, kernel: kernelDetails, stack: stackDetails };

const help = () => [
  html("h2", { tabindex: -1 }, "Reading the graph"),
  html("p", {}, "Click an op or an outline for its source, derivation and kernel."),
  html("p", {}, "An op has a dot for each of its classes, and the colour of the first. An outline holds a region: ops that have a class jointly. ",
    plan && `A percentage is the share of the ${timed ? "time" : "arithmetic"} that the op's kernel takes. `, stacks.length > 0 && "Repeated layers are drawn once, and their shares add up."),
  list(stacks, fewLinks, (s) => [link(s, `${s.layers.length} layers alike`), `, from line ${s.nodes[0].Line}`], { class: "ops" }),
  facts(
    ["Drag, wheel", "Pan and zoom"], ["+  −  0", "Zoom in, zoom out, fit"], ["↑  ↓", "The op that feeds this one, or reads it"],
    ["←  →", "The previous or next op in the file"], ["/", "Search; Enter goes to the next match"], ["Esc", "Select nothing"]),
];
