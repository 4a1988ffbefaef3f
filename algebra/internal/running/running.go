// Package running bounds the error of a merge that rounds, by Wilkinson's running error analysis.
//
// Such a merge holds over the reals, and nothing is known in advance of what it costs in
// floats. So beside each state s that rounds, a piece keeps two more:
//
//	error: a first-order bound on the error of s, in units of the roundoff
//	size:  the sum of the magnitudes of its terms
//
// A step or a merge hands on each operand's error, times its slope in that operand, and
// adds its own roundings (estimate.go). A step's term is what it adds beyond its slope
// times the old state. What a merge adds may cancel terms, and so counts against the size.
//
// The guard holds where error ≤ n · size. That is the bound of any sum of n terms, so the
// drift is 0, and a result whose terms have one sign has that sign too.
package running

import (
	"errors"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Fold is a stage with a merge that holds over the reals.
type Fold struct {
	properties.Widened
	Results int     // how many of its outputs the source has
	Terms   float64 // the fewest that a result can have
	Counts  []bool  // for each output, whether its steps only add whole numbers, too few to round
}

// An analysis is a fold with its tallies.
type analysis struct {
	Fold
	rounds      []bool
	error, size []int // the place of each state's tally among the outputs, or 0
}

// Guard returns a fold with the tallies and the guard that bound its error, or why there are none.
func Guard(f Fold) (*properties.Widened, error) {
	n := len(f.Stage.Outputs)
	a := &analysis{Fold: f, rounds: slices.Clone(f.Counts), error: make([]int, n), size: make([]int, n)}
	steps, merges, err := a.estimate()
	if err != nil {
		return nil, err
	}
	if a.jumps() {
		return nil, errors.New("it compares values that it has rounded")
	}
	stage, merge := *f.Stage, *f.Merge
	stage.Outputs, merge.Identity, merge.Merge = slices.Clone(stage.Outputs), slices.Clone(merge.Identity), slices.Clone(merge.Merge)
	a.Stage, a.Merge = &stage, &merge
	for i := range n {
		if a.rounds[i] {
			a.error[i] = a.keep(i, "error")
		}
		if a.rounds[i] && i < f.Results && !f.Counts[i] {
			a.size[i] = a.keep(i, "size")
		}
	}
	for i := range n {
		if a.error[i] != 0 {
			a.tallyError(i, steps[i], merges[i])
		}
		if a.size[i] != 0 {
			a.tallySize(i, steps[i], merges[i])
			a.require(i)
		}
	}
	return &a.Widened, nil
}

// estimate finds which states round, and the errors of each one's step and merge.
func (a *analysis) estimate() (steps, merges []estimate, err error) {
	n := len(a.rounds)
	values := make([]*ir.Expr, n)
	for i, out := range a.Stage.Outputs {
		values[i] = out.Value
	}
	for settled := false; !settled; {
		if steps, err = estimates(values, n, a.drifts); err != nil {
			return nil, nil, err
		}
		if merges, err = estimates(a.Merge.Merge, n, func(state int) bool { return a.rounds[state] }); err != nil {
			return nil, nil, err
		}
		settled = true
		for i := range n {
			if !a.rounds[i] && (!steps[i].isExact() || !merges[i].isExact()) {
				a.rounds[i], settled = true, false
			}
		}
	}
	return steps, merges, nil
}

// drifts reports whether a state has an error within a piece.
func (a *analysis) drifts(state int) bool { return a.rounds[state] && !a.Counts[state] }

// jumps reports whether a rounding could send the merge another way. Singling out one
// value, as that of an empty piece, is no jump. A step is a merge with one element, so
// it has no jump either, whatever it compares.
func (a *analysis) jumps() (found bool) {
	rounded := map[ir.Key]bool{}
	ir.Walk(func(e *ir.Expr) {
		isState := e.Op == ir.OpAcc || e.Op == ir.OpParam
		depends := slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return rounded[arg.Key()] })
		singlesOut := slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return isInfinite(arg) || e.Op == ir.OpEq && arg.Op == ir.OpConst })
		found = found || depends && e.Op.IsComparison() && !singlesOut
		rounded[e.Key()] = isState && a.drifts(int(e.Bits)) || depends && e.Type.IsFloat()
	}, a.Merge.Merge...)
	return found
}

