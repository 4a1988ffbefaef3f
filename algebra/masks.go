package algebra

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/support"
	"github.com/lawloom/lawloom/ir"
)

type (
	// A BlockStep is a regular stage that runs for each block of an axis.
	BlockStep = support.Step
	// A Mask is bounds under which a block changes no fold's state.
	Mask = support.Mask
	// A Bound is the range of a value in a step.
	Bound = support.Bound
	// A Region is where some affine conditions hold.
	Region = support.Region
)

// Masks returns when a block of some steps may be left out. Producer gives the stage of a tensor, or nil.
func (a *Algebra) Masks(steps []BlockStep, producer func(*ir.Tensor) *ir.Stage) []Mask {
	return support.Masks(a.book, steps, producer)
}

// sparse says whether a fold has terms that are known to be its identity.
func (an *Analysis) sparse(s *ir.Stage) Verdict {
	if !an.isFold(s) {
		return because(No, "it folds nothing")
	}
	return an.masked([]BlockStep{{Stage: s, Along: s.Reductions(), Carries: true}})
}

// sparseChain is [Analysis.sparse] for the folds of a summary together.
func (an *Analysis) sparseChain(c *Chain) Verdict {
	if c.Summary == nil {
		return c.givenSummary("")
	}
	var steps []BlockStep
	for _, step := range c.Summary.Steps {
		own := BlockStep{Stage: step.Stage}
		if step.Axis >= 0 {
			own.Along, own.Carries = 1<<step.Axis, step.Stage.Reductions().Has(step.Axis)
		}
		steps = append(steps, own)
	}
	return an.masked(steps)
}

func (an *Analysis) masked(steps []BlockStep) Verdict {
	masks := an.algebra.Masks(an.withFeeders(steps), func(t *ir.Tensor) *ir.Stage { return an.producers[t] })
	masks = slices.DeleteFunc(masks, isPadding)
	for _, m := range masks {
		if b := m.Where[0]; b.Value.Type == ir.I1 {
			return because(Yes, fmt.Sprintf("a term changes nothing where %s is %t", b.Value, b.Lo != 0))
		}
	}
	if len(masks) > 0 {
		return because(Unknown, "a block is skipped if "+masks[0].Where[0].Value.Tensor.Name+" turns out to mask it")
	}
	return because(No, "no condition is known to make a term the identity")
}

// isPadding reports whether a mask is only the rim of a padded read, which is too thin to leave out.
func isPadding(m Mask) bool {
	e := m.Where[0].Value
	return e.Op == ir.OpGuard && !slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return len(a.Terms) == 1 && a.Terms[0].Kind == ir.TermMod })
}

// mostFeeders is how many stages before a fold are looked into for its mask.
const mostFeeders = 12

// withFeeders returns some steps after the maps that feed them along their axis, and the folds that feed those.
func (an *Analysis) withFeeders(steps []BlockStep) (all []BlockStep) {
	seen := map[*ir.Stage]bool{}
	var feed func(BlockStep)
	feed = func(step BlockStep) {
		ir.Walk(func(e *ir.Expr) {
			s := an.producers[e.Tensor]
			if s == nil || seen[s] || len(seen) == mostFeeders || ir.LoopsOf(e.Index...)&step.Along == 0 || !s.IsRegular() {
				return
			}
			feeder := BlockStep{Stage: s}
			for d, index := range s.Outputs[slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == e.Tensor })].Index {
				if ir.LoopsOf(e.Index[d])&step.Along != 0 {
					feeder.Along |= ir.LoopsOf(index)
				}
			}
			if seen[s] = true; s.IsMap() {
				feed(feeder)
			}
			all = append(all, feeder)
		}, step.Stage.Exprs()...)
	}
	for _, step := range steps {
		feed(step)
	}
	return append(all, steps...)
}
