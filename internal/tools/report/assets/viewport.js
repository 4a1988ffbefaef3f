// Panning and zooming the graph.

const graph = byId("graph");
const extent = { width: graph.viewBox.baseVal.width, height: graph.viewBox.baseVal.height };
const camera = { x: 0, y: 0, scale: 1, fitted: true };
const legible = 0.38; // the scale below which labels give way to solid colours
graph.removeAttribute("viewBox");

function look(x, y, scale) {
  Object.assign(camera, { x, y, scale, fitted: false });
  byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  graph.classList.toggle("far", scale < legible);
}

const scaleFor = (box) => Math.min(graph.clientWidth / box.width, graph.clientHeight / box.height, 1.15);

function centre(box, scale) {
  look(graph.clientWidth / 2 - (box.x + box.width / 2) * scale, graph.clientHeight / 2 - (box.y + box.height / 2) * scale, scale);
}

function fit() {
  if (graph.clientWidth > 0) centre({ x: 0, y: 0, ...extent }, scaleFor(extent));
  camera.fitted = true;
}

// zoom keeps still the point that is at x, y in the window.
function zoom(factor, x = graph.clientWidth / 2, y = graph.clientHeight / 2) {
  const scale = Math.min(Math.max(camera.scale * factor, scaleFor(extent) / 2), 3);
  const ratio = scale / camera.scale;
  look(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, scale);
}

// reveal brings some nodes into the window, unless they can be read there already.
function reveal(ids) {
  if (graph.clientWidth === 0 || ids.length === 0) return;
  const corners = ids.map((id) => byId("n" + id).transform.baseVal[0].matrix);
  const size = byId("n" + ids[0]).getBBox();
  const [x, y] = [smallest(corners.map((m) => m.e)) - 20, smallest(corners.map((m) => m.f)) - 20];
  const box = { x, y, width: largest(corners.map((m) => m.e)) + size.width + 20 - x, height: largest(corners.map((m) => m.f)) + size.y + size.height + 20 - y };
  const [left, top] = [camera.x + x * camera.scale, camera.y + y * camera.scale];
  const inside = left >= 0 && top >= 0 && left + box.width * camera.scale <= graph.clientWidth && top + box.height * camera.scale <= graph.clientHeight;
  if (!inside || camera.scale < legible) centre(box, Math.min(Math.max(camera.scale, 0.9), scaleFor(box)));
}

const pointers = new Map();
let dragged = 0; // how far the pointers have moved since they went down

function zoomAt(factor, { clientX, clientY }) {
  const frame = graph.getBoundingClientRect();
  zoom(factor, clientX - frame.left, clientY - frame.top);
}

graph.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  pointers.set(event.pointerId, event);
  dragged = 0;
});
addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((p) => p !== last);
  if (other) zoomAt(apart(event, other) / apart(last, other) || 1, other);
  else look(camera.x + event.clientX - last.clientX, camera.y + event.clientY - last.clientY, camera.scale);
  dragged += apart(event, last);
  pointers.set(event.pointerId, event);
});
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));

graph.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoomAt(Math.exp(-Math.min(Math.max(pixels * (event.ctrlKey ? 0.01 : 0.002), -0.5), 0.5)), event); // a pinch comes with ctrlKey
}, { passive: false });

byId("zoom-in").addEventListener("click", () => zoom(1.4));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.4));
byId("zoom-fit").addEventListener("click", fit);
new ResizeObserver(() => camera.fitted && fit()).observe(byId("graph-view"));
