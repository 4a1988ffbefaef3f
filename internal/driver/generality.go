package driver

// What code for all sizes would lose, beside code for each.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// lostForm returns an error if the options may refuse symbols, and numbers in their place would take far less work.
func (b *build) lostForm() error {
	if b.MayRefuse && b.budget().Drift.Reorders() {
		if s, name := algebra.New(b.Theory).NeedsSizes(b.normal); s != nil {
			return diag.Errorf(s.Span(), "the form %s of this op takes far less work, and needs sizes that are known", name)
		}
	}
	return nil
}

// shortSize is short enough for the classes that bound a working set, and long enough that a loop stays one.
const shortSize = 4

// lostPolicy returns an error if a policy sets a budget for an op at short sizes, and does not select it with symbols.
func (b *build) lostPolicy() error {
	policies := slices.DeleteFunc(slices.Clone(b.Theory.Policies), func(p *properties.Policy) bool {
		return p.For == nil || p.Memory == 0 && p.Drift == (properties.Contract{})
	})
	for n := shortSize; len(policies) > 0 && n <= longSize; n *= 2 {
		sizes := slices.Repeat([]int{n}, b.graph.Symbols())
		if slices.ContainsFunc(b.graph.Assumes, func(a ir.Affine) bool { return a.At(sizes) < 0 }) {
			continue
		}
		open, short := classify.Graphs(b.Theory, b.graph), classify.Graphs(b.Theory, b.graph.At(sizes))
		for _, s := range b.graph.Stages {
			for _, p := range policies {
				if p.Selects(short.ClassesOf(s)...) && !p.Selects(open.ClassesOf(s)...) {
					return diag.Errorf(s.Span(), "the policy %s selects this op only at some sizes, and needs them to be known", p.Name).
						WithHint("compile for fixed sizes, as with --shape")
				}
			}
		}
		break
	}
	return nil
}
