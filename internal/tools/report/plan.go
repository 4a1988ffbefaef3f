package report

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize"
	fused "github.com/lawloom/lawloom/realize/kernel"
)

// A plan is how the function is compiled under the flags as they were given.
type plan struct {
	Function string
	Text     string // as --print plan writes it
	ISA      ir.ISA
	Threads  int
	Kernels  []*kernel
	Rewrites []*rewrite

	realize.Savings
	Workspace int
	Unfused   int `json:",omitempty"` // the workspace of the empty plan

	// These are measured.
	Seconds        float64 `json:",omitempty"` // of a whole call
	Calls, Samples int     `json:",omitempty"` // of it, and of each kernel
}

// A kernel is stages that are fused.
type kernel struct {
	Name, Label string
	Constant    bool   `json:",omitempty"` // whether it runs at compile time
	Steps       string // those that rewrite its ops, and those that form it
	Schedule    string
	Loops       []byte // gzipped, as they are most of a large model's page

	realize.Load
	Shared, Private int // the bytes in use while it runs; Private is of all threads

	// These are measured.
	Seconds float64       `json:",omitempty"`
	Limit   measure.Limit `json:",omitzero"`
}

// holders has the kernels that compute the op at each offset of the text.
type holders map[int][]int

func (h holders) add(k int, s *ir.Stage) {
	sources := slices.Clone(s.Sources)
	for _, st := range s.Statements {
		sources = append(sources, st.Source)
	}
	for _, source := range sources {
		if at := source.Span.Start; source.Span.File != nil && !slices.Contains(h[at], k) {
			h[at] = append(h[at], k)
		}
	}
}

func (p *Page) addPlan(g *ir.Graph, s *realize.Schedule, text string, target ir.Target) {
	p.Plan = &plan{Function: g.Name, Text: text, ISA: target.ISA, Threads: target.Threads, Workspace: s.Workspace(), Savings: s.Savings()}
	held := p.Plan.addKernels(s)
	p.Plan.addEarlySteps(s.Rewrites(), g, held)

	drifts := map[int]*float64{}
	for _, d := range s.Drifts() {
		if old := drifts[d.Source.Span.Start]; old == nil || *old < d.Bound {
			drifts[d.Source.Span.Start] = &d.Bound
		}
	}
	for _, n := range p.Nodes {
		if n.span.File != nil {
			n.Kernels, n.Drift = held[n.span.Start], drifts[n.span.Start]
		}
	}
	p.fixSizes(g)
	p.addOutcomes(s, target)
}

// fixSizes gives the nodes of the function that is compiled the numbers for their dynamic sizes.
func (p *Page) fixSizes(g *ir.Graph) {
	tensors := map[string]*ir.Tensor{}
	for _, port := range g.Args {
		tensors[port.Tensor.Name] = port.Tensor
	}
	for x := range g.Producers() {
		tensors[x.Name] = x
	}
	for _, n := range p.Nodes {
		if x := tensors[n.Value]; x != nil && n.symbolic && n.function == g.Name {
			n.Type = typeOf(x)
		}
	}
}

func (p *plan) addKernels(s *realize.Schedule) holders {
	held, kernels, code, loads := holders{}, s.Kernels.InOrder(), s.LoopsByKernel(), s.Loads()
	for i, k := range kernels {
		out := &kernel{Name: k.Root().Name, Label: k.Label(), Constant: k.Nodes()[0].IsConstant(), Steps: stepsOf(k), Schedule: realize.Describe(k), Loops: listing(code[k])}
		if p.Kernels = append(p.Kernels, out); !out.Constant {
			out.Load, loads, out.Private = loads[0], loads[1:], k.PrivateBytes()*p.Threads
		}
		for _, n := range k.Nodes() {
			held.add(i, n.Stage)
		}
	}
	for _, b := range s.Kernels.SharedBuffers(kernels) {
		for _, k := range p.Kernels[b.First : b.Last+1] {
			k.Shared += b.Bytes
		}
	}
	return held
}

// stepsOf writes the steps within a kernel below the one that forms it.
func stepsOf(k *fused.Kernel) string {
	var lines []string
	for _, step := range realize.StepsOf(k) {
		lines = append(lines, step.String())
	}
	return strings.Join(lines, "\n  ") + "\n"
}

// addEarlySteps puts each step before those of the kernels that compute the op which it names.
// The stages that steps make are named after their op's result, with suffixes.
func (p *plan) addEarlySteps(steps realize.Plan, g *ir.Graph, held holders) {
	kernels := map[string][]int{}
	for x, s := range g.Producers() {
		kernels[x.Name] = held[s.Span().Start]
	}
	for _, step := range slices.Backward(steps) {
		name := step.Names[0]
		for name != "" && kernels[name] == nil {
			name = name[:max(strings.LastIndexAny(name, ".:"), 0)]
		}
		for _, k := range kernels[name] {
			p.Kernels[k].Steps = step.String() + "\n" + p.Kernels[k].Steps
		}
	}
}

// addTimes takes the profile of the plan's code.
func (p *plan) addTimes(profile *measure.Profile, roofs *measure.Roofs, traffic float64) {
	p.Seconds, p.Calls, p.Samples = profile.Median.Seconds(), profile.Calls, profile.Samples
	running := slices.DeleteFunc(slices.Clone(p.Kernels), func(k *kernel) bool { return k.Constant })
	for i, k := range profile.Kernels {
		running[i].Seconds, running[i].Limit = k.Median.Seconds(), roofs.Limit(k.Load, traffic)
	}
}

// listing returns some loops with the buffers that they touch, gzipped.
func listing(code loop.Block) []byte {
	program := &loop.Program{Body: code}
	for stmt := range code.All {
		var b *loop.Buffer
		switch stmt := stmt.(type) {
		case *loop.Value:
			b = stmt.Buffer
		case *loop.Store:
			b = stmt.Buffer
		}
		if b != nil && !slices.Contains(program.Buffers, b) {
			program.Buffers = append(program.Buffers, b)
		}
	}
	_, text, _ := strings.Cut(program.String(), "\n") // its first line is of a whole program
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a buffer takes anything
	_ = w.Close()
	return out.Bytes()
}
