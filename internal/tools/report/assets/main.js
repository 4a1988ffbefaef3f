// The address, the header and the keys. The address says what is shown: a view, or what is selected in the graph.

const views = Object.fromEntries([...document.querySelectorAll("[data-view]")].map((tab) => [tab.dataset.view, { tab, element: byId(tab.dataset.view + "-view"), scroll: 0 }]));
let shownView = null;

function follow() {
  const address = location.hash.slice(1);
  const target = targetAt(address);
  const view = target ? views.graph : Object.hasOwn(views, address) ? views[address] : views.summary;
  if (shownView) Object.assign(shownView, { scroll: shownView.element.scrollTop, focus: shownView.element.contains(document.activeElement) && document.activeElement });
  for (const each of Object.values(views)) {
    each.element.hidden = each !== view;
    each.tab.setAttribute("aria-current", each === view && "page");
  }
  shownView = view;
  if (view === views.graph) {
    select(target ?? null);
    view.tab.href = "#" + (target?.address ?? "graph");
  }
  redrawCharts();
  view.element.scrollTop = view === views.graph ? 0 : view.scroll;
}

// keepFocus gives the focus a new home if its element has gone or is hidden: the link of the same role, or the one that it left the view by.
function keepFocus(role) {
  if (document.activeElement !== document.body && document.activeElement.checkVisibility()) return;
  const inGraph = shownView === views.graph && (byId("panel").querySelector(`[data-role="${role}"]`) ?? (selected ? byId("panel").querySelector("h2") : drawing));
  (inGraph || shownView.focus || shownView.element).focus({ preventScroll: true });
}

function go(address, { replace = false, role } = {}) {
  if (location.hash !== "#" + address) history[replace ? "replaceState" : "pushState"](null, "", "#" + address);
  follow();
  keepFocus(role);
}

addEventListener("popstate", () => {
  follow();
  keepFocus();
});
addEventListener("click", (event) => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.hash.slice(1), { role: anchor.dataset.role });
});

// remember returns the stored theme, after storing any that it is given. A browser may refuse, as in a preview of mail.
function remember(theme) {
  try {
    if (theme) localStorage.setItem("lawloom-theme", theme);
    return localStorage.getItem("lawloom-theme");
  } catch {
    return theme;
  }
}
const root = document.documentElement.dataset;
root.theme = remember() ?? "";
byId("theme").addEventListener("click", () => {
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = remember(dark ? "light" : "dark");
});

const keys = {
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  0: rest,
  Escape() {
    if (document.activeElement !== byId("search")) go("graph");
    clearFilter();
    drawing.focus();
  },
};
addEventListener("keydown", (event) => {
  const typing = event.target === byId("search") && event.key !== "Escape";
  const applies = Object.hasOwn(keys, event.key) && (event.key === "/" || shownView === views.graph);
  if (!applies || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

history.scrollRestoration = "manual";
nodes.filter((n) => n.Box === n.id).forEach(label);
addShares();
refill(byId("legend"), legend());
refill(views.summary.element, summaryView());
refill(views.speed.element, speedView());
refill(views.plan.element, planView());
follow();
