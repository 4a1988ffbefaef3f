// What the search or the legend picks out. Only one of them does at a time.

let matches = []; // nodes and kernels

const classesOf = (n) => [n, ...n.regions].flatMap((holder) => holder.Classes);

// find returns what a query names exactly: a line, a value, an op or a kernel. Failing that, it looks in their text.
function find(query) {
  const line = query.match(/^(?:#?l|line )?(\d+)$/);
  const names = (...texts) => texts.some((text) => text && [query, "%" + query].includes(text.toLowerCase()));
  const defines = (n) => n.Values.some((value) => names(value, value.split("#")[0]));
  const mentions = (n) => n.Source?.toLowerCase().match(/%[\w$.-]+(#\d+)?/g)?.includes(query);
  const says = (n) => {
    n.words ??= [n.Name, n.Title, n.Value, n.Type, n.Source, ...classesOf(n).map((c) => page.Classes[c].Name)].join("\n").toLowerCase();
    return n.Kind !== "function" && n.words.includes(query);
  };
  const isKind = nodes.some((n) => n.Line && names(n.Title)); // as is add, in a model whose first sum has that name
  const ways = line ? [() => opsAt(Number(line[1]))] : [
    () => (isKind ? [] : nodes.filter((n) => names(n.Own) || defines(n))),
    () => (isKind ? [] : kernels.filter((k) => names(k.Name, k.Label))),
    () => (isKind ? [] : ops.filter((n) => n.Views.some((v) => names(v.Own, v.Value)))),
    () => nodes.filter(query[0] === "%" ? mentions : says),
  ];
  for (const way of ways) {
    const found = way();
    if (found.length > 0) return found;
  }
  return [];
}

// pick dims all but some targets, or with null nothing.
function pick(found, chip) {
  for (const old of drawing.querySelectorAll(".match")) old.classList.remove("match");
  matches = found ?? [];
  for (const n of matches.flatMap((target) => target.nodes)) boxOf(n).classList.add("match");
  drawing.classList.toggle("filtered", found !== null);
  for (const entry of byId("legend").children) entry.setAttribute("aria-pressed", entry === chip);
  byId("found").value = found === null || chip ? "" : `${matches.length} found`;
}

function clearFilter() {
  byId("search").value = "";
  pick(null);
}

byId("search").addEventListener("input", () => {
  const query = byId("search").value.trim().toLowerCase();
  if (byId("graph-view").hidden) go("graph");
  pick(query ? find(query) : null);
});

byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || matches.length === 0) return;
  const [at, step] = [matches.indexOf(selected), event.shiftKey ? -1 : 1];
  const next = matches.at((at < 0 ? Math.min(step, 0) : at + step) % matches.length);
  go(next.address, { replace: at >= 0 });
  byId("found").value = `${matches.indexOf(next) + 1} of ${matches.length}`;
});

function legend() {
  const inRegion = (kind) => (n) => n.regions.some((r) => r.Kind === kind);
  const entries = [
    ...page.Classes.map((c, id) => {
      const ofRegions = c.Pattern || !nodes.some((n) => n.Classes.includes(id));
      const has = (n) => (ofRegions ? classesOf(n) : n.Classes).includes(id);
      return { name: c.Name, style: colourOf(id) + (ofRegions ? " outlined" : ""), title: c.Formula, always: c.Own, has };
    }),
    { name: "one pass", style: "outlined c0", title: "Dependent reductions with a derived summary", has: inRegion("pass") },
    { name: "cheaper form", style: "outlined c1", title: "Ops with a form that takes less work", has: inRegion("form") },
    { name: "no single pass", style: "outlined refused", title: "Dependent reductions without a summary", has: inRegion("refused") },
    { name: "no class", style: "classless", title: "No class was derived", has: (n) => n.Kind === "op" && n.Classes.length === 0 },
    { name: "not analyzed", style: "skipped", title: "Ops that could not be read", has: (n) => n.Kind === "skipped" },
  ];
  return entries.map((entry) => {
    const found = nodes.filter(entry.has);
    const click = ({ currentTarget: chip }) => {
      const pressed = chip.getAttribute("aria-pressed") === "true";
      clearFilter();
      if (!pressed) pick(found, chip);
    };
    const attributes = { class: "chip " + entry.style, title: entry.title, "aria-pressed": false, click };
    return (found.length > 0 || entry.always) && html("button", attributes, entry.name, html("span", { class: "faint" }, String(found.length)));
  });
}
