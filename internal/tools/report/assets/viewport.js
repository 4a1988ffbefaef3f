// Panning and zooming the graph.

const drawing = byId("drawing");
const extent = { width: drawing.viewBox.baseVal.width, height: drawing.viewBox.baseVal.height };
const camera = { x: 0, y: 0, scale: 1, resting: true }; // it rests until somebody moves it
// At these scales the smallest text is 9 pixels high; a box has room only for a short title; and labels give way to solid colours.
const [readable, distant, illegible] = [0.85, 0.6, 0.25];
drawing.removeAttribute("viewBox");

function look(x, y, scale) {
  Object.assign(camera, { x, y, scale, resting: false });
  byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  for (const tag of drawing.querySelectorAll(".tag.stack")) tag.style.setProperty("--scale", scale);
  drawing.classList.toggle("distant", scale < distant);
  drawing.classList.toggle("far", scale < illegible);
}

const scaleFor = (box) => Math.min(drawing.clientWidth / box.width, drawing.clientHeight / box.height, 1.15);

function centre(box, scale) {
  look(drawing.clientWidth / 2 - (box.x + box.width / 2) * scale, drawing.clientHeight / 2 - (box.y + box.height / 2) * scale, scale);
}

// rest fits the whole graph into the window.
function rest() {
  if (drawing.clientWidth > 0) centre({ x: 0, y: 0, ...extent }, scaleFor(extent));
  camera.resting = true;
}

// zoom keeps still the point that is at x, y in the window.
function zoom(factor, x = drawing.clientWidth / 2, y = drawing.clientHeight / 2) {
  const scale = clamp(camera.scale * factor, scaleFor(extent) / 2, 3);
  const ratio = scale / camera.scale;
  look(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, scale);
}

function boundsOf(boxes) {
  const room = 26; // for outlines and their labels
  const corners = boxes.map((box) => box.transform.baseVal[0].matrix);
  const size = drawing.querySelector(".node:not(.argument) rect");
  const [x, y] = [smallest(corners.map((m) => m.e)) - room, smallest(corners.map((m) => m.f)) - room];
  return { x, y, width: largest(corners.map((m) => m.e)) + size.width.baseVal.value + room - x, height: largest(corners.map((m) => m.f)) + size.height.baseVal.value + room - y };
}

// reveal brings some boxes into the window, unless they can be read there already. If they are too many for that, it keeps to the main one.
function reveal(boxes, main) {
  if (drawing.clientWidth === 0 || boxes.length === 0) return;
  const [all, one] = [boundsOf(boxes), boundsOf([main])];
  const [left, top] = [camera.x + all.x * camera.scale, camera.y + all.y * camera.scale];
  const inside = left >= 0 && top >= 0 && left + all.width * camera.scale <= drawing.clientWidth && top + all.height * camera.scale <= drawing.clientHeight;
  camera.resting = false;
  if (inside && camera.scale >= readable) return;
  const scale = Math.max(Math.min(Math.max(camera.scale, 1), scaleFor(all)), readable);
  // along gives the start of a window that shows as much of all as it can, and the whole of one.
  const along = (start, length, room) => {
    if (extent[length] <= room) return (extent[length] - room) / 2;
    if (all[length] <= room) return clamp(all[start] - (room - all[length]) / 2, 0, extent[length] - room);
    return clamp(one[start] - (room - one[length]) / 2, all[start], all[start] + all[length] - room);
  };
  look(-along("x", "width", drawing.clientWidth / scale) * scale, -along("y", "height", drawing.clientHeight / scale) * scale, scale);
}

const pointers = new Map();
let dragged = 0; // how far the pointers have moved since they went down

function zoomAt(factor, { clientX, clientY }) {
  const frame = drawing.getBoundingClientRect();
  zoom(factor, clientX - frame.left, clientY - frame.top);
}

drawing.addEventListener("pointerdown", (event) => {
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

drawing.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoomAt(Math.exp(-clamp(pixels * (event.ctrlKey ? 0.01 : 0.002), -0.5, 0.5)), event); // a pinch comes with ctrlKey
}, { passive: false });

byId("zoom-in").addEventListener("click", () => zoom(1.4));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.4));
byId("zoom-fit").addEventListener("click", rest);
new ResizeObserver(() => camera.resting && rest()).observe(byId("canvas"));
