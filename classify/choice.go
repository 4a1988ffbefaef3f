package classify

// What a region has to do with plans. The driver joins the two.

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/properties"
)

// A Choice is what a plan does with the derived form of a region.
type Choice struct {
	Taken  bool     `json:"taken"`
	Steps  []string `json:"steps,omitempty"`  // that apply laws to the region
	Reason string   `json:"reason,omitempty"` // why it is not taken
	// Refused says that a budget or the rule of safety forbids it, and not that it costs more.
	Refused bool `json:"refused,omitempty"`
}

// String returns the choice in a phrase.
func (c *Choice) String() string {
	if c.Taken {
		return "taken, by " + strings.Join(c.Steps, " and ")
	}
	return "not taken: " + c.Reason
}

// Realizations returns the one that the region's derived cost stands for, and then any that add to it. Most regions have none.
func (r *Region) Realizations() []properties.Realization { return r.realizations }

// Folds returns the ops that the first of the region's realizations replaces, in order.
func (r *Region) Folds() []diag.Span { return r.folds }

// Selected returns the ops of each op and region of which a policy requires a realization. Reductions
// that are each selected must share a pass even if they are no region, for that is how one is lost.
func (r *Report) Selected(p *properties.Policy, realization properties.Realization) (selected [][]diag.Span) {
	chosen, inRegion := map[diag.Span]bool{}, map[diag.Span]bool{}
	take := func(ops []diag.Span) {
		for _, op := range ops {
			chosen[op] = true
		}
		selected = append(selected, ops)
	}
	for _, region := range r.Regions {
		if p.Selects(region.Classes...) {
			take(region.ops)
			for _, op := range region.ops {
				inRegion[op] = true
			}
		}
	}
	for _, op := range r.Ops {
		if p.Selects(op.Classes...) && !inRegion[op.ops[0]] {
			take(op.ops)
		}
	}
	for _, f := range r.Refusals {
		if realization == properties.OnePass && !slices.ContainsFunc(f.folds, func(op diag.Span) bool { return !chosen[op] }) {
			selected = append(selected, f.folds)
		}
	}
	return selected
}
