package report

import (
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/classify"
)

// The kinds of region.
const (
	plain   = "plain"
	onePass = "pass"    // dependent reductions with a derived summary
	formed  = "form"    // ops with a form that takes less work
	refused = "refused" // dependent reductions without a summary
	nest    = "nest"    // a loop nest with its statements; its first node speaks for it
)

// A region is nodes that are outlined together.
type region struct {
	Kind     string
	Nodes    []int
	Lines    []int    `json:",omitempty"` // as classify gives them
	Label    string   `json:",omitempty"` // on its outline
	Form     string   `json:",omitempty"`
	Axis     string   `json:",omitempty"`
	Classes  []int    `json:",omitempty"`
	Policies []string `json:",omitempty"`
	derivation

	Written, Derived *cost            `json:",omitempty"` // if it has a pass or a form
	Outcome          *classify.Choice `json:",omitempty"` // of that, if there is a plan for it

	Subterm  string   `json:",omitempty"` // for which it was refused
	Obstacle string   `json:",omitempty"` // what is wrong with that
	Blocked  int      `json:",omitempty"` // the line of the reduction that it holds up
	Where    []string `json:",omitempty"` // what the names in the subterm stand for

	verdicts *classify.Region
}

// A cost is written as classify writes it, for it may be a formula.
type cost struct{ Work, Memory string }

func costOf(c algebra.Cost) *cost { return &cost{c.WorkText(), c.MemoryText()} }

func (p *Page) addRegions(verdicts *classify.Report) {
	at := map[int][]int{}
	for id, n := range p.Nodes {
		if n.statements != nil {
			p.Regions = append(p.Regions, &region{Kind: nest, Nodes: append([]int{id}, n.statements...)})
		} else {
			at[n.Line] = append(at[n.Line], id)
		}
	}
	add := func(r *region, axis *classify.Axis) {
		for _, line := range r.Lines {
			r.Nodes = append(r.Nodes, at[line]...)
		}
		if axis != nil {
			r.Axis = axis.String()
		}
		if slices.Sort(r.Nodes); len(r.Nodes) > 0 {
			p.Regions = append(p.Regions, r)
		}
	}
	for _, r := range verdicts.Regions {
		add(p.newRegion(r), r.Axis)
	}
	for _, f := range verdicts.Refusals {
		add(newRefusal(f), f.Axis)
	}
}

func (p *Page) newRegion(r *classify.Region) *region {
	out := &region{Kind: plain, Lines: r.OwnLines(), Form: r.Form, Classes: p.classesNamed(r.Classes), Policies: r.Policies, verdicts: r}
	out.addProfile(r.Profile())
	switch {
	case r.Summary != nil:
		out.Kind, out.Label = onePass, "one pass"
	case r.Form != "":
		out.Kind, out.Label = formed, r.Form
	}
	if r.Derived != nil {
		out.Written, out.Derived = costOf(r.Written), costOf(*r.Derived)
	}
	matches := r.Patterns()
	for _, c := range slices.Backward(out.Classes) {
		class := p.Classes[c]
		if class.Pattern {
			out.Label = class.Name
		}
		if match := matches[class.Name]; match != nil {
			verdict := claimOf(match)
			verdict.Name, verdict.Status, verdict.Text = class.Name, algebra.Yes.String(), "being "+class.Formula
			out.Verdicts = append(out.Verdicts, verdict)
		}
	}
	return out
}

func newRefusal(f *classify.Refusal) *region {
	out := &region{Kind: refused, Lines: f.OwnLines(), Label: "no single pass", Subterm: f.Subterm, Obstacle: f.Reason, Blocked: f.Line, Where: f.Where}
	if f.Status != algebra.No.String() {
		out.Label = "one pass unknown"
	}
	out.Verdicts = []*claim{claimOfVerdict(f.Verdict())}
	return out
}
