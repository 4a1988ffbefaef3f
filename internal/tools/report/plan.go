package report

import (
	"bytes"
	"compress/gzip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
)

// A plan is how the function is compiled under the flags as they were given.
type plan struct {
	Function string
	Text     string // as --print plan writes it
	ISA      ir.ISA
	Threads  int
	Kernels  []*kernel
	Moments  []*moment

	Workspace int
	Unfused   int     `json:",omitempty"` // the workspace of the empty plan
	Seconds   float64 `json:",omitempty"` // measured, of a whole call
}

// A kernel is stages that are fused.
type kernel struct {
	Label    string
	Constant bool   `json:",omitempty"` // whether it runs at compile time
	Steps    string // those that rewrite its ops, and those that form it
	Schedule string
	Loops    []byte // gzipped, as they are most of a large model's page
}

// A moment is one top-level statement of a call: a kernel, or its parts before they are joined.
type moment struct {
	Kernel int
	realize.Load
	Shared, Private int     // the bytes in use; Private is of all threads
	Seconds         float64 `json:",omitempty"` // measured
}

// A tally gathers a schedule's kernels from its plan, its listing and its loops, which all have them in one order.
type tally struct {
	*plan
	schedule *realize.Schedule
	holding  map[int][]int // the kernels that compute the op at an offset of the text
}

func (p *Page) addPlan(g *ir.Graph, s *realize.Schedule, text string, target ir.Target) {
	p.Plan = &plan{Function: g.Name, Text: text, ISA: target.ISA, Threads: target.Threads, Workspace: s.Workspace()}
	t := &tally{p.Plan, s, map[int][]int{}}
	t.addKernels(g)
	t.addLoops()

	drifts, declined := map[int]*float64{}, map[int][]string{}
	for _, d := range s.Drifts() {
		if old := drifts[d.Source.Span.Start]; old == nil || *old < d.Bound {
			drifts[d.Source.Span.Start] = &d.Bound
		}
	}
	for _, m := range refusedRewrite.FindAllStringSubmatch(p.Plan.Text, -1) {
		line, _ := strconv.Atoi(m[2])
		declined[line] = append(declined[line], m[1]+": "+m[3])
	}
	for _, n := range p.Nodes {
		if n.span.File != nil {
			n.Kernels, n.Drift, n.Declined = t.holding[n.span.Start], drifts[n.span.Start], declined[n.Line]
		}
	}
}

var (
	refusedRewrite = regexp.MustCompile(`(?m)^// refused (.*?), on line (\d+): (.*)$`)
	kernelHeading  = regexp.MustCompile(`(?m)^kernel `)
)

func (t *tally) addKernels(g *ir.Graph) {
	named, listings := map[string]*dataflow.Node{}, kernelHeading.Split(t.schedule.String(), -1)[1:]
	var rewritten []*dataflow.Node
	for _, n := range t.schedule.Graph.Nodes() {
		if named[n.Name] = n; !n.IsOrdinary() {
			rewritten = append(rewritten, n)
		}
	}
	var early realize.Plan // the steps before any kernel is formed
	for _, step := range t.schedule.Plan() {
		switch {
		case step.Verb == "fuse":
			label, listing, _ := strings.Cut(listings[len(t.Kernels)], ": ")
			t.Kernels = append(t.Kernels, &kernel{Label: label, Constant: named[step.Names[0]].IsConstant(), Steps: step.String() + "\n", Schedule: listing})
			for _, name := range step.Names {
				t.hold(named[name].Stage)
				for _, n := range rewritten {
					if n.IsWith(named[name]) {
						t.hold(n.Stage)
					}
				}
			}
		case len(t.Kernels) == 0:
			early = append(early, step)
		default:
			t.Kernels[len(t.Kernels)-1].Steps += "  " + step.String() + "\n"
		}
	}
	t.addEarlySteps(early, g)
}

// hold records that the latest kernel computes a stage.
func (t *tally) hold(s *ir.Stage) {
	sources, k := slices.Clone(s.Sources), len(t.Kernels)-1
	for _, st := range s.Statements {
		sources = append(sources, st.Source)
	}
	for _, source := range sources {
		if at := source.Span.Start; !slices.Contains(t.holding[at], k) {
			t.holding[at] = append(t.holding[at], k)
		}
	}
}

// addEarlySteps puts each step before those of the kernels that compute the op which it names.
// The stages that steps make are named after their op's result, with suffixes.
func (t *tally) addEarlySteps(steps realize.Plan, g *ir.Graph) {
	kernels := map[string][]int{}
	for x, s := range g.Producers() {
		kernels[x.Name] = t.holding[s.Span().Start]
	}
	for _, step := range slices.Backward(steps) {
		name := step.Names[0]
		for name != "" && kernels[name] == nil {
			name = name[:max(strings.LastIndexAny(name, ".:"), 0)]
		}
		for _, k := range kernels[name] {
			t.Kernels[k].Steps = step.String() + "\n" + t.Kernels[k].Steps
		}
	}
}

// addLoops gives each kernel its loops, and the plan its moments.
func (t *tally) addLoops() {
	program, labelled := t.schedule.Loops(), map[string]int{}
	for i, k := range t.Kernels {
		labelled[k.Label], labelled[k.Label+" in parts"] = i, i
	}
	code := make([]loop.Block, len(t.Kernels))
	for _, stmt := range slices.Concat(program.Prologue, program.Body) {
		if k, ok := labelled[labelOf(stmt)]; ok { // a constant is packed by no kernel of the plan
			code[k] = append(code[k], stmt)
		}
	}
	for i, k := range t.Kernels {
		_, listing, _ := strings.Cut((&loop.Program{Buffers: buffersOf(code[i]), Body: code[i]}).String(), "\n")
		k.Loops = compress(listing)
	}

	lastUse := map[*loop.Buffer]int{}
	for i, load := range t.schedule.Loads() {
		m := &moment{Kernel: labelled[labelOf(program.Body[i])], Load: load}
		t.Moments = append(t.Moments, m)
		for _, b := range buffersOf(program.Body[i : i+1]) {
			switch size := b.Len * b.Type.Size(); b.Kind {
			case loop.Private:
				m.Private = max(m.Private, (b.Place+size)*t.Threads)
			case loop.Shared: // it has been held since it was last used
				since, used := lastUse[b]
				if !used {
					since = i - 1
				}
				for _, during := range t.Moments[since+1:] {
					during.Shared += size
				}
				lastUse[b] = i
			default:
			}
		}
	}
}

func labelOf(kernel loop.Stmt) string {
	for stmt := range (loop.Block{kernel}).All {
		if f, ok := stmt.(*loop.For); ok && f.Label != "" {
			return f.Label
		}
	}
	return ""
}

// buffersOf returns the buffers that some code reads or writes, each once.
func buffersOf(code loop.Block) (buffers []*loop.Buffer) {
	for stmt := range code.All {
		var b *loop.Buffer
		switch stmt := stmt.(type) {
		case *loop.Value:
			b = stmt.Buffer
		case *loop.Store:
			b = stmt.Buffer
		}
		if b != nil && !slices.Contains(buffers, b) {
			buffers = append(buffers, b)
		}
	}
	return buffers
}

func compress(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a buffer takes anything
	_ = w.Close()
	return out.Bytes()
}
