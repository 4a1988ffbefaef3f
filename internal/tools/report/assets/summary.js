// The first screen: where the time goes, and what blocked a better plan.

function figures() {
  const figure = (name, value, remark) => html("div", { class: "figure" }, html("span", {}, name), html("b", {}, value), html("span", {}, remark));
  const saved = plan.Removed > plan.Written / 100 ? `laws remove ${percent(plan.Removed / plan.Written)}` : plan.Folded > plan.Written / 100 && `${percent(plan.Folded / plan.Written)} is folded away`;
  return html("div", { id: "figures" },
    timed ? figure("One call", seconds(plan.Seconds), `median of ${plan.Calls.toLocaleString("en")}`) : figure("One call", "–", "not measured"),
    figure("Work as written", flop(plan.Written), saved || (timed && `${digits(plan.Written / plan.Seconds / 1e9)} GFLOP/s`)),
    figure("Kernels", running.length.toLocaleString("en"), "from " + count(ops.filter((n) => n.Kernels.length > 0).length, "op")),
    figure("Workspace", bytes(plan.Workspace), plan.Unfused > plan.Workspace && `${bytes(plan.Unfused)} unfused`));
}

const times = (n) => n > 1 && [" ", badge("", "×\u00a0" + n)];

// costOf describes kernels that are alike, and leads to the first of them.
function costOf(group) {
  const [k] = group;
  const amount = timed ? seconds(sum(group.map((each) => each.Seconds))) : flop(k.Operations * group.length);
  const isPart = k.lead && alike.some((other) => other !== group && other[0].lead === k.lead && other[0].title === k.title); // of one op
  return [
    html("div", { class: "line" }, html("span", {}, link(k, k.title), isPart && [" ", html("span", { class: "faint" }, k.Name)], times(group.length)), html("b", {}, percent(shareOf(group)))),
    gauge(shareOf(group) / shareOf(alike[0]) || 0, "c0"),
    faint(joined([amount, roofText(group), k.lead?.Value && k.lead.Type, k.lead && "line\u00a0" + k.lead.Line], " · ")),
  ];
}

function timeCard() {
  const few = innerWidth < 700 ? 3 : 6; // so that what blocked the plan is on the first screen too
  return card("time", timed ? "Where the time goes" : "Where the arithmetic goes",
    list(alike, few, costOf, { class: "rows" }),
    timed && faint(`Medians of ${count(plan.Samples, "sample")} a kernel, which add up to ${seconds(totalTime)}.`));
}

// findings returns what the laws allow or refuse. Those that say the same of the same kinds of op are one, and the costliest come first.
function findings() {
  const ofOutcome = (o) => ({ mark: () => outcomeBadge(o), why: reason(o), cause: o?.reason, blocked: Boolean(o?.refused) });
  const ofObstacle = (why, cause) => ({ mark: () => badge("no", "blocked"), why, cause, blocked: true });
  const isRewritten = (line) => regions.some((r) => r.Form && r.Outcome?.taken && r.Lines.includes(line)); // so that it wants no single pass
  const all = [
    ...regions.filter((r) => r.Derived).map((r) => ({ target: r, nodes: r.nodes, title: regionTitle(r), ...ofOutcome(r.Outcome) })),
    ...regions.filter((r) => r.Kind === "refused" && !isRewritten(r.Blocked)).map((r) => ({ target: r, nodes: r.nodes, title: regionTitle(r), ...ofObstacle(obstacle(r, shortTerm), r.Subterm + r.Obstacle) })),
    ...rewrites.map((r) => ({ target: r.nodes[0], nodes: r.nodes, title: r.Title, ...ofOutcome(r) })),
    ...ops.filter((n) => n.Skipped).map((n) => ({ target: n, nodes: [n], title: "Not analyzed", ...ofObstacle(n.Skipped, n.Skipped) })),
  ];
  for (const f of all) {
    f.main = f.nodes.some((n) => n.Folds) ? f.nodes.filter((n) => n.Folds) : f.nodes;
    f.over = distinct(f.main.map((n) => n.Title));
  }
  const gist = (text) => text?.replace(/"[^"]*"|\d[\d.e+-]*/g, ""); // without its steps and numbers
  return groups(all, (f) => JSON.stringify([f.title, f.over.toSorted(), f.mark().textContent, gist(f.cause)]))
    .map((same) => ({ ...same[0], times: same.length, kernels: kernelsOf(same.flatMap((f) => f.main)) }))
    .sort((a, b) => shareOf(b.kernels) - shareOf(a.kernels));
}

const showFinding = (f) => [
  html("div", { class: "line" }, html("span", {}, link(f.target, `${f.title}: ${f.over.slice(0, 3).join(", ")}`), times(f.times)), f.mark()),
  f.why && html("p", {}, f.why),
  faint(joined([
    f.times > 1 ? "first at line " + f.nodes[0].Line : linesText(f.target.Lines ?? [f.target.Line]),
    f.kernels.length > 0 && "in kernels with " + shareText(f.kernels),
  ], " · ")),
];

const showUnused = (law) => [
  html("div", { class: "line" }, html("span", {}, "Your " + law.subject), badge("unknown", "unused")),
  html("p", {}, reason(law)),
  faint(`${law.file}:${law.line}`),
];

// fasterBudget returns the row of the sweep that is fastest, if it is faster by more than noise.
function fasterBudget() {
  const noise = 1.15;
  const best = page.Budgets.filter((b) => b.Seconds).sort((a, b) => a.Seconds - b.Seconds)[0];
  return timed && best.Seconds * noise < plan.Seconds && html("p", { class: "note" },
    "With ", best.Flags ? code(best.Flags) : "the default budgets", ` a call took ${seconds(best.Seconds)}. `, link({ address: "speed" }, "See each budget"));
}

// roofs says how far the kernels are from the limits of the machine, and which is the nearer.
function roofs() {
  if (!timed || running.every((k) => k.Varies)) return null;
  const limits = running.map((k) => (k.Varies || !k.Limit ? { Arithmetic: k.Seconds, Traffic: 0 } : k.Limit)); // unknown work takes what it took
  const least = sum(limits.map((l) => Math.max(l.Arithmetic, l.Traffic)));
  const moving = sum(limits.map((l) => (l.Traffic > l.Arithmetic ? l.Traffic : 0)));
  return html("p", {}, `At this machine's peaks the same kernels would take ${seconds(least)}, mostly ${moving > least / 2 ? "to move data" : "for arithmetic"}.`);
}

function summaryView() {
  const few = 4;
  const { true: blocked = [], false: open = [] } = Object.groupBy(findings(), (f) => f.blocked);
  return html("div", { class: "column wide" },
    notes(), plan && figures(),
    html("div", { id: "findings" },
      running.length > 0 && timeCard(),
      html("div", {},
        card("blocked", "What blocked a better plan", fasterBudget(),
          list(blocked, few, showFinding, { class: "rows" }) || html("p", {}, plan ? "No rewrite was refused, and no" : "No", " chain of reductions lacks a single pass."), roofs()),
        page.Unused.length > 0 && card("unused", "Laws that gain nothing", list(page.Unused, few, showUnused, { class: "rows" })),
        open.length > 0 && card("taken", "What the laws allow", list(open, few, showFinding, { class: "rows" })))),
    card("flags", "Made with", command("lawloom report " + page.Flags),
      page.Machine ? faint(machine(), page.Machine.Random && `, with ${page.Machine.Random}`, ".") : plan && faint(`Planned for ${plan.ISA} with ${count(plan.Threads, "thread")}. Nothing was run.`)));
}