// keep adds a tally of a state that stays zero, and returns its place.
func (a *analysis) keep(state int, name string) int {
	of, place := a.Stage.Outputs[state], len(a.Stage.Outputs)
	t := &ir.Tensor{Name: of.Tensor.Name + ":" + name, Type: of.Tensor.Type, Shape: of.Tensor.Shape}
	zero := ir.Const(t.Type, 0)
	a.Stage.Outputs = append(a.Stage.Outputs, ir.Output{Tensor: t, Index: of.Index, Init: zero, Value: ir.Acc(t.Type, place)})
	a.Merge.Identity, a.Merge.Merge = append(a.Merge.Identity, zero), append(a.Merge.Merge, zero)
	return place
}

func (a *analysis) tallyError(state int, step, merge estimate) {
	out, tally := &a.Stage.Outputs[state], a.error[state]
	t := out.Tensor.Type
	a.Merge.Merge[tally] = a.unlessEmpty(state, merge.value, a.handedOn(merge))
	if a.Counts[state] {
		return
	}
	bound := a.handedOn(step)
	if state >= a.Results { // a product of many factors would otherwise linger among the subnormal numbers, which are slow
		least := ir.Number(t, floor(t))
		out.Value = ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, abs(out.Value), least), ir.Const(t, 0), out.Value)
		bound = rules.Plus(bound, ir.Number(t, floor(t)/t.Roundoff()))
	}
	a.Stage.Outputs[tally].Value = a.unlessEmpty(state, step.value, bound)
}

// handedOn returns the error of a value, with that of the states that it comes from.
func (a *analysis) handedOn(e estimate) *ir.Expr {
	t, n := e.value.Type, len(a.rounds)
	bound := e.own()
	for operand, slope := range e.slopes {
		if slope != nil {
			bound = rules.Plus(bound, times(abs(slope), side(operand/n)(t, a.error[operand%n])))
		}
	}
	return orZero(bound, t)
}

func (a *analysis) tallySize(state int, step, merge estimate) {
	out, tally, n := a.Stage.Outputs[state], a.size[state], len(a.rounds)
	t := out.Tensor.Type
	// parts returns the sizes that a value takes over from this state, and what it adds.
	parts := func(e estimate) (kept, added *ir.Expr) {
		added = e.value
		for s := range 2 {
			if slope := e.slope(s*n + state); slope != nil {
				old := side(s)(t, state)
				kept, added = rules.Plus(kept, times(abs(slope), side(s)(t, tally))), minus(added, times(slope, a.unlessEmpty(state, old, old)))
			}
		}
		return kept, abs(added)
	}
	a.Stage.Outputs[tally].Init = a.unlessEmpty(state, out.Init, abs(out.Init))
	a.Stage.Outputs[tally].Value = a.unlessEmpty(state, step.value, rules.Plus(parts(step)))
	a.Merge.Merge[tally] = a.unlessEmpty(state, merge.value, ir.Apply(ir.OpMax, abs(merge.value), minus(parts(merge))))
}

// unlessEmpty returns e, or zero where a state has an identity that is infinite and still is that.
func (a *analysis) unlessEmpty(state int, value, e *ir.Expr) *ir.Expr {
	if identity := a.Merge.Identity[state]; isInfinite(identity) {
		return ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, value, identity), ir.Const(e.Type, 0), e)
	}
	return e
}

// underflowsEach is how many times [floor] each term of a result that has no size may have lost: 2⁻¹¹⁷ in f32.
const underflowsEach = 1 << 9

// require has the guard fail unless a result's error is within the bound of a sum.
func (a *analysis) require(state int) {
	t := a.Stage.Outputs[state].Tensor.Type
	bound, size := ir.Acc(t, a.error[state]), ir.Acc(t, a.size[state])
	// However many the terms, the error may be no more than a quarter of their size.
	limit := min(a.Terms, 0.25/t.Roundoff())
	small := ir.Apply(ir.OpLt, times(bound, ir.Number(t, 1/limit)), size)
	empty := ir.Apply(ir.OpAnd, ir.Apply(ir.OpEq, size, ir.Const(t, 0)), ir.Apply(ir.OpLe, bound, ir.Number(t, a.Terms*underflowsEach*floor(t))))
	finite := ir.Apply(ir.OpLt, size, ir.Number(t, math.Inf(1)))
	a.Spoil(ir.Apply(ir.OpNot, ir.Apply(ir.OpAnd, finite, ir.Apply(ir.OpOr, small, empty))))
}

// side returns what names the states of the earlier piece (0) or of the later (1).
func side(s int) func(ir.DType, int) *ir.Expr {
	if s == 0 {
		return ir.Acc
	}
	return ir.Param
}
