package algebra_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
)

// values holds the contents of tensors, as the interpreter computes them.
type values map[*ir.Tensor]*ir.Array

// run adds the outputs of stages to the values. It fails if one reads what is not there.
func (v values) run(t testing.TB, stages ...*ir.Stage) values {
	t.Helper()
	for _, s := range stages {
		g, args := &ir.Graph{Stages: []*ir.Stage{s}}, []*ir.Array{}
		for _, in := range s.Inputs() {
			if in.Data != nil || s.Defines(in) {
				continue
			}
			if v[in] == nil {
				t.Fatalf("%s is read before it is defined, by\n%s", in.Name, s)
			}
			g.Args, args = append(g.Args, ir.Port{Tensor: in, Shape: in.Shape}), append(args, v[in])
		}
		for _, out := range s.Outputs {
			g.Results = append(g.Results, ir.Port{Tensor: out.Tensor, Shape: out.Tensor.Shape})
		}
		results, err := interp.Run(t.Context(), g, args)
		if err != nil {
			t.Fatalf("%v, in\n%s", err, s)
		}
		for i, out := range s.Outputs {
			v[out.Tensor] = results[i]
		}
	}
	return v
}

// asWritten returns every tensor of a graph.
func asWritten(t testing.TB, g *ir.Graph, args []*ir.Array) values {
	t.Helper()
	v := values{}
	for i, arg := range g.Args {
		shape, _ := arg.Tensor.Sizes()
		v[arg.Tensor] = &ir.Array{Type: args[i].Type, Shape: shape, Data: args[i].Data}
	}
	return v.run(t, g.Stages...)
}

// narrow returns a stage that runs one of its loops over [lo, hi) only.
func narrow(s *ir.Stage, axis, lo, hi int) *ir.Stage {
	part, vars := *s, ir.Vars(len(s.Loops))
	part.Loops, part.Outputs = slices.Clone(s.Loops), slices.Clone(s.Outputs)
	part.Loops[axis].Hi, vars[axis] = ir.Fixed(hi-lo), vars[axis].Plus(lo)
	for i, out := range part.Outputs {
		part.Outputs[i].Value = out.Value.Subst(vars)
	}
	return &part
}

// inOnePass runs a chain's summary in blocks, and those in pieces that it joins.
// It reports whether the guard held. It may read only what does not depend on the chain.
func inOnePass(t testing.TB, c *algebra.Chain, written values, block, pieces int) (_ values, guarded bool) {
	t.Helper()
	early := maps.Clone(written)
	for _, s := range slices.Concat(c.Folds, c.Between) {
		for _, out := range s.Outputs {
			delete(early, out.Tensor)
		}
	}
	n := c.Folds[0].Loops[c.Axes[0]].Hi.Const
	var state values
	for piece := range pieces {
		next := runBlocks(t, c.Summary.Steps, maps.Clone(early), n*piece/pieces, n*(piece+1)/pieces, block)
		if piece > 0 {
			both := maps.Clone(early)
			for _, s := range c.Summary.Join.State {
				both[s.Left], both[s.Right] = state[s.Tensor], next[s.Tensor]
			}
			next = both.run(t, c.Summary.Join.Stages...)
		}
		state = next
	}
	state.run(t, c.Summary.Finish...)
	return state, !slices.ContainsFunc(c.Summary.Finite, func(t *ir.Tensor) bool { return !allFinite(state[t]) })
}

