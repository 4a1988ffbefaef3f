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
	t := trial{compile(steps), compile(p.merge.Merge), types, trials, longestPiece, p.draw, func([]uint64) bool { return false }}
	// A summary that never rounds may well be exact without being declared so.
	rounds := func(e *ir.Expr) bool { return accuracy.Roundings(e) > 0 }
	p.merge.Exact, p.commutes = p.summary.Exact || !slices.ContainsFunc(slices.Concat(steps, p.merge.Merge), rounds), !p.summary.Ordered
	if p.merge.Exact && p.survives(t) {
		return true
	}
	if p.merge.Exact, p.commutes = false, !p.summary.Ordered; p.summary.Exact || !p.survives(t) {
		return false
	}
	// Laws say nothing of NaN and infinities. A guard sees those that reach a result, and no others may matter.
	t.draw, t.excused = p.drawNotFinite, p.isNotFinite
	p.dropsNaN = !p.survives(t)
	return true
}

// A trial is a way to test a proposal.
type trial struct {
	step, merge     *formula
	types           []ir.DType // of an element's values
	rounds, longest int        // how many sequences are drawn, and the most elements in a piece
	draw            func(random *rand.Rand, round int, t ir.DType) uint64
	excused         func(state []uint64) bool // whether a guard would fail on it
}

// survives runs a trial, and notes if the pieces could not also be swapped.
func (p *proposal) survives(t trial) bool {
	random, identity := rand.New(rand.NewPCG(1, 1)), make([]uint64, len(p.steps))
	for i, e := range p.merge.Identity {
		identity[i] = e.Bits
	}
	agree := func(want, got []uint64) bool { return t.excused(got) || p.agree(want, got) }
	element := make([]uint64, len(t.types))
	for round := range t.rounds {
		whole := slices.Clone(identity)
		for i, init := range p.inits {
			switch {
			case round%4 == 0: // a piece of a longer fold starts from the identity
			case init != nil:
				whole[i] = init.Bits
			default:
				whole[i] = t.draw(random, round, p.steps[i].Type)
			}
		}
		merged, before := whole, identity
		for range pieces {
			piece := identity
			for range random.IntN(t.longest + 1) {
				for i, of := range t.types {
					element[i] = t.draw(random, round, of)
				}
				whole, piece = t.step.run(whole, element), t.step.run(piece, element)
			}
			if merged = t.merge.run(merged, piece); !agree(whole, merged) {
				return false
			}
			if p.commutes {
				inOrder := t.merge.run(before, piece)
				p.commutes = t.excused(inOrder) || agree(inOrder, t.merge.run(piece, before))
			}
			before = piece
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

// landmarks returns -1, 0, 1 and the constants of a summary's step and initial state.
func landmarks(summary *properties.DeclaredSummary) []float64 {
	known := []float64{-1, 0, 1}
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpConst {
			known = append(known, e.Type.Float(e.Bits))
		}
	}, slices.Concat(summary.Step, summary.Init)...)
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
	choices  = []ir.Op{ir.OpSelect, ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpMaxU, ir.OpMinU, ir.OpNeg, ir.OpAbs}
	families = [][]ir.Op{{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpFMA}, {ir.OpLog, ir.OpLog1p}, {ir.OpExp, ir.OpExpm1}}
)

// knowsFunctions reports whether every operation in the steps compares, chooses,
// or is of a kind that the summary's step has.
func (p *proposal) knowsFunctions(steps []*ir.Expr) bool {
	known, all := slices.Clone(choices), true
	ir.Walk(func(e *ir.Expr) {
		known = append(known, e.Op)
		for _, family := range families {
			if slices.Contains(family, e.Op) {
				known = append(known, family...)
			}
		}
	}, p.summary.Step...)
	ir.Walk(func(e *ir.Expr) {
		logic := e.Op.IsComparison() || e.Type == ir.I1 && e.Op >= ir.OpAdd && e.Args[0].Type == ir.I1
		all = all && (e.Op < ir.OpAdd || logic || ring.Widens(e) || slices.Contains(known, e.Op))
	}, steps...)
	return all
}

// draw returns a small number, at times about a landmark, or for an exact merge often a corner of the type.
func (p *proposal) draw(random *rand.Rand, _ int, t ir.DType) uint64 {
	small := float64(random.IntN(7) - 3)
	if landmark := p.landmarks[random.IntN(len(p.landmarks))]; random.IntN(4) == 0 && math.Abs(landmark) < math.Ldexp(1, t.Bits()-2) {
		small = landmark + small/2
	}
	if !p.merge.Exact || random.IntN(2) == 0 {
		return t.FromFloat(small)
	}
	return corner(random, t)
}

// drawNotFinite returns about one float in a sequence that is not finite.
func (p *proposal) drawNotFinite(random *rand.Rand, round int, t ir.DType) uint64 {
	if t.IsFloat() && random.IntN(pieces*longestPiece/2) == 0 {
		return t.FromFloat([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[random.IntN(3)])
	}
	return p.draw(random, round, t)
}

// isNotFinite reports whether a state that the stage itself has is not finite.
func (p *proposal) isNotFinite(state []uint64) bool {
	for i, step := range p.steps[:len(state)-len(p.names)] {
		if !(math.Abs(step.Type.Float(state[i])) <= math.MaxFloat64) {
			return true
		}
	}
	return false
}

func corner(random *rand.Rand, t ir.DType) uint64 {
	if t.IsFloat() {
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
