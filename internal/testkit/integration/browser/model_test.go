package browser

// What somebody who opens the report on a real model needs of it.

import (
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/testkit/reported"
)

func testTimes(t tab) {
	p := pageOf(t.T, reported.SpreadAttention(t.T), time.Nanosecond)
	if p.Plan.Samples < 20 {
		t.Errorf("a kernel's median is of %d samples", p.Plan.Samples)
	}
	samples := fmt.Sprint(p.Plan.Samples, " samples")
	t.open(p, "")
	t.shows("#time", "Where the time goes", "batch_matmul", "100%", "of peak", samples)
	t.shows("#blocked", "peaks the same kernels would take")
	t.click("#time a")
	t.shows("#panel", samples)
	t.click("[data-view=speed]")
	t.shows("#kernels", samples)
}

func testPossibleAndTaken(t tab) {
	request := reported.Attention()
	options, err := request.Options()
	check(t.T, err)
	module, err := request.Parse()
	check(t.T, err)
	survey, err := module.Survey("")
	check(t.T, err)
	_, place, _ := strings.Cut(classify.Graphs(options.Theory, survey.Graphs...).String(), "One pass over ")
	place, _, _ = strings.Cut(place, "\n")
	axis, lines, _ := strings.Cut(place, ", ")

	t.open(pageOf(t.T, reported.SpreadAttention(t.T), 0), "")
	t.shows("#taken", "One pass", lines)
	t.click("#taken a")
	t.shows("#panel h2", axis, lines)
	t.shows("#outcome .badge.yes", "taken")
	if want := fmt.Sprintf("(%d ops)", t.count(section("Ops")+" li")); !strings.Contains(lines, want) || t.count(".node.selected") != t.count(section("Ops")+" li") {
		t.Errorf("classify has %s, and the page %s", lines, want)
	}

	t.open(pageOf(t.T, reported.Planned(t.T, request, ""), 0), "")
	t.shows("#taken", "not taken", "does without \"online ")
	t.shows("#flags", "lawloom report test.mlir --threads 2 --plan ", "test.plan")
	t.shows(".tag.pass", "not taken")

	request.Drift = "exact"
	t.open(pageOf(t.T, request, 0), "")
	t.shows("#blocked", "One pass", "refused", "drift exact allows no rewrite")
	t.shows("#flags", "--drift exact")
}

func testDerivedForms(t tab) {
	t.open(pageOf(t.T, reported.Program(reported.Derived), 0), "")
	t.shows("#figures", "laws remove 9")
	t.shows("#taken", "The form", "matmul, matvec", "lines 4, 5", "line 6")
	if n := t.count("#taken .badge.yes"); n != 2 {
		t.Errorf("%d forms are taken: %s", n, t.text("#taken"))
	}
	t.click("#taken a")
	t.shows("#outcome", "as written", "as derived")

	masked := reported.Sample("causal_attention", 1, 2048, 2048, 16)
	masked.Memory = "256KiB"
	t.open(pageOf(t.T, masked, 0), "")
	t.shows("#taken", "Skipping masked blocks", "of the blocks are left out")
}

func testKernelTitles(t tab) {
	t.open(pageOf(t.T, reported.Planned(t.T, reported.Program(reported.ScaledProduct), "fuse %peak %scaled %y\n"), 0), "")
	t.shows("#time li", "matmul, fold max")

	softmax := `func.func @main(%x: T) -> T {
  %y = linalg.softmax dimension(1) ins(%x : T) outs(%x : T) -> T
  return %y : T
}`
	p := pageOf(t.T, reported.Planned(t.T, reported.Program(strings.ReplaceAll(softmax, "T", "tensor<8x64xf32>")), ""), 0)
	t.open(p, "")
	t.shows("#time", "softmax "+p.Plan.Kernels[0].Name, "softmax "+p.Plan.Kernels[1].Name)
}

func testWhatBlocked(t tab) {
	long := strings.Repeat("1 + ", 30) + "x"
	request := reported.Sample("mean_deviation", 8, 64)
	request.LawText = "law odd(a: float): tanh(-a) = -tanh(a)"
	p := pageOf(t.T, request, 0)
	for _, r := range p.Regions {
		r.Subterm = long
	}
	t.open(p, "")
	t.shows("#unused", "Your law odd", "Never matched", "<laws>:1")
	t.shows("#blocked", "a term ")
	t.click("#blocked a")
	t.shows("#outcome", long, "where x = ")

	t.open(pageOf(t.T, reported.Program(strings.ReplaceAll(reported.CalledTwice, "<8x", "<?x")), 0), "")
	if text := t.text("#blocked"); strings.Contains(text, "No rewrite was refused") {
		t.Errorf("without a plan the page says %q", text)
	}
}

// finds types a query, and holds what Enter then selects to a heading.
func (t tab) finds(query, found string, heading ...string) {
	t.Helper()
	t.search(query)
	if got := t.text("#found"); got != found+" found" {
		t.Errorf("%s: %s, want %s", query, got, found)
	}
	t.press(kb.Enter)
	t.shows("#panel h2", heading...)
}