func runBlocks(t testing.TB, steps []properties.Step, v values, lo, hi, block int) values {
	t.Helper()
	for start := lo; start < hi; start += block {
		old := map[*ir.Tensor]*ir.Tensor{}
		for _, step := range steps {
			for _, out := range step.Stage.Outputs {
				before := &ir.Tensor{Name: out.Tensor.Name + ".before", Type: out.Tensor.Type, Shape: out.Tensor.Shape}
				if old[out.Tensor], v[before] = before, v[out.Tensor]; start == lo {
					v[before] = rubbish(before)
				}
				delete(v, out.Tensor)
			}
		}
		for _, step := range steps {
			s := step.Stage.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
				return e.Rewrite(func(e *ir.Expr) *ir.Expr {
					switch {
					case e.Op == ir.OpPrevious:
						return ir.Read(old[e.Tensor], e.Index...)
					case e.Op == ir.OpFirstBlock && start == lo:
						return ir.Const(ir.I1, 1)
					case e.Op == ir.OpFirstBlock:
						return ir.Const(ir.I1, 0)
					}
					return e
				})
			})
			if step.Axis < 0 {
				v.run(t, s)
			} else {
				runPiece(t, v, narrow(s, step.Axis, start, min(start+block, hi)))
			}
		}
		for _, before := range old {
			delete(v, before)
		}
	}
	return v
}

// runPiece runs a fold as the realizer does: from its identity, and then merged onto its initial value.
func runPiece(t testing.TB, v values, s *ir.Stage) {
	t.Helper()
	witness := algebra.New(properties.Prelude()).Of(s).Mergeable
	if witness == nil {
		v.run(t, s)
		return
	}
	var state []*ir.Expr
	for _, out := range s.Outputs {
		state = append(state, out.Init)
	}
	for i, e := range mergePiece(t, v, s, witness, state, "piece") {
		v.run(t, ir.NewMap(s.Outputs[i].Tensor, e))
	}
}

// mergePiece runs a fold from its identity, and returns that merged onto a state.
func mergePiece(t testing.TB, v values, s *ir.Stage, witness *properties.Mergeable, state []*ir.Expr, name string) (merged []*ir.Expr) {
	t.Helper()
	piece := *s
	piece.Outputs = slices.Clone(s.Outputs)
	for i, out := range s.Outputs {
		piece.Outputs[i].Init = witness.Identity[i]
		piece.Outputs[i].Tensor = &ir.Tensor{Name: out.Tensor.Name + name, Type: out.Tensor.Type, Shape: out.Tensor.Shape}
	}
	v.run(t, &piece)
	for _, merge := range witness.Merge {
		merged = append(merged, merge.Rewrite(func(e *ir.Expr) *ir.Expr {
			switch e.Op {
			case ir.OpAcc:
				return state[e.Bits]
			case ir.OpParam:
				later := piece.Outputs[e.Bits].Tensor
				return ir.Read(later, ir.Vars(len(later.Shape))...)
			default:
				return e
			}
		}))
	}
	return merged
}

// rubbish is what a state holds before the first block.
func rubbish(t *ir.Tensor) *ir.Array {
	shape, _ := t.Sizes()
	a := ir.NewArray(t.Type, shape...)
	for i := range a.Len() {
		a.SetBits(i, t.Type.FromInt(-1))
	}
	return a
}

func allFinite(a *ir.Array) bool {
	for i := range a.Len() {
		if v := a.Float(i); math.IsNaN(v) || math.IsInf(v, 0) {
			return false
		}
	}
	return true
}

// whole returns the chain that has every fold of a graph, or nil.
func whole(t testing.TB, theory *properties.Theory, g *ir.Graph) *algebra.Chain {
	t.Helper()
	folds := slices.DeleteFunc(slices.Clone(g.Stages), func(s *ir.Stage) bool { return s.Reductions() == 0 })
	for _, c := range chainsOf(t, theory, g) {
		if len(c.Folds) == len(folds) {
			return c
		}
	}
	return nil
}

// matrix returns rows of n values.
func matrix(t ir.DType, n int, at func(j int) float64) *ir.Array {
	a := ir.NewArray(t, rows, n)
	for i := range a.Len() {
		a.SetFloat(i, at(i%n))
	}
	return a
}

// thinning is one in how many cases a short test runs.
const thinning = 8

// runs returns how many of n random cases to run.
func runs(n int) int {
	if testing.Short() {
		return max(n/thinning, 1)
	}
	return n
}

// thinned returns the cases of a long table to run.
func thinned[V any](cases []V) (kept []V) {
	if !testing.Short() {
		return cases
	}
	for some := range slices.Chunk(cases, thinning) {
		kept = append(kept, some[0])
	}
	return kept
}
