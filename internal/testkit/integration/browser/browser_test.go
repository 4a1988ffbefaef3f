package browser

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lawloom/lawloom/internal/testkit/reported"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/internal/tools/report"
)

var screenshot = flag.String("screenshot", "", "write the README's picture to this file")

// A tab is a page in headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

// TestInBrowser starts Chromium once, for all the tests that need it.
func TestInBrowser(t *testing.T) {
	t.Parallel()
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(upstream.Installed(t, "chromium")), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	defer cancel()
	browser, cancel := chromedp.NewContext(ctx)
	defer cancel()
	check(t, chromedp.Do(browser))
	for name, test := range map[string]func(tab){
		"clicks": testClicks, "keys": testKeys, "refusal": testRefusal, "own classes": testOwnClasses, "nest": testNest, "charts": testCharts,
		"no plan": testNoPlan, "hostile names": testHostileNames, "a thousand ops": testThousandOps, "contrast": testContrast, "screenshot": takeScreenshot,
		"times": testTimes, "possible and taken": testPossibleAndTaken, "derived forms": testDerivedForms, "search": testSearch, "addresses": testAddresses,
		"kernel to ops": testKernelToOps, "narrow windows": testNarrowWindows, "keyboard": testKeyboard, "whole model": testWholeModel,
		"kernel titles": testKernelTitles, "what blocked": testWhatBlocked,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := chromedp.NewContext(browser)
			defer cancel()
			ctx, cancel = context.WithTimeout(ctx, 2*time.Minute)
			defer cancel()
			test(tab{t, ctx})
		})
	}
}

// open loads a page from a file. The test fails if it throws, breaks its security policy or fetches anything.
func (t tab) open(p *report.Page, address string) {
	html, err := p.HTML()
	check(t.T, err)
	path := filepath.Join(t.TempDir(), "report.html")
	check(t.T, os.WriteFile(path, html, 0o666))
	var faults sync.Map
	check(t.T, chromedp.Listen(t.ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults.Store(e.ExceptionDetails.Exception.Description, true)
		case *log.EventEntryAdded:
			faults.Store(e.Entry.Text, true)
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; !strings.HasSuffix(url, "/report.html") && !strings.HasPrefix(url, "data:") {
				faults.Store("fetched "+url, true)
			}
		}
	}))
	t.Cleanup(func() {
		for fault := range faults.Range {
			t.Error(fault)
		}
	})
	t.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate("file://"+filepath.ToSlash(path)+address))
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	check(t.T, chromedp.Do(t.ctx, steps...))
}

func eval[T any](t tab, format string, args ...any) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	check(t.T, err)
	return value
}

type rectangle struct{ X, Y, Width, Height float64 }

func (t tab) box(selector string) rectangle {
	t.Helper()
	return eval[rectangle](t, `document.querySelector(%q).getBoundingClientRect().toJSON()`, selector)
}

// click presses the mouse where an element starts, so it fails to reach one that is covered, or out of the graph's window.
func (t tab) click(selector string) {
	t.Helper()
	r := eval[rectangle](t, `(() => {
		const e = document.querySelector(%q);
		if (!e.closest("#drawing")) e.scrollIntoView({block: "nearest", inline: "nearest"});
		return e.getClientRects()[0].toJSON();
	})()`, selector)
	t.do(chromedp.MouseClickXY(r.X+r.Width/2, r.Y+r.Height/2))
}

func (t tab) press(keys string) { t.do(chromedp.KeyEvent(keys)) }

func shiftIf(held bool) chromedp.Modifier {
	if held {
		return chromedp.ModifierShift
	}
	return 0
}

// search sends its shortcut as a key alone: KeyEvent would type the slash too, though the page forbids that.
func (t tab) search(keys string) {
	eval[bool](t, "document.activeElement.blur(), true")
	_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeRawKeyDown, Key: "/"})
	check(t.T, err)
	t.press(keys)
}

func (t tab) count(selector string) int {
	return eval[int](t, `document.querySelectorAll(%q).length`, selector)
}

func (t tab) text(selector string) string {
	t.Helper()
	return eval[string](t, `document.querySelector(%q).textContent`, selector)
}

func (t tab) shows(selector string, wanted ...string) {
	t.Helper()
	text := t.text(selector)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q: %.600s", selector, want, text)
		}
	}
}

func section(name string) string { return "#panel section[aria-label=" + name + "]" }