func testSearch(t tab) {
	t.open(pageOf(t.T, reported.Program(reported.Product), 0), "")
	t.finds("10", "1", "affine.store", "lines 6-13")
	t.finds("L5", "1", "affine.store", "-5")
	t.finds("15", "1", "affine.for", "lines 3-16")
	t.finds("99999", "0")
	t.finds("2", "0")
	t.finds("%8", "2") // a statement and its nest, but not those with %87
	t.finds("%87", "2")

	p := pageOf(t.T, reported.SpreadAttention(t.T), 0)
	t.open(p, "#graph")
	t.finds("%14#1", "1", "linalg.generic")
	t.shows(".node.selected", "%14#0")
	t.finds(p.Plan.Kernels[0].Label, "1", "Kernel")
	t.finds(p.Plan.Kernels[0].Name, "1")
	t.click("#legend .chip")
	t.finds("exp", "1", "linalg")
	if t.count("#legend [aria-pressed=true]") > 0 {
		t.Error("the legend stays pressed in a search")
	}

	viewed := strings.Replace(reported.CalledTwice, "  %1 = linalg.abs ins(%0", "  %view = tensor.extract_slice %a[7] [8] [-1] : tensor<8xf32> to tensor<8xf32>\n  %1 = linalg.abs ins(%view", 1)
	t.open(pageOf(t.T, reported.Program(viewed), 0), "")
	t.finds("7", "1", "linalg.abs") // a view has no box, and leads to its reader
	t.shows(section("Source"), "tensor.extract_slice %view (line 7)")

	t.open(pageOf(t.T, tinyModel(t.T), 0), "")
	t.finds("/dense/Add", "1", "Add")
	t.finds("odds", "1", "Softmax")
	t.shows(".node.selected", "5x2xf32")
}

func (t tab) isAt(address, visible string) {
	t.Helper()
	_, err := chromedp.Run(t.ctx, chromedp.Poll[bool](fmt.Sprintf(`location.hash === %q && document.querySelector(%q)?.checkVisibility()`, address, visible)))
	if err != nil {
		t.Fatalf("at %s, want %s with %s: %v", eval[string](t, "location.hash"), address, visible, err)
	}
}

func testAddresses(t tab) {
	p := pageOf(t.T, reported.Attention(), 0)
	t.open(p, "#plan")
	t.isAt("#plan", "#steps")
	t.open(p, "#speed")
	t.isAt("#speed", "#roofline")
	t.click("[data-view=summary]")
	t.click("#time a")
	kernel := eval[string](t, "location.hash")
	t.isAt(kernel, ".node.selected")
	t.click(section("Ops") + " a")
	op := eval[string](t, "location.hash")
	if !strings.HasPrefix(kernel, "#kernel") || !strings.HasPrefix(op, "#L") {
		t.Errorf("a kernel is at %s, and an op at %s", kernel, op)
	}
	t.click("[data-view=plan]")
	for _, earlier := range [][2]string{{op, section("Source")}, {kernel, section("Steps")}, {"#summary", "#time"}, {"#speed", "#roofline"}} {
		eval[bool](t, "history.back(), true")
		t.isAt(earlier[0], earlier[1])
	}
	t.open(p, "#constructor")
	t.isAt("#constructor", "#time")
}

// readable fails unless each of the elements lies within another, with its text at 9 pixels or more and not dimmed.
func (t tab) readable(selector, within string) {
	t.Helper()
	faults := eval[[]string](t, `(() => {
		const all = [...document.querySelectorAll(%q)], frame = document.querySelector(%q).getBoundingClientRect();
		return all.length === 0 ? ["there are none"] : all.flatMap((e) => {
			const r = e.getBoundingClientRect(), style = getComputedStyle(e), size = parseFloat(style.fontSize) * (e.getScreenCTM?.().a ?? 1);
			const inside = r.width > 0 && r.left >= Math.max(frame.left, 0) - 1 && r.right <= Math.min(frame.right, innerWidth) + 1 && r.top >= frame.top - 1 && r.bottom <= frame.bottom + 1;
			const whole = e instanceof SVGElement || e.scrollWidth <= e.clientWidth + 1;
			return inside && whole && size >= 9 && style.fillOpacity === "1" ? [] : [e.textContent + ": " + JSON.stringify({inside, whole, size, opacity: style.fillOpacity})];
		});
	})()`, selector, within)
	if len(faults) > 0 {
		t.Errorf("%s in %s, %d pixels wide: %q", selector, within, eval[int](t, "innerWidth"), faults)
	}
}

