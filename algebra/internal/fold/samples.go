package fold

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// A trial cuts short sequences into pieces, merges the pieces, and compares
// the result with the uncut fold. Its values are few, so that ties, zeros of
// both signs and NaN meet often. That settles a body that only compares and
// chooses. Any other could hide a case that no trial draws: behind a constant,
// or behind a function such as floor, which makes ties of unequal values. So a
// body is refused if it has a constant or a function that the summary has not.

const (
	trials       = 600 // so that a case which one trial in 50 draws is missed less than once in 100,000
	pieces       = 3   // the fewest in which a merged state is merged again
	longestPiece = 3   // a first element, one that replaces it, and a tie
)

// passes reports whether the proposal merges its body, for all values of the
// inputs.
func (p *proposal) passes(inputs []*ir.Expr) bool {
	steps, types, ok := isolate(p.steps, inputs)
	if !ok || !p.knowsConstants(steps) || !p.knowsFunctions(steps) {
		return false
	}
	step, merge := compile(steps), compile(p.merge.Merge)
	// A summary that never rounds may well be exact without being declared so.
	rounds := func(e *ir.Expr) bool { return accuracy.Roundings(e) > 0 }
	p.merge.Exact = p.summary.Exact || !slices.ContainsFunc(slices.Concat(steps, p.merge.Merge), rounds)
	if p.merge.Exact && p.survives(step, merge, types) {
		return true
	}
	p.merge.Exact = false
	return !p.summary.Exact && p.survives(step, merge, types)
}

// survives runs the trials, and notes whether the pieces could also be swapped.
func (p *proposal) survives(step, merge *formula, types []ir.DType) bool {
	random, identity := rand.New(rand.NewPCG(1, 1)), make([]uint64, len(p.steps))
	p.commutes = !p.summary.Ordered
	for i, e := range p.merge.Identity {
		identity[i] = e.Bits
	}
	element := make([]uint64, len(types))
	for trial := range trials {
		whole := slices.Clone(identity)
		for i, init := range p.inits {
			switch {
			case trial%4 == 0: // a piece of a longer fold starts from the identity
			case init != nil:
				whole[i] = init.Bits
			default:
				whole[i] = p.draw(random, p.steps[i].Type)
			}
		}
		merged, before := whole, identity
		for range pieces {
			piece := identity
			for range random.IntN(longestPiece + 1) {
				for i, t := range types {
					element[i] = p.draw(random, t)
				}
				whole, piece = step.run(whole, element), step.run(piece, element)
			}
			if merged = merge.run(merged, piece); !p.agree(whole, merged) {
				return false
			}
			p.commutes, before = p.commutes && p.agree(merge.run(before, piece), merge.run(piece, before)), piece
		}
	}
	return true
}

// isolate returns the steps with a placeholder of its own for each input, and
// the types of those. It fails if the steps read anything but through an input.
func isolate(steps, inputs []*ir.Expr) (isolated []*ir.Expr, types []ir.DType, ok bool) {
	done, ok := map[ir.Key]*ir.Expr{}, true
	for _, input := range inputs {
		if input.Op == ir.OpNot {
			input = input.Args[0]
		}
		if done[input.Key()] == nil && (input.Op != ir.OpConst || input.Type != ir.I1) {
			done[input.Key()], types = ir.Param(input.Type, len(types)), append(types, input.Type)
		}
	}
	for _, step := range steps {
		isolated = append(isolated, rules.Replace(step, done, func(e *ir.Expr) *ir.Expr {
			ok = ok && (e.Op >= ir.OpAdd || e.Op == ir.OpConst || e.Op == ir.OpAcc)
			return e
		}))
	}
	return isolated, types, ok
}

// landmarks returns -1, 0, 1 and the constants of a summary's step.
func landmarks(summary *properties.DeclaredSummary) []float64 {
	known := []float64{-1, 0, 1}
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpConst {
			known = append(known, e.Type.Float(e.Bits))
		}
	}, summary.Step...)
	return known
}

// knowsConstants reports whether every constant in the steps is a landmark.
func (p *proposal) knowsConstants(steps []*ir.Expr) bool {
	all := true
	ir.Walk(func(e *ir.Expr) {
		same := func(v float64) bool { return e.Type.FromFloat(v) == e.Bits || v == e.Type.Float(e.Bits) }
		all = all && (e.Op != ir.OpConst || slices.ContainsFunc(p.landmarks, same))
	}, steps...)
	return all
}