func testClicks(t tab) {
	request := reported.Sample("attention", 1, 16, 1<<16, 16)
	request.Memory = "128KiB" // less than a row of scores, so that any plan is one pass
	p := pageOf(t.T, request, 0)
	t.open(p, "")
	t.shows("#summary-view", "not measured", "Where the arithmetic goes")
	t.click("[data-view=graph]")
	product, line := titled(p, "batch_matmul")
	t.click(product)
	t.shows("#panel h2", "linalg.batch_matmul", fmt.Sprint(line))
	t.shows(section("Source"), strings.TrimSpace(strings.Split(string(request.Text), "\n")[line-1]))
	t.shows(section("Derivation"), "add is associative")
	t.shows(section("Laws"), "taken", "One pass", "with a drift of at most")
	t.click(section("Kernels") + " details:last-child summary")
	t.do(chromedp.WaitReady("pre.loops:not(:empty)"))
	t.shows(section("Kernels"), "online ", "vectorize", "each block", "parallel for", "fma")
	if got := eval[string](t, "location.hash"); got != fmt.Sprint("#L", line) {
		t.Errorf("the address is %s", got)
	}

	t.click(".tag")
	t.shows("#panel h2", "One pass")
	t.shows(section("Derivation"), "law exp_of_sum", "s2 = sum of exp(x - p)")
	t.click("#panel .close")
	t.shows("#panel h2", "Reading the graph")
	t.click("#zoom-fit")

	before := t.box(product)
	t.do(chromedp.DragAndDropXY(before.X+20, before.Y+10, before.X+60, before.Y-90))
	moved := t.box(product)
	if int(moved.X-before.X+0.5) != 40 || int(before.Y-moved.Y+0.5) != 100 || t.count(".selected") > 0 {
		t.Errorf("a drag moves %v to %v, and selects %d", before, moved, t.count(".selected"))
	}
	t.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, moved.X, moved.Y, func(p *input.DispatchMouseEventParams) { p.DeltaX, p.DeltaY = 1, -200 }))
	_, err := chromedp.Run(t.ctx, chromedp.Poll[bool](fmt.Sprintf(`document.querySelector(%q).getBoundingClientRect().width > %f`, product, 1.2*moved.Width)))
	check(t.T, err)
	t.click("#zoom-fit")
	if got := t.box(product); got != before {
		t.Errorf("fitting puts %v at %v", before, got)
	}
}

func testKeys(t tab) {
	p := pageOf(t.T, reported.Attention(), 0)
	_, line := titled(p, "exp")
	t.open(p, fmt.Sprint("#L", line+1))
	t.shows(".selected", "exp")
	t.search("batch_matmul")
	t.shows("#found", "2 found")
	t.press(kb.Enter + kb.Enter)
	t.shows("#found", "2 of 2")
	t.press(kb.Escape + kb.ArrowUp)
	t.shows(".selected", "div")
	t.press(kb.ArrowDown)
	t.shows(".selected", "batch_matmul")
	t.press(kb.ArrowLeft)
	t.shows(".selected", "fill")
	t.press(kb.Escape)
	if n := t.count(".selected, .match"); n > 0 {
		t.Errorf("%d stay marked", n)
	}
}

func testRefusal(t tab) {
	p := pageOf(t.T, reported.Sample("mean_deviation", 8, 64), 0)
	t.open(p, "")
	t.shows("#blocked", "No single pass", "abs(x - r1", "x = %arg0", "the result of the fold at line")
	t.click("[data-view=graph]")
	fold, _ := titled(p, "fold add")
	t.click(fold)
	t.shows(section("Laws"), "No single pass", "abs(")
	t.click(".tag.refused")
	t.shows("#panel h2", "No single pass")
	t.shows(section("Refused"), "✗ mergeable")
}

func testOwnClasses(t tab) {
	request := reported.Attention()
	request.LawText = "class peak = folds(max)\npattern scores = online_reducible then contraction\n"
	p := pageOf(t.T, request, 0)
	t.open(p, "#graph")
	t.shows("#legend", "peak1", "scores", "online_reducible4")
	t.shows("#scene", "scores")
	peak, _ := titled(p, "fold max")
	sum, _ := titled(p, "fold add")
	const colour = `getComputedStyle(document.querySelector(%q), %q).%s`
	own, chip := eval[string](t, colour, peak+" rect", "", "stroke"), eval[string](t, colour, "#legend .chip", "::before", "backgroundColor")
	if own != chip || own == eval[string](t, colour, sum+" rect", "", "stroke") {
		t.Errorf("the op is %s, and its class %s", own, chip)
	}
	t.click("#legend .chip")
	if t.count(".match") != 1 || t.count(peak+".match") != 1 {
		t.Errorf("the class picks out %d", t.count(".match"))
	}
	t.click(sum)
	t.click(section("Laws") + " a")
	t.shows(section("Derivation"), "being online_reducible then contraction")
}

