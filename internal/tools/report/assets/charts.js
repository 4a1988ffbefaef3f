// The roofline, the workspace over a call, and the speed under each budget.

const frame = { width: 720, height: 300, left: 64, right: 704, top: 22, bottom: 258 };

// An axis has ticks, a label for each, and the fraction of its length at which a value lies.
function logAxis(least, most) {
  const [low, high] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i));
  return { ticks, label: digits, at: (v) => (Math.log10(v) - low) / (high - low) };
}

function linearAxis(most, step, label) {
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
  return { ticks, label, at: (v) => v / most };
}

function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  return power * [1, 2, 5, 10].find((m) => most / (power * m) <= 8);
}

// chart draws two axes, and the marks that draw returns given the scales.
function chart(across, acrossTitle, up, upTitle, draw) {
  const x = (v) => frame.left + across.at(v) * (frame.right - frame.left);
  const y = (v) => frame.bottom - up.at(v) * (frame.bottom - frame.top);
  return svg("svg", { class: "chart", viewBox: `0 0 ${frame.width} ${frame.height}`, role: "img", "aria-label": `${upTitle} against ${acrossTitle}` },
    across.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${x(v)} ${frame.top}V${frame.bottom}` }),
      svg("text", { x: x(v), y: frame.bottom + 16, "text-anchor": "middle" }, across.label(v))]),
    up.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${frame.left} ${y(v)}H${frame.right}` }),
      svg("text", { x: frame.left - 6, y: y(v) + 4, "text-anchor": "end" }, up.label(v))]),
    svg("text", { x: (frame.left + frame.right) / 2, y: frame.height - 6, "text-anchor": "middle" }, acrossTitle),
    svg("text", { x: 0, y: 10 }, upTitle),
    draw(x, y));
}

// mark returns a shape that stands for a moment of the call, and selects its kernel.
function mark(tag, m, colour, shape, text) {
  const k = kernels[m.Kernel];
  return svg(tag, { class: "mark " + colour, "data-kernel": k.id, click: () => selectKernel(k), ...shape }, svg("title", {}, `${k.Label}\n${text}`));
}

const card = (id, title, ...body) => html("div", { id, class: "card" }, html("h2", {}, title), body);
const table = (heads, rows) => html("table", {}, html("tr", {}, heads.map((head) => html("th", {}, head))), rows.map((row) => html("tr", {}, row)));
const cells = (...texts) => texts.map((text) => html("td", {}, text));

function gauge(fraction, colour) {
  const bar = html("div", { class: colour });
  bar.style.width = 100 * fraction + "%";
  return html("td", { class: "gauge" }, bar);
}

const intensity = (m) => m.Operations / m.Bytes;
const gflops = (m) => m.Operations / m.Seconds / 1e9;
const totalTime = sum(moments.map((m) => m.Seconds ?? 0));

function roofline() {
  const { GFLOPS: peak, GBPerSecond: bandwidth } = page.Machine.Peak;
  const shown = moments.filter((m) => m.Operations > 0 && m.Bytes > 0 && m.Seconds > 0).sort((a, b) => b.Seconds - a.Seconds);
  const ridge = peak / bandwidth;
  const across = logAxis(smallest([ridge / 4, ...shown.map(intensity)]) / 1.2, largest([ridge * 4, ...shown.map(intensity)]) * 1.2);
  const [left, right] = [across.ticks[0], across.ticks.at(-1)];
  const up = logAxis(smallest([left * bandwidth, ...shown.map(gflops)]), largest([peak, ...shown.map(gflops)]) * 1.3);
  const omitted = moments.length - shown.length;
  return [
    chart(across, "FLOP for each byte, counted from the plan", up, "GFLOP/s", (x, y) => [
      svg("path", { class: "limit", d: `M${x(left)} ${y(left * bandwidth)}L${x(ridge)} ${y(peak)}H${x(right)}` }),
      svg("text", { x: x(ridge) - 14, y: y(peak) - 2, "text-anchor": "end" }, `${digits(bandwidth)} GB/s from memory`),
      svg("text", { x: x(ridge) + 6, y: y(peak) - 7 }, `${digits(peak)} GFLOP/s in f32`),
      shown.map((m) => mark("circle", m, "c0", { cx: x(intensity(m)), cy: y(gflops(m)), r: 3 + 7 * Math.sqrt(m.Seconds / totalTime) },
        `${seconds(m.Seconds)}, ${digits(gflops(m))} GFLOP/s, ${digits(intensity(m))} FLOP/byte`)),
    ]),
    faint(`Each dot is a kernel, and larger for more time. Times and both roofs were measured on ${machine()}. `,
      "Operands that stay in cache can lift a kernel above the slope, and f64 reaches half of the flat roof. ",
      omitted > 0 && `Not shown: ${count(omitted, "kernel")} without floating-point arithmetic.`),
  ];
}