// Operations that may be spelt in terms of one another.
var (
	choices    = []ir.Op{ir.OpSelect, ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpMaxU, ir.OpMinU, ir.OpNeg, ir.OpAbs}
	arithmetic = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpFMA}
)

// knowsFunctions reports whether every operation in the steps compares, chooses,
// or is of a kind that the summary's step has.
func (p *proposal) knowsFunctions(steps []*ir.Expr) bool {
	known, all := slices.Clone(choices), true
	ir.Walk(func(e *ir.Expr) {
		if known = append(known, e.Op); slices.Contains(arithmetic, e.Op) {
			known = append(known, arithmetic...)
		}
	}, p.summary.Step...)
	ir.Walk(func(e *ir.Expr) {
		logic := e.Op.IsComparison() || e.Type == ir.I1 && e.Op >= ir.OpAdd && e.Args[0].Type == ir.I1
		all = all && (e.Op < ir.OpAdd || logic || ring.Widens(e) || slices.Contains(known, e.Op))
	}, steps...)
	return all
}

// draw returns a small number, at times about a landmark, or for an exact merge often a corner of the type.
func (p *proposal) draw(random *rand.Rand, t ir.DType) uint64 {
	small := float64(random.IntN(7) - 3)
	if landmark := p.landmarks[random.IntN(len(p.landmarks))]; random.IntN(4) == 0 && math.Abs(landmark) < math.Ldexp(1, t.Bits()-2) {
		small = landmark + small/2
	}
	switch {
	case !p.merge.Exact || random.IntN(2) == 0:
		return t.FromFloat(small)
	case t.IsFloat():
		corners := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), random.NormFloat64() * 1e3}
		return t.FromFloat(corners[random.IntN(len(corners))])
	}
	corners := []int64{-1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1, random.Int64()}
	return t.FromInt(corners[random.IntN(len(corners))])
}

// agree compares the states that the stage itself has.
func (p *proposal) agree(a, b []uint64) bool {
	return agree(p.steps[:len(a)-len(p.names)], a, b, p.merge.Exact)
}

// agree compares two values of each step.
func agree(steps []*ir.Expr, a, b []uint64, exactly bool) bool {
	for i, step := range steps {
		t := step.Type
		x, y := t.Float(a[i]), t.Float(b[i])
		near := !exactly && t.IsFloat() && math.Abs(x-y) <= math.Sqrt(t.Roundoff())*max(math.Abs(x), 1)
		if a[i] != b[i] && !near && (!math.IsNaN(x) || !math.IsNaN(y)) {
			return false
		}
	}
	return true
}

// A formula is expressions in accumulators and placeholders, laid out to be run many times.
type formula struct {
	nodes   []*ir.Expr
	args    [][]int
	results []int
	values  []uint64
}

func compile(roots []*ir.Expr) *formula {
	f, at := &formula{}, map[ir.Key]int{}
	expanded := make([]*ir.Expr, len(roots))
	for i, e := range roots {
		expanded[i] = elementary.Expand(e)
	}
	ir.Walk(func(e *ir.Expr) {
		var args []int
		for _, arg := range e.Args {
			args = append(args, at[arg.Key()])
		}
		at[e.Key()], f.nodes, f.args = len(f.nodes), append(f.nodes, e), append(f.args, args)
	}, expanded...)
	for _, e := range expanded {
		f.results = append(f.results, at[e.Key()])
	}
	f.values = make([]uint64, len(f.nodes))
	return f
}

func (f *formula) run(accs, params []uint64) []uint64 {
	var operands [3]uint64
	for i, e := range f.nodes {
		switch e.Op {
		case ir.OpConst:
			f.values[i] = e.Bits
		case ir.OpAcc:
			f.values[i] = accs[e.Bits]
		case ir.OpParam:
			f.values[i] = params[e.Bits]
		default:
			for k, arg := range f.args[i] {
				operands[k] = f.values[arg]
			}
			f.values[i] = interp.Apply(e.Op, e.Type, e.Args[0].Type, operands[:len(e.Args)]...)
		}
	}
	results := make([]uint64, len(f.results))
	for i, at := range f.results {
		results[i] = f.values[at]
	}
	return results
}