func testKernelToOps(t tab) {
	t.open(pageOf(t.T, reported.Planned(t.T, reported.Program(reported.Model(12)), "fuse %m7 %t7\n"), 0), "#graph")
	for _, width := range []int64{1280, 400} {
		t.do(chromedp.EmulateViewport(width, 800))
		t.search("%mask" + kb.Enter)
		t.do(chromedp.DragAndDropXY(200, 150, 200, 790))
		t.click("[data-view=speed]")
		t.click("#workspace .mark:nth-last-of-type(10)")
		t.shows("#panel h2", "Kernel")
		t.readable(".node.selected .result", "#drawing")
		t.search("%mask")
		t.click(section("Ops") + " a")
		t.readable(".node.selected .result", "#drawing")
	}
}

func testNarrowWindows(t tab) {
	p := pageOf(t.T, reported.SpreadAttention(t.T), time.Nanosecond)
	t.open(p, "")
	for _, size := range [][2]int64{{400, 800}, {820, 800}, {1024, 768}, {640, 400}} { // the last is 1280 by 800 at 200%
		t.do(chromedp.EmulateViewport(size[0], size[1]))
		t.click("[data-view=speed]")
		t.readable("#budgets .line > *, #budgets pre", "#budgets")
		t.readable("#roofline text", "#roofline svg")
		t.readable("#workspace text", "#workspace svg")
		t.click("[data-view=summary]")
		t.readable("header a, header input, header button", "header")
		eval[bool](t, `document.querySelector("#taken a").click(), true`)
		eval[bool](t, `document.querySelector(".formulas").scrollIntoView(), true`)
		t.readable(".formulas div", ".formulas")
		if t.box(".formulas").Y < t.box("#panel h2").Y+t.box("#panel h2").Height || t.box("#panel").Height < 300 {
			t.Errorf("at %v the heading hides the formulas, or the panel is only %v", size, t.box("#panel"))
		}
		if eval[bool](t, `[document.documentElement, ...document.querySelectorAll("main > *, #panel")].some((e) => e.scrollWidth > e.clientWidth)`) {
			t.Errorf("at %v the page scrolls sideways", size)
		}
	}
}

func (t tab) focused() string {
	return eval[string](t, `document.activeElement.textContent.slice(0, 60)`)
}

func testKeyboard(t tab) {
	p := pageOf(t.T, reported.SpreadAttention(t.T), 0)
	t.open(p, "")
	eval[bool](t, `document.querySelector("#time a").focus(), true`)
	t.press(kb.Enter)
	if !strings.HasPrefix(t.focused(), "Kernel") {
		t.Errorf("after Enter the focus is on %q", t.focused())
	}
	t.press(kb.Tab + kb.Tab + kb.Enter)
	t.shows("#panel .steps", "Op 2 of")
	t.press(kb.Tab + kb.Tab + kb.Enter + kb.Enter)
	t.shows("#panel .steps", "Op 4 of")

	t.do(chromedp.EmulateViewport(640, 400))
	const covered = `(() => { const e = document.activeElement, r = e.getClientRects()[0]; return !e.contains(document.elementFromPoint(r.x + r.width / 2, Math.max(r.y, 60) + 3)) })()`
	for i := range 24 { // down the panel, and up again
		t.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(shiftIf(i >= 12))))
		if eval[bool](t, covered) {
			t.Errorf("the focus is on %q, out of sight", t.focused())
		}
	}

	const paper = `getComputedStyle(document.body).backgroundColor`
	before := eval[string](t, paper)
	t.click("#theme")
	chosen := eval[string](t, paper)
	t.do(chromedp.Reload())
	if after := eval[string](t, paper); chosen == before || after != chosen {
		t.Errorf("the page was %s, then %s, and is %s", before, chosen, after)
	}
}

func testWholeModel(t tab) {
	request := reported.Program(reported.Model(12))
	t.open(pageOf(t.T, reported.Planned(t.T, request, ""), 0), "")
	t.shows("#time li", "matmul", "×\u00a012")
	t.click("[data-view=graph]")
	t.shows(".tag.stack", "× 12 layers")
	t.readable(".node.op .title", "#drawing")
	if n := t.count(".node.op"); n != 5+1 {
		t.Errorf("%d ops are drawn, for a layer of five and a mask", n)
	}
	t.finds("%t9", "1", "linalg.tanh")
	t.shows(".node.selected", "%t9")
	t.shows(".tag.stack", "layer 9 of 12")
	t.click("[data-role=layer1]")
	t.shows(section("Source"), "%t10 = ")
	product, _ := titled(pageOf(t.T, request, 0), "matmul")
	t.click(product)
	t.shows(section("Source"), "%p10 = ")

	t.open(pageOf(t.T, reported.Sample("mean_deviation", 8, 64), time.Nanosecond), "")
	for _, width := range []int64{1280, 820, 400} {
		t.do(chromedp.EmulateViewport(width, 800))
		eval[bool](t, `document.querySelectorAll(".note").forEach((note) => note.remove()), true`) // as on a busy machine
		t.readable("#time li:first-child .line, #blocked li:first-child .line", "main")
	}
}
