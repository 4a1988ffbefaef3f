// Package classify reports the algebraic structure of a program.
//
// [Graphs] takes the stage graphs of a file as they were read, and returns a
// verdict for each op that computes, loop nest and statement, and for each region
// that has a class jointly. A [Report] marshals to JSON and prints as text, and [Report.Explain]
// gives the derivation of any line, down to the laws or to what blocked it.
//
// A property that is missing was not derived, and licenses nothing. The graphs
// are never changed; choosing a schedule is left to package realize.
package classify

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
)

// A Report is the verdicts on a file, in the order of its lines. It is not safe for concurrent use.
type Report struct {
	Ops     []*Op     `json:"ops"`
	Regions []*Region `json:"regions"`
	// Refusals holds the dependent reductions that need more than one pass.
	Refusals []*Refusal `json:"refusals"`

	// Unused holds the user's laws and summaries that gain nothing.
	Unused []*Unused `json:"unused,omitempty"`

	uses      []*algebra.Use
	classesAt map[diag.Span][]string // those of each op and of the regions that hold it
}

// Verdicts names what was derived of an op or a region.
type Verdicts struct {
	Properties []string `json:"properties"`
	Classes    []string `json:"classes"` // and patterns
	// Unknown holds the properties and classes that were neither derived nor ruled out.
	Unknown  []string `json:"unknown,omitempty"`
	Policies []string `json:"policies,omitempty"` // those that select it by a class

	profile *algebra.Profile // nil for an op that was not analyzed
	ops     []diag.Span      // those that it speaks of
}

// An Op is the verdicts on one op taken alone, on a loop nest, or on one of its statements.
type Op struct {
	Name string `json:"name"`
	Node string `json:"node,omitempty"` // its own name, in a format that has them
	Line int    `json:"line"`
	Verdicts
	Skipped string `json:"skipped,omitempty"` // why it could not be analyzed

	Statement *Statement `json:"statement,omitempty"`
}

// A Region is a maximal group of ops that has its classes jointly. Regions may overlap.
type Region struct {
	Lines []int `json:"lines"`
	Axis  *Axis `json:"axis,omitempty"` // of its reductions, if it has any
	Verdicts
	// Summary is the derived one-pass form of dependent reductions.
	Summary *algebra.Formulas `json:"summary,omitempty"`
	// Form names the form that the region stands for, as a plan does.
	Form string `json:"form,omitempty"`
	// Written is its cost as written, and Derived that of its form or of its one pass.
	Written algebra.Cost  `json:"written"`
	Derived *algebra.Cost `json:"derived,omitempty"`
	// Plan says whether a plan takes what was derived. It is nil until the driver has made one.
	Plan *Choice `json:"plan,omitempty"`

	realizations []properties.Realization
	folds        []diag.Span
	shown        []int // the lines that the text gives
	compound     []int // those of the ops that are several of its reductions
	patterns     []func() *properties.Derivation
}

// An Axis is the loop along which a region's reductions run.
type Axis struct {
	Name   string `json:"name"`   // the tensor dimension that it first runs along, such as %arg0[1]
	Extent string `json:"extent"` // a number, or a formula in run-time sizes
}

// A Refusal is dependent reductions for which no one-pass form was derived.
type Refusal struct {
	Lines   []int  `json:"lines"`
	Axis    *Axis  `json:"axis"`
	Line    int    `json:"line"`    // of the reduction that is blocked
	Subterm string `json:"subterm"` // with r1, r2, … for the results of the reductions
	Reason  string `json:"reason"`
	Status  string `json:"status"` // "no", or "unknown" if the search was cut short
	// Where says what each name in the subterm stands for.
	Where []string `json:"where,omitempty"`

	shown   []int
	folds   []diag.Span
	profile *algebra.Profile
}

