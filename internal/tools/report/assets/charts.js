// The speed under each budget, the roofline, the workspace over a call, and the plan.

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

function roundStep(most, ticks) {
  const power = 10 ** Math.floor(Math.log10(most / ticks));
  return power * [1, 2, 5, 10].find((m) => most / (power * m) <= ticks);
}

// chart draws two axes, and the marks that draw returns given the scales. A unit is a pixel, so text keeps its size.
function chart(width, across, acrossTitle, up, upTitle, draw) {
  const frame = { height: 280, left: 60, right: width - 24, top: 30, bottom: 238 };
  const x = (v) => frame.left + across.at(v) * (frame.right - frame.left);
  const y = (v) => frame.bottom - up.at(v) * (frame.bottom - frame.top);
  return svg("svg", { class: "chart", width, height: frame.height, role: "img", "aria-label": `${upTitle} against ${acrossTitle}` },
    across.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${x(v)} ${frame.top}V${frame.bottom}` }),
      svg("text", { x: x(v), y: frame.bottom + 16, "text-anchor": "middle" }, across.label(v))]),
    up.ticks.map((v) => [
      svg("path", { class: "grid", d: `M${frame.left} ${y(v)}H${frame.right}` }),
      svg("text", { x: frame.left - 6, y: y(v) + 4, "text-anchor": "end" }, up.label(v))]),
    svg("text", { x: (frame.left + frame.right) / 2, y: frame.height - 6, "text-anchor": "middle" }, acrossTitle),
    svg("text", { x: 0, y: 12 }, upTitle),
    draw(x, y, frame));
}

// fitted returns an element that is drawn again whenever its width changes.
function fitted(draw) {
  const holder = html("div", { class: "fitted" });
  let width = 0;
  holder.redraw = () => {
    if (holder.clientWidth > 0 && holder.clientWidth !== width) refill(holder, draw((width = holder.clientWidth)));
  };
  return holder;
}
const redrawCharts = () => document.querySelectorAll(".fitted").forEach((holder) => holder.redraw());
addEventListener("resize", redrawCharts);

// mark returns a shape that stands for a kernel, and leads to it.
const mark = (tag, k, colour, shape, text) => svg(tag, { class: "mark " + colour, click: () => go(k.address), ...shape }, svg("title", {}, `${k.Label}\n${text}`));

const intensity = (k) => k.Operations / k.Bytes;
const gflops = (k) => k.Operations / k.Seconds / 1e9;

function roofline() {
  const { GFLOPS: peak, GBPerSecond: bandwidth } = page.Machine.Peak;
  const shown = running.filter((k) => k.Operations > 0 && k.Bytes > 0 && k.Seconds > 0 && !k.Varies).sort((a, b) => b.Seconds - a.Seconds);
  const ridge = peak / bandwidth;
  const across = logAxis(smallest([ridge / 4, ...shown.map(intensity)]) / 1.2, largest([ridge * 4, ...shown.map(intensity)]) * 1.2);
  const [left, right] = [across.ticks[0], across.ticks.at(-1)];
  const up = logAxis(smallest([left * bandwidth, ...shown.map(gflops)]), largest([peak, ...shown.map(gflops)]) * 1.3);
  const omitted = running.length - shown.length;
  return [
    fitted((width) => chart(width, across, "FLOP for each byte", up, "GFLOP/s", (x, y) => [
      svg("path", { class: "limit", d: `M${x(left)} ${y(left * bandwidth)}L${x(ridge)} ${y(peak)}H${x(right)}` }),
      shown.map((k) => mark("circle", k, "c0", { cx: x(intensity(k)), cy: y(gflops(k)), r: 3 + 7 * Math.sqrt(k.Seconds / totalTime) },
        `${seconds(k.Seconds)}, ${digits(gflops(k))} GFLOP/s, ${digits(intensity(k))} FLOP/byte`)),
    ])),
    faint(`The roofs are ${digits(peak)} GFLOP/s in f32 and ${digits(bandwidth)} GB/s from memory. Each dot is a kernel, and larger for more time. `,
      "Operands that stay in cache can lift one above the slope, and f64 reaches half of the flat roof. ",
      omitted > 0 && `Not shown: ${count(omitted, "kernel")} without arithmetic that can be counted.`),
  ];
}

function workspace() {
  if (plan.Workspace === 0) return faint("The plan needs no workspace: it touches only arguments, results and constants.");
  const length = (k) => (timed ? k.Seconds : 1);
  const end = sum(running.map(length));
  const up = linearAxis(plan.Workspace * 1.12, 2 ** Math.max(Math.ceil(Math.log2(plan.Workspace / 6)), 0), bytes);
  const bars = (x, y, start = 0) => running.map((k) => {
    const place = { x: x(start), width: x(start + length(k)) - x(start) };
    const text = `${bytes(k.Shared)} between kernels, ${bytes(k.Private)} in threads' tiles`;
    start += length(k);
    return [
      k.Shared > 0 && mark("rect", k, "c0", { ...place, y: y(k.Shared), height: y(0) - y(k.Shared) }, text),
      k.Private > 0 && mark("rect", k, "c2", { ...place, y: y(k.Shared + k.Private), height: y(0) - y(k.Private) }, text),
    ];
  });
  const across = (step) => (timed ? linearAxis(end, step, seconds) : linearAxis(end, Math.max(step, 1), String));
  const tickRoom = 70;
  return [
    html("div", { class: "chips" }, html("span", { class: "chip c0" }, "tensors between kernels"), html("span", { class: "chip c2" }, "the threads' own tiles")),
    fitted((width) => chart(width, across(roundStep(end, width / tickRoom - 1)), timed ? "time in one call" : "kernels in order", up, "in use", (x, y, frame) => [
      bars(x, y),
      svg("path", { class: "limit dashed", d: `M${frame.left} ${y(plan.Workspace)}H${frame.right}` }),
      svg("text", { x: frame.right, y: y(plan.Workspace) - 6, "text-anchor": "end" }, `${bytes(plan.Workspace)} reserved`),
    ])),
    faint("Sizes are computed from the plan. ", !timed && "The kernels' times were not measured. ", plan.Unfused > plan.Workspace && `With nothing fused, a call would reserve ${bytes(plan.Unfused)}.`),
  ];
}

