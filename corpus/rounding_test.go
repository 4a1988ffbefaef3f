package corpus_test

// A random program may cancel its terms, or compare two numbers that are nearly
// equal, so no fixed tolerance tells a wrong answer from another rounding. Each
// program supplies its own instead: we interpret it again with its roundings
// pushed a few ulps up or down, and see how far each result moves. A result
// that none of those roundings reaches gets no tolerance at all.

import (
	"math"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
)

// isElementary selects the ops that libm may round another way.
func isElementary(op ir.Op) bool { return ir.OpRsqrt <= op && op <= ir.OpErfc }

// isRounded also selects those that reordering, FMA and rewrites by laws affect.
func isRounded(op ir.Op) bool {
	return isElementary(op) || slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpSqrt}, op)
}

// explained returns an error unless got differs from want by no more than the
// rounding of the selected ops can explain.
func explained(t *testing.T, g *ir.Graph, args, got, want []*ir.Array, selects func(ir.Op) bool) error {
	const trials, margin = 12, 4
	// Upstream leaves the sign of maxnumf(0, -0) open, so even this admits both zeros.
	tolerances := slices.Repeat([]float64{math.SmallestNonzeroFloat64}, len(want))
	for trial := 0; ; trial++ {
		err := arrays.CompareEach(got, want, tolerances)
		if err == nil || trial == trials {
			if large := arrays.Compare(got, want, 1e-2); err == nil && large != nil {
				t.Log("ill-conditioned:", large)
			}
			return err
		}
		moved, err := interp.Run(t.Context(), perturb(g, trial, selects), args)
		if err != nil {
			return err
		}
		for i := range want {
			tolerances[i] = max(tolerances[i], margin*arrays.Diff(moved[i], want[i]).Error)
		}
	}
}

// perturb scales the result of each selected op by a few ulps.
func perturb(g *ir.Graph, trial int, selects func(ir.Op) bool) *ir.Graph {
	next := &ir.Graph{Name: g.Name, Args: g.Args, Results: g.Results}
	for _, s := range g.Stages {
		next.Stages = append(next.Stages, s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
			return e.Rewrite(func(e *ir.Expr) *ir.Expr {
				if e.Type.IsFloat() && selects(e.Op) {
					return ir.Apply(ir.OpMul, e, nudge(e, trial))
				}
				return e
			})
		}))
	}
	return next
}

// nudge returns the factor for an op. Trials come in pairs of opposite
// directions, and every other pair also varies the direction from point to
// point, which breaks ties.
func nudge(e *ir.Expr, trial int) *ir.Expr {
	key, pair := e.Key(), trial/2
	step := float64(1+pair) * 2 * e.Type.Roundoff()
	if int(key[pair])%2 == trial%2 {
		step = -step
	}
	var phase ir.Affine
	for loop := range e.Loops().All {
		phase = phase.Add(ir.Var(loop).Times(pair % 2 * (1 + int(key[pair+loop])%6)))
	}
	return ir.Guard([]ir.Affine{phase.Mod(7).Plus(-3)}, ir.Number(e.Type, 1+step), ir.Number(e.Type, 1-step))
}
