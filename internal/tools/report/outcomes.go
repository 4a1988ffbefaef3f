package report

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A rewrite is a step on an op that no region stands for, and that the plan takes or a budget refuses.
type rewrite struct {
	Title string
	Nodes []int
	classify.Choice
}

// addOutcomes says what the plan takes: of each region as the driver has noted it, and of the other forms and masks.
func (p *Page) addOutcomes(s *realize.Schedule, target ir.Target) {
	at, taken := map[int][]int{}, map[string]bool{}
	for id, n := range p.Nodes {
		if n.span.File != nil {
			at[n.span.Start] = append(at[n.span.Start], id)
		}
	}
	for _, step := range s.Rewrites() {
		taken[step.String()] = true
	}
	add := func(title string, stage *ir.Stage, o classify.Choice) {
		if nodes := at[stage.Span().Start]; nodes != nil {
			p.Plan.Rewrites = append(p.Plan.Rewrites, &rewrite{title, nodes, o})
		}
	}
	type formAt struct {
		form string
		line int
	}
	shown := map[formAt]bool{}
	for _, r := range p.Regions {
		if r.verdicts != nil {
			r.Outcome = r.verdicts.Plan
		}
		for _, line := range r.Lines {
			shown[formAt{r.Form, line}] = true
		}
	}
	for offer, refusal := range s.Graph.AllOffers {
		if offer.Step.Verb != "replace" {
			continue
		}
		switch form, stage := offer.Step.Names[1], offer.Stages[0]; {
		case shown[formAt{form, stage.Span().Line()}]:
		case refusal != nil && !lacks(target, form):
			add("The form "+form, stage, classify.Choice{Refused: true, Reason: refusal.Error()})
		case refusal == nil && taken[offer.Step.String()]:
			add("The form "+form, stage, classify.Choice{Taken: true, Steps: []string{offer.Step.String()}})
		}
	}
	for _, load := range s.Loads() {
		if k := load.Kernel; k.Skips && len(k.Masks()) > 0 {
			why := fmt.Sprintf("%.0f%% of the blocks are left out", 100*k.SkippedShare())
			if load.Varies {
				why = "the data decide how many blocks are left out"
			}
			add("Skipping masked blocks", k.BlockNests()[0].Members[0].Stage, classify.Choice{Taken: true, Reason: why})
		}
	}
}

// lacks reports whether a form needs an instruction that the target does not have, so that no budget would make it pay.
func lacks(target ir.Target, form string) bool {
	return slices.ContainsFunc(ir.Dots(), func(op ir.Op) bool { return op.Info().Dot.Form == form && !target.HasDot(op) })
}
