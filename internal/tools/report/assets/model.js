// The page's data, linked up. Whatever can be selected has an address, and the nodes that it stands for.

const page = JSON.parse(byId("data").textContent);
for (const name of ["Notes", "Classes", "Edges", "Regions", "Stacks", "Unused", "Budgets"]) page[name] ??= [];
const plan = page.Plan;

const nodes = page.Nodes.map((n, id) => ({
  Classes: [], Kernels: [], Values: [], Views: [], Points: 0, ...n,
  id, is: "node", address: "node" + id, from: [], to: [], regions: [], rewrites: [],
}));
const nodesOf = (ids) => ids.map((id) => nodes[id]);
const ops = nodes.filter((n) => n.Line).sort((a, b) => a.Line - b.Line);
for (const [first] of groups(ops, (n) => n.Line)) first.address = "L" + first.Line;
for (const n of nodes) n.nodes = [n];
for (const e of page.Edges) {
  nodes[e.To].from.push(nodes[e.From]);
  nodes[e.From].to.push(nodes[e.To]);
}

const regions = page.Regions.map((r, id) => ({ Classes: [], ...r, id, is: "region", address: "region" + id, nodes: nodesOf(r.Nodes) }));
for (const r of regions) if (r.Kind !== "nest") for (const n of r.nodes) n.regions.push(r);

const stacks = page.Stacks.map((s, id) => ({ id, is: "stack", address: "layers" + id, layers: s.Layers.map(nodesOf), nodes: nodesOf(s.Layers[0]) }));
for (const stack of stacks) stack.layers.forEach((members, layer) => members.forEach((n, place) => Object.assign(n, { stack, layer, place })));

const rewrites = (plan?.Rewrites ?? []).map((r) => ({ ...r, nodes: nodesOf(r.Nodes) }));
for (const r of rewrites) for (const n of r.nodes) n.rewrites.push(r);

const kernels = (plan?.Kernels ?? []).map((k, id) => ({ Seconds: 0, ...k, id, is: "kernel", address: "kernel" + id, nodes: [] }));
for (const n of ops) for (const id of n.Kernels) kernels[id].nodes.push(n);
const running = kernels.filter((k) => !k.Constant);
const kernelsOf = (some) => distinct(some.flatMap((n) => n.Kernels)).map((id) => kernels[id]);

// rank puts first the ops that a kernel is known by: its reductions, the largest first, and then what is its own and has operands.
const rank = (n) => (n.Folds ? 0 : n.Kind !== "op" || n.from.every((m) => m.Type === "loop nest") ? 3 : n.Kernels.length === 1 ? 1 : 2);
for (const k of kernels) {
  const few = 3;
  const ranked = k.nodes.toSorted((a, b) => rank(a) - rank(b) || (a.Folds ? b.Points - a.Points : 0));
  const titles = distinct(ranked.filter((n) => rank(n) < 3 || n === ranked[0]).map((n) => n.Title));
  k.lead = ranked[0];
  k.title = titles.slice(0, few).join(", ") + (titles.length > few ? ", …" : "") || "copy";
}

const timed = plan?.Seconds > 0;
const totalTime = sum(running.map((k) => k.Seconds));
const totalOperations = sum(running.map((k) => k.Operations));

// shareOf returns that of some kernels in the time or, if that was not measured, in the arithmetic.
const shareOf = (some) => sum(some.map((k) => (k.Constant ? 0 : timed ? k.Seconds / totalTime : k.Operations / totalOperations || 0)));
const shareText = (some) => `${percent(shareOf(some))} of the ${timed ? "time" : "arithmetic"}`;

// alike has the kernels that do the same work on the same kinds of op, the costliest first.
const alike = groups(running, (k) => [k.Operations, k.Bytes, k.nodes.map((n) => n.Likeness).sort()].join()).sort((a, b) => shareOf(b) - shareOf(a));
for (const group of alike) for (const k of group) k.alike = group;

// roofText says how near some kernels come to the limit that holds them.
function roofText(some) {
  if (some.some((k) => k.Varies)) return "the data decide its work";
  const [arithmetic, traffic] = [sum(some.map((k) => k.Limit?.Arithmetic ?? 0)), sum(some.map((k) => k.Limit?.Traffic ?? 0))];
  const time = sum(some.map((k) => k.Seconds));
  return time > 0 && `${percent(Math.max(arithmetic, traffic) / time)} of peak ${arithmetic > traffic ? "arithmetic" : "bandwidth"}`;
}

const machine = () => `${page.Machine.CPU}, ${page.Machine.ISA}, ${count(page.Machine.Threads, "thread")}`;
const notes = () => page.Notes.map((n) => html("div", { class: "note" }, html("b", {}, n.Title), html("pre", { class: "wrapped" }, n.Detail)));
const colourOf = (c) => "c" + page.Classes[c].Colour;

// opsAt returns the ops that start on a line, or else the innermost that holds it, or else those that read through a view on it.
function opsAt(line) {
  const starting = ops.filter((n) => n.Line === line);
  const holding = ops.filter((n) => n.First <= line && line <= n.Last);
  const narrowest = smallest(holding.map((n) => n.Last - n.First));
  return [starting, holding.filter((n) => n.Last - n.First === narrowest), ops.filter((n) => n.Views.some((v) => v.Line === line))].find((some) => some.length > 0) ?? [];
}

// targetAt returns what an address names, if that is no view.
function targetAt(address) {
  const [, kind, number] = address.match(/^(L|node|region|kernel|layers)(\d+)$/) ?? [];
  const target = kind === "L" ? opsAt(Number(number))[0] : { node: nodes, region: regions, kernel: kernels, layers: stacks }[kind]?.[number];
  return target?.Kind === "nest" ? target.nodes[0] : target;
}
