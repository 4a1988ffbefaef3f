package report

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/classify"
)

// The kinds of region.
const (
	plain   = "plain"
	onePass = "pass"    // dependent reductions with a derived summary
	refused = "refused" // those without one
	nest    = "nest"    // a loop nest with its statements; its first node speaks for it
)

// A region is nodes that are outlined together.
type region struct {
	Kind     string
	Nodes    []int
	Label    string   `json:",omitempty"` // on its outline
	Axis     string   `json:",omitempty"`
	Classes  []int    `json:",omitempty"`
	Policies []string `json:",omitempty"`
	Obstacle string   `json:",omitempty"` // why it was refused
	derivation
}

func (p *Page) addRegions(verdicts *classify.Report) {
	at, holders := map[int][]int{}, map[int]int{}
	for id, n := range p.Nodes {
		if n.statements != nil {
			p.Regions = append(p.Regions, &region{Kind: nest, Nodes: append([]int{id}, n.statements...)})
		} else {
			at[n.Line] = append(at[n.Line], id)
		}
	}
	for _, r := range verdicts.Regions {
		for _, line := range r.Lines {
			holders[line]++
		}
	}
	fed := map[int]bool{}
	for _, e := range p.Edges {
		fed[e.To] = true
	}
	add := func(r *region, lines []int, axis *classify.Axis) {
		for _, line := range lines {
			// A fill that distant regions share would stretch the outline of each.
			r.Nodes = append(r.Nodes, slices.DeleteFunc(slices.Clone(at[line]), func(id int) bool { return !fed[id] && holders[line] > 1 })...)
		}
		if axis != nil {
			r.Axis = axis.String()
		}
		if slices.Sort(r.Nodes); len(r.Nodes) > 0 {
			p.Regions = append(p.Regions, r)
		}
	}
	for _, r := range verdicts.Regions {
		add(p.newRegion(r), r.Lines, r.Axis)
	}
	for _, f := range verdicts.Refusals {
		add(newRefusal(f), f.Lines, f.Axis)
	}
}

func (p *Page) newRegion(r *classify.Region) *region {
	out := &region{Kind: plain, Classes: p.classesNamed(r.Classes), Policies: r.Policies}
	out.derivation = derive(&classify.Report{Regions: []*classify.Region{r}}, r.Lines[0])
	if r.Summary != nil {
		out.Kind, out.Label = onePass, "one pass"
	}
	if at := slices.IndexFunc(out.Classes, func(c int) bool { return p.Classes[c].Pattern }); at >= 0 {
		out.Label = p.Classes[out.Classes[at]].Name
	}
	return out
}

func newRefusal(f *classify.Refusal) *region {
	out := &region{Kind: refused, Label: "no single pass", Obstacle: fmt.Sprintf("At line %d, %s %s", f.Line, f.Subterm, f.Reason)}
	if f.Status != "no" {
		out.Label = "one pass unknown"
	}
	out.derivation = derive(&classify.Report{Refusals: []*classify.Refusal{f}}, f.Line)
	return out
}