// Graphs classifies the functions of a file.
func Graphs(theory *properties.Theory, graphs ...*ir.Graph) *Report {
	r, a := &Report{Ops: []*Op{}, Regions: []*Region{}, Refusals: []*Refusal{}}, algebra.New(theory)
	for _, g := range graphs {
		r.addOps(a.Analyze(g), g)
		g = KeepAlive(g)
		r.addNests(a, g)
		g = normal.Form(g)
		analysis := a.Analyze(g)
		regions, refused := newFinder(theory, analysis, g).find()
		r.addUses(analysis.Uses())
		r.Regions, r.Refusals = append(r.Regions, regions...), append(r.Refusals, refused...)
	}
	slices.SortStableFunc(r.Ops, func(a, b *Op) int { return cmp.Compare(a.Line, b.Line) })
	slices.SortStableFunc(r.Regions, func(a, b *Region) int { return cmp.Compare(a.Lines[len(a.Lines)-1], b.Lines[len(b.Lines)-1]) })
	slices.SortStableFunc(r.Refusals, func(a, b *Refusal) int { return cmp.Compare(a.Line, b.Line) })
	r.promote()
	r.classesAt = map[diag.Span][]string{}
	for v := range r.verdicts {
		for _, op := range v.ops {
			r.classesAt[op] = append(r.classesAt[op], v.Classes...)
		}
		for _, p := range theory.Policies {
			if p.For != nil && p.Selects(v.Classes...) {
				v.Policies = append(v.Policies, p.Name)
			}
		}
	}
	return r
}

// KeepAlive makes a result of what each stage computes in vain, so that the
// normal form keeps it: a dump often lacks the code that would read it. A tensor.empty computes nothing.
func KeepAlive(g *ir.Graph) *ir.Graph {
	alive, consumers := *g, g.Consumers()
	alive.Results = slices.Clone(g.Results)
	for _, result := range g.Results {
		consumers[result.Tensor] = append(consumers[result.Tensor], nil)
	}
	for _, s := range g.Stages {
		blank := len(s.Sources) > 0 && s.Sources[0].Minor && !s.IsNest() && len(s.Inputs()) == 0
		if !blank && !slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return len(consumers[out.Tensor]) > 0 }) {
			for _, out := range s.Outputs {
				alive.Results = append(alive.Results, ir.Port{Tensor: out.Tensor, Shape: out.Tensor.Shape})
			}
		}
	}
	return &alive
}

func (r *Report) addOps(analysis *algebra.Analysis, g *ir.Graph) {
	for _, s := range g.Stages {
		if len(s.Sources) > 0 && !s.Sources[0].Minor && !s.IsNest() {
			r.addOp(s.Sources[0], analysis.Stage(s), nil)
		}
	}
	for _, skipped := range g.Skipped {
		if source := skipped.Source; !source.Minor {
			none := Verdicts{Properties: []string{}, Classes: []string{}}
			r.Ops = append(r.Ops, &Op{Name: source.Op, Node: source.Name, Line: source.Span.Line(), Verdicts: none, Skipped: skipped.Reason})
		}
	}
}

// promote gives an op that is several reductions in itself, as linalg.softmax
// is, the verdicts on those.
func (r *Report) promote() {
	for _, region := range r.Regions {
		for _, line := range region.compound {
			if at, found := slices.BinarySearchFunc(r.Ops, line, func(op *Op, line int) int { return cmp.Compare(op.Line, line) }); found {
				ops := r.Ops[at].ops
				r.Ops[at].Verdicts = verdictsOf(region.profile)
				r.Ops[at].ops = ops
			}
		}
	}
}

func verdictsOf(p *algebra.Profile) Verdicts {
	v := Verdicts{Properties: []string{}, Classes: []string{}, profile: p}
	sort := func(verdicts []algebra.Verdict, derived *[]string) {
		for _, verdict := range verdicts {
			switch verdict.Status {
			case algebra.Yes:
				*derived = append(*derived, verdict.Name)
			case algebra.Unknown:
				v.Unknown = append(v.Unknown, verdict.Name)
			case algebra.No:
			}
		}
	}
	sort(p.Properties, &v.Properties)
	sort(p.Classes, &v.Classes)
	return v
}

// verdicts yields those of every op and region.
func (r *Report) verdicts(yield func(*Verdicts) bool) {
	for _, op := range r.Ops {
		if !yield(&op.Verdicts) {
			return
		}
	}
	for _, region := range r.Regions {
		if !yield(&region.Verdicts) {
			return
		}
	}
}

// Classes returns the names of the classes and patterns that occur, sorted.
func (r *Report) Classes() (names []string) {
	for v := range r.verdicts {
		for _, name := range v.Classes {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// ClassesOf returns the names of the classes and patterns of the op that a
// stage came from, and of the regions that hold it, sorted.
func (r *Report) ClassesOf(s *ir.Stage) []string {
	return slices.Compact(slices.Sorted(slices.Values(r.classesAt[s.Span()])))
}