function budgets() {
  const slowest = largest(page.Budgets.map((b) => b.Seconds ?? 0));
  const colours = { "": "c0", drift: "c3", memory: "c1" };
  const row = (b) => [
    html("div", { class: "line" }, html("span", {}, b.Flags ? code(b.Flags) : "No flags", !b.Varies && [" ", badge("", "this page")]), html("b", {}, b.Failure ? "no plan" : seconds(b.Seconds))),
    b.Failure ? faint(b.Failure) : [
      gauge(b.Seconds / slowest, colours[b.Varies]),
      faint(joined([b.Repeats ? "same code as a row above" : "median of " + count(b.Calls, "call"), bytes(b.Workspace) + " of workspace", "drift bound " + bound(b.Drift)], " · ")),
    ],
  ];
  return [
    html("p", {}, "To get a row's plan, add its flags to"), command("lawloom bench " + page.Common),
    list(page.Budgets, Infinity, row, { class: "rows" }),
  ];
}

function kernelTimes() {
  const few = 10;
  const slowest = running.toSorted((a, b) => b.Seconds - a.Seconds);
  const row = (k) => [
    html("div", { class: "line" }, html("span", {}, link(k, k.Label), " " + k.title), html("b", {}, seconds(k.Seconds))),
    gauge(k.Seconds / slowest[0].Seconds, "c0"),
    faint(joined([percent(shareOf([k])), !k.Varies && k.Seconds > 0 && `${digits(gflops(k))} GFLOP/s · ${digits(k.Bytes / k.Seconds / 1e9)} GB/s`, roofText([k])], " · ")),
  ];
  return [
    faint(`Each is the median of ${count(plan.Samples, "sample")}. They add up to ${seconds(totalTime)}, and a call takes ${seconds(plan.Seconds)}.`),
    list(slowest, few, row, { class: "rows" }),
  ];
}

function speedView() {
  const unmeasured = () => faint(page.Notes.length > 0 ? "Not measured." : "Not measured: the report was made with --time 0.");
  return html("div", { class: "column" },
    notes(), page.Machine && faint(`Measured on ${machine()}`, page.Machine.Random && `, with ${page.Machine.Random}`, "."),
    card("budgets", "Speed under each budget", page.Budgets.length > 0 ? budgets() : unmeasured()),
    card("roofline", "Roofline", timed ? roofline() : unmeasured()),
    card("workspace", "Workspace over time", plan ? workspace() : faint("There is no plan.")),
    timed && card("kernels", "Kernels", kernelTimes()));
}

function planView() {
  const steps = plan ? card("steps", "Plan of @" + plan.Function, faint("Saved to a file, this is what --plan reads."), html("pre", { class: "wrapped" }, plan.Text)) : card("steps", "Plan", notes());
  return html("div", { class: "column" }, steps);
}
