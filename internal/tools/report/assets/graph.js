// What is selected in the graph, and what its boxes say.

let selected = null;
const boxOf = (n) => byId("n" + n.Box);

// label writes a node's result in its box. Of the two, the type is kept whole.
function label(n) {
  const room = 28;
  const [value, type] = [n.Value ?? "", n.Type ?? ""];
  const text = boxOf(n).querySelector(".result");
  if (text && (n.Line || n.Values.length === 1)) text.textContent = clip([type.length < room - 5 && clip(value, room - 2 - type.length), type].filter(Boolean).join(": "), room);
}

// showLayer has a stack's boxes stand for one of its layers, or with null for them all.
function showLayer(stack, layer) {
  stack.layers[layer ?? 0].forEach(label);
  byId("ts" + stack.id).textContent = layer === null ? `× ${stack.layers.length} layers` : `layer ${layer + 1} of ${stack.layers.length}`;
}

// addShares writes each kernel's share beside the box of its main op. The layers of a stack add up.
function addShares() {
  for (const some of groups(running.filter((k) => k.lead), (k) => k.lead.Box)) {
    if (shareOf(some) < 0.01) continue;
    const box = boxOf(some[0].lead);
    const right = box.querySelector("rect").width.baseVal.value;
    box.append(svg("g", { class: "share", transform: `translate(${right - 26} -5)` }, svg("title", {}, "Its kernel takes " + shareText(some)),
      svg("rect", { x: -20, y: -8, width: 40, height: 16, rx: 8 }), svg("text", { y: 4 }, percent(shareOf(some)))));
  }
}

// select marks a target in the graph, brings it into view, and shows its details.
function select(target) {
  for (const old of document.querySelectorAll(".selected")) old.classList.remove("selected");
  const members = target?.nodes ?? [];
  const outline = target?.is === "stack" ? byId("s" + target.id) : target?.is === "region" && byId("r" + target.id);
  for (const element of [outline, ...(target?.is === "stack" ? [] : members.map(boxOf))]) if (element) element.classList.add("selected");
  for (const stack of stacks) showLayer(stack, target?.is === "stack" ? null : members.find((n) => n.stack === stack)?.layer ?? null);
  members.forEach(label);

  const edges = target?.is === "node" ? drawing.querySelectorAll(`.edge[data-from="${target.Box}"], .edge[data-to="${target.Box}"]`) : [];
  refill(byId("traced"), [...edges].map((edge) => svg("path", { d: edge.getAttribute("d") })));
  selected = target;
  if (target && !matches.includes(target)) clearFilter();
  byId("graph-view").classList.toggle("detailed", Boolean(target));
  refill(byId("panel"), target ? detailsOf[target.is](target) : help()).scrollTop = 0;
  byId("spoken").textContent = byId("panel").querySelector("h2").textContent;
  if (target) reveal(members.map(boxOf), members.length > 0 && boxOf(target.lead ?? members[0]));
  else if (camera.resting) rest();
}

// shownIn returns the node that a box stands for: that of the selected layer, if it is in one.
function shownIn(box) {
  const layer = box.stack && selected?.nodes.find((n) => n.stack === box.stack)?.layer;
  return layer ? box.stack.layers[layer][box.place] : box;
}

drawing.addEventListener("click", (event) => {
  if (dragged > 4) return;
  const [, kind, id] = event.target.closest(".node, .region, .tag")?.id.match(/([nrs])(\d+)/) ?? [];
  go(kind === "n" ? shownIn(nodes[id]).address : { r: regions, s: stacks }[kind]?.[id].address ?? "graph");
});

// moves gives the node that each arrow key leads to. Up and down prefer an op to an argument, and the nearest in the text.
const moves = {
  ArrowUp: (n) => n.from.findLast((m) => m.from.length > 0) ?? n.from.at(-1),
  ArrowDown: (n) => n.to[0],
  ArrowLeft: (n) => ops[ops.indexOf(n) - 1],
  ArrowRight: (n) => ops[ops.indexOf(n) + 1],
};
drawing.addEventListener("keydown", (event) => {
  if (!moves[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = selected?.is === "node" ? moves[event.key](selected) : selected?.nodes[0] ?? ops[0];
  if (next) go(next.address, { replace: selected?.is === "node" });
});