func testNest(t tab) {
	p := pageOf(t.T, reported.Program(reported.Stencil), 0)
	t.open(p, "#graph")
	statement, _ := titled(p, "add")
	t.click(statement)
	t.shows(section("Source"), "arith.addf", "affine.store %2")
	t.shows(section("Derivation"), "waits", "from line 11")
	t.shows(section("Kernels"), "fuse")
	if t.count(".region.nest") != 1 {
		t.Error("the nest has no outline")
	}
}

const productAndCopy = `func.func @main(%a: tensor<64x64xf32>) -> (tensor<64x64xf32>, tensor<64x64xf32>) {
  %0 = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>) outs(%a : tensor<64x64xf32>) -> tensor<64x64xf32>
  %1 = linalg.transpose ins(%a : tensor<64x64xf32>) outs(%a : tensor<64x64xf32>) permutation = [1, 0]
  return %0, %1 : tensor<64x64xf32>, tensor<64x64xf32>
}`

// testCharts gives its plans, since what there is to draw depends on them.
func testCharts(t tab) {
	p := pageOf(t.T, reported.SpreadAttention(t.T), time.Millisecond)
	t.open(p, "")
	t.click("[data-view=speed]")
	t.shows("#speed-view", p.Machine.CPU)
	t.shows("#budgets", "lawloom bench test.mlir --threads 2", "--plan ", "--drift exact", "No flags", "--memory ")
	if text := eval[string](t, `document.getElementById("speed-view").innerHTML`); strings.Contains(text, "NaN") || strings.Contains(text, "undefined") {
		t.Error(text)
	}
	if dots, bars := t.count("#roofline circle"), t.count("#workspace rect"); dots != len(p.Plan.Kernels) || bars == 0 {
		t.Errorf("%d dots and %d bars for %d kernels", dots, bars, len(p.Plan.Kernels))
	}
	t.click("#roofline circle")
	t.shows("#panel", "Kernel", "the median of")
	t.click("[data-view=plan]")
	t.shows("#steps pre", p.Plan.Text)

	copying := reported.Program(productAndCopy)
	copying = reported.Planned(t.T, copying, "")
	t.open(pageOf(t.T, copying, time.Millisecond), "#speed")
	t.shows("#roofline", "Not shown: 1 kernel without arithmetic")
	t.shows("#workspace", "needs no workspace")
	if dots := t.count("#roofline circle"); dots != 1 {
		t.Errorf("%d dots for one product", dots)
	}

	t.open(pageOf(t.T, reported.SpreadAttention(t.T), 0), "#speed")
	t.shows("#roofline", "Not measured")
	t.shows("#workspace", "times were not measured")
}

func testNoPlan(t tab) {
	const notCompiled = "The program was not compiled, so there is no plan and no timing"
	p := pageOf(t.T, reported.Program(reported.Unsupported), 0)
	t.open(p, "")
	t.shows("#summary-view", notCompiled)
	t.shows("#blocked", "Not analyzed", "vendor.sort")
	t.click("[data-view=graph]")
	op, _ := titled(p, "exp")
	t.click(op)
	t.shows(section("Derivation"), "tile_local")
	t.shows(section("Kernels"), notCompiled)
	op, _ = titled(p, "vendor.sort")
	t.click(op)
	t.shows(section("Laws"), "Not analyzed")
}