function workspace() {
  const plan = page.Plan;
  if (plan.Workspace === 0) return faint("The plan needs no workspace: it touches only arguments, results and constants.");
  const length = (m) => (totalTime > 0 ? (m.Seconds ?? 0) : 1);
  const end = sum(moments.map(length));
  const across = totalTime > 0 ? linearAxis(end, roundStep(end), seconds) : linearAxis(end, Math.max(roundStep(end), 1), String);
  const up = linearAxis(plan.Workspace * 1.12, 2 ** Math.max(Math.ceil(Math.log2(plan.Workspace / 6)), 0), bytes);
  let start = 0;
  const bars = (x, y) => moments.map((m) => {
    const place = { x: x(start), width: x(start + length(m)) - x(start) };
    const text = `${bytes(m.Shared)} between kernels, ${bytes(m.Private)} in threads' tiles`;
    start += length(m);
    return [
      m.Shared > 0 && mark("rect", m, "c0", { ...place, y: y(m.Shared), height: y(0) - y(m.Shared) }, text),
      m.Private > 0 && mark("rect", m, "c2", { ...place, y: y(m.Shared + m.Private), height: y(0) - y(m.Private) }, text),
    ];
  });
  return [
    html("div", { class: "chips" }, html("span", { class: "chip c0" }, "tensors between kernels"), html("span", { class: "chip c2" }, "the threads' own tiles")),
    chart(across, totalTime > 0 ? "time in one call, measured" : "kernels in order; their times were not measured", up, "in use", (x, y) => [
      bars(x, y),
      svg("path", { class: "limit dashed", d: `M${frame.left} ${y(plan.Workspace)}H${frame.right}` }),
      svg("text", { x: frame.right, y: y(plan.Workspace) - 6, "text-anchor": "end" }, `${bytes(plan.Workspace)} reserved`),
    ]),
    faint("Sizes are computed from the plan. ", plan.Unfused > plan.Workspace && `With nothing fused, a call would reserve ${bytes(plan.Unfused)}. `,
      totalTime > 0 && `Times were measured on ${machine()}.`),
  ];
}

function budgets() {
  const slowest = largest(page.Budgets.map((b) => b.Seconds ?? 0));
  const colours = { "": "c0", drift: "c3", memory: "c1" };
  const rows = page.Budgets.map((b) => [
    cells(`${b.Varies} ${b.Label}`),
    b.Failure ? html("td", { colspan: 5, class: "faint" }, b.Failure)
      : [gauge(b.Seconds / slowest, colours[b.Varies]), cells(seconds(b.Seconds), b.Repeats ? "same code" : b.Calls.toLocaleString("en"), bytes(b.Workspace), bound(b.Drift))],
  ]);
  return [
    table(["Budget", "Time of a call: shorter is faster", "Median", "Calls", "Workspace", "Drift bound"], rows),
    faint(`Measured on ${machine()}`, page.Machine.Random && `, with ${page.Machine.Random}`, ". The drift rows have no limit on memory, and the memory rows keep the drift as given. ",
      "A row whose code is that of an earlier one repeats its time. Workspace and drift are computed from each plan."),
  ];
}

function kernelTimes() {
  const slowest = moments.toSorted((a, b) => (b.Seconds ?? 0) - (a.Seconds ?? 0)).filter((m) => m.Seconds).slice(0, mostListed);
  return [
    table(["Kernel", "Share of the time", "Median", "GFLOP/s", "GB/s"], slowest.map((m) => [
      cells(link(kernels[m.Kernel].Label, () => selectKernel(kernels[m.Kernel]))), gauge(m.Seconds / totalTime, "c0"),
      cells(seconds(m.Seconds), digits(gflops(m)), digits(m.Bytes / m.Seconds / 1e9))])),
    faint(`Measured on ${machine()}. `, moments.length > slowest.length && `These are the slowest ${slowest.length} of ${moments.length}.`),
  ];
}

function speedView() {
  const unmeasured = () => faint(page.Notes.length > 0 ? "Not measured." : "Not measured: the report was made with --time 0.");
  return [
    page.Notes.length > 0 && html("div", { class: "card" }, notes()),
    card("roofline", "Roofline", totalTime > 0 ? roofline() : unmeasured()),
    card("workspace", "Workspace over time", page.Plan ? workspace() : faint("There is no plan.")),
    card("budgets", "Speed under each budget", page.Budgets.length > 0 ? budgets() : unmeasured()),
    totalTime > 0 && card("kernels", "Kernels", kernelTimes()),
  ];
}

function planView() {
  if (!page.Plan) return [card("steps", "Plan", notes())];
  return [card("steps", "Plan of @" + page.Plan.Function, faint("Saved to a file, this is what --plan reads."), html("pre", {}, page.Plan.Text))];
}
