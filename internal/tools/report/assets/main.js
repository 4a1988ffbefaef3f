// The header, the keys and the address.

function showView(name) {
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", button.dataset.view === name);
    byId(button.dataset.view + "-view").hidden = button.dataset.view !== name;
  }
  if (name === "graph" && selected && camera.fitted) reveal([selected.id]);
}
for (const button of document.querySelectorAll("[data-view]")) button.addEventListener("click", () => showView(button.dataset.view));

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});

byId("search").addEventListener("input", () => {
  if (byId("graph-view").hidden) showView("graph");
  filter();
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") nextMatch(event.shiftKey ? -1 : 1);
});

const keys = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  0: fit,
  Escape() {
    if (document.activeElement !== byId("search")) selectNothing();
    byId("search").value = "";
    filter();
    graph.focus();
  },
};
addEventListener("keydown", (event) => {
  const typing = event.target === byId("search") && event.key !== "Escape";
  if (!Object.hasOwn(keys, event.key) || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

// follow selects what the address names: #L12 is the op at that line, and #speed and #plan are views.
function follow() {
  if (location.hash.slice(1) === shownAddress) return;
  const [, kind, number] = location.hash.match(/^#(L|node|region|kernel)(\d+)$/) ?? [];
  const [found, show] = {
    L: [opAt(Number(number)), selectNode],
    node: [nodes[number], selectNode],
    region: [regions[number], selectRegion],
    kernel: [kernels[number], selectKernel],
  }[kind] ?? [];
  if (["#speed", "#plan"].includes(location.hash)) showView(location.hash.slice(1));
  if (found) show(found);
  else selectNothing();
}
addEventListener("hashchange", follow);

fill(byId("legend"), {}, legend());
fill(byId("speed-view"), {}, speedView());
fill(byId("plan-view"), {}, planView());
fit();
follow();