func testHostileNames(t tab) {
	const name = `</script><script>window.ran=1</script><img src=x onerror='window.ran=1'><!-- &amp; {{.File}} ${1}`
	text := strings.NewReplacer("@main", `@"`+name+`"`, "vendor.sort", "v."+name, "linalg.exp ins", `linalg.exp {note = "`+name+"\xff\u2028"+`"} ins`).Replace(reported.Unsupported)
	request := reported.Program(text + "\n" + strings.ReplaceAll(reported.Stencil, "@main", `@"<b>"`))
	request.Name = `<svg onload="window.ran=1">.mlir`
	p := pageOf(t.T, request, 0)
	t.open(p, "#graph")
	t.shows("h1", request.Name)
	t.shows("title", request.Name)
	t.shows("#scene", "@</script><script>", "@<b>")
	op, _ := titled(p, "exp")
	t.click(op)
	t.shows(section("Source"), name)
	op, _ = titled(p, "v."+name)
	t.click(op)
	t.shows("#panel h2", name)
	t.search("</script>")
	t.shows("#found", "3 found")
	if t.count("script") != 2 || t.count("img, [onload], [onerror]") > 0 || eval[bool](t, `"ran" in window`) {
		t.Error("a name became markup")
	}

	request = reported.Program(strings.ReplaceAll(reported.CalledTwice, "@main", `@"`+name+`"`))
	t.open(pageOf(t.T, request, 0), "#plan")
	t.shows("#steps h2", name)
}

func testThousandOps(t tab) {
	const tensor, ops = "tensor<16xf32>", 1000
	random := rand.New(rand.NewPCG(1, 1)) // so that no layers fold
	text := fmt.Sprintf("func.func @main(%%v0: %[1]s, %%w: %[1]s) -> %[1]s {\n", tensor)
	for i := 1; i <= ops; i++ {
		other := fmt.Sprintf("%%v%d", max(i-4, 0))
		if i%50 == 0 {
			other = "%w"
		}
		text += fmt.Sprintf("  %%v%d = linalg.%s ins(%%v%d, %s : %[5]s, %[5]s) outs(%%w : %[5]s) -> %[5]s\n", i, []string{"add", "mul", "sub", "max", "min", "div"}[random.IntN(6)], i-1, other, tensor)
	}
	request := reported.Program(text + fmt.Sprintf("  return %%v%d : %s\n}", ops, tensor))
	request = reported.Planned(t.T, request, "") // a kernel for each op
	t.open(pageOf(t.T, request, 0), "#graph")
	window, scene := t.box("#drawing"), t.box("#scene")
	if t.count(".node.op") != ops || scene.Width > window.Width || scene.Height > window.Height || t.box(".node.op").Width < 10 {
		t.Errorf("%d ops are drawn in %v, within %v", t.count(".node.op"), scene, window)
	}
	t.search("%v777" + kb.Enter)
	t.shows("#found", "1 of 1")
	t.shows(section("Source"), "%v777 = linalg.")
	if r := t.box(".node.selected"); r.Width < 150 {
		t.Errorf("the match is too small to read: %v", r)
	}
	t.press(kb.Escape + kb.Escape + "0")
	t.click("#n500")
	if t.count("#n500.selected") != 1 || t.box("#n500").Width < 150 {
		t.Error("a click from afar does not bring the op near")
	}
	t.shows(section("Kernels"), "fuse")
}

// testContrast holds each colour of text to the ratio that WCAG asks for, in both themes.
func testContrast(t tab) {
	p := pageOf(t.T, reported.Sample("mean_deviation", 8, 64), 0)
	_, line := titled(p, "fold add")
	t.open(p, fmt.Sprint("#L", line))
	const ratio = `(() => {
		const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
		const light = (selector, property) => {
			canvas.fillStyle = getComputedStyle(document.querySelector(selector))[property];
			canvas.fillRect(0, 0, 1, 1);
			const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		return light(%q, %q) / light(%q, %q);
	})()`
	brighter := map[bool]int{}
	for range 2 {
		t.click("#theme")
		ratios := map[string]float64{"a box": eval[float64](t, ratio, ".op .result", "fill", ".op rect", "fill")}
		for _, text := range []string{"#panel", "#panel .faint", "#panel .steps a", ".yes", ".no"} {
			ratios[text] = eval[float64](t, ratio, text, "color", "#panel", "backgroundColor")
		}
		for text, r := range ratios {
			if max(r, 1/r) < 4.5 {
				t.Errorf("the contrast of %s is %.2f", text, max(r, 1/r))
			}
		}
		brighter[ratios["#panel"] > 1]++
	}
	if len(brighter) != 2 {
		t.Error("the theme does not change")
	}
}

func takeScreenshot(t tab) {
	if *screenshot == "" {
		t.Skip("needs -screenshot")
	}
	request := reported.Sample("attention", 12, 1024, 1024, 64)
	request.Name = "attention.mlir"
	t.open(pageOf(t.T, request, 200*time.Millisecond), "#region0")
	t.press("0")
	picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	check(t.T, err)
	check(t.T, os.WriteFile(*screenshot, picture, 0o666))
}
