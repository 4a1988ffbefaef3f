// Package support finds where the terms of a fold are its identity, so that they need not be visited.
//
// Suppose that some value is known throughout a block of an axis: a condition is false, or an
// element of a mask is zero or far below zero. Interval arithmetic carries that through the stages
// (interval.go), and takes of each operand that it meets only that it is bounded. If every term then
// changes nothing, that is a [Mask]: the supposition and the bounds, all to be tested at run time.
//
// The state of a fold is taken to be its last, as if the masked blocks came after all others. So a
// score of -1e9 is masked if the maximum ends far above that, and a row that is masked throughout is not.
//
// Where the terms that count can be listed, the fold has a form that visits only those: [Band] for a range
// of fixed width, [Phases] for a lattice, and [Gather] and [Scatter] for an equality with the data.
package support

import (
	"math"
	"slices"
	"sort"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A Step is a regular stage that runs for each block of an axis.
type Step struct {
	Stage   *ir.Stage
	Along   ir.LoopSet // its loops along the axis
	Carries bool       // whether it folds from one block to the next
}

// A Bound says that a value in the loops of a step is between two numbers, both included. True is -1.
type Bound struct {
	Step   int
	Value  *ir.Expr
	Lo, Hi float64
	// Region is where the bound holds, if the indices alone decide that.
	Region *Region
}

// A Mask is bounds under which a block changes no state.
type Mask struct {
	Where    []Bound // what sets the block apart
	Operands []Bound // what holds of nearly any block
	Last     []Bound // of the states after the last block, and of what all blocks share
}

// IsAffine reports whether the indices alone decide which blocks the mask sets apart.
func (m Mask) IsAffine() bool {
	return !slices.ContainsFunc(m.Where, func(b Bound) bool { return b.Region == nil })
}

const (
	// mostMasks bounds the tests before a block, and mostSuspects the search for them.
	mostMasks, mostSuspects = 4, 16
	// Operands are bounded by a power of two between these. Ordinary data would be over a lower one.
	leastPower, greatestPower = 3, 1024
)

// Masks returns the masks of some steps, the affine ones first. Producer gives the stage of a tensor, or nil.
func Masks(book *rules.Book, steps []Step, producer func(*ir.Tensor) *ir.Stage) (masks []Mask) {
	b := newBlock(book, steps, producer)
	if b == nil {
		return nil
	}
	var taken []*suspect
	for _, s := range b.suspects() {
		if slices.ContainsFunc(taken, s.addsNothingTo) {
			continue
		}
		var failed []span
		for _, values := range s.values {
			if slices.ContainsFunc(failed, values.covers) {
				continue
			} else if m, ok := b.widest(s, values); ok {
				masks, taken = append(masks, m), append(taken, s)
			} else {
				failed = append(failed, values)
			}
		}
	}
	sort.SliceStable(masks, func(i, j int) bool { return masks[i].IsAffine() && !masks[j].IsAffine() })
	return masks[:min(len(masks), mostMasks)]
}

// A block is the steps, each with what its outputs store or fold.
type block struct {
	steps     []Step
	values    [][]*ir.Expr       // of a map, or the terms of a fold; nil for a step that is neither
	combiners [][]*fold.Combiner // of a fold
	written   map[*ir.Tensor]*Step
	producer  func(*ir.Tensor) *ir.Stage

	hasFold, hasExtreme bool // one within the block, and a maximum or a minimum across blocks

	// What the current trial has found.
	stored map[*ir.Tensor]outcome
	seen   map[place]outcome
}

// newBlock returns nil if the blocks cannot be taken in any order.
func newBlock(book *rules.Book, steps []Step, producer func(*ir.Tensor) *ir.Stage) *block {
	formulas := formulas{producer, map[*ir.Tensor]*ir.Expr{}}
	b := &block{steps: steps, values: make([][]*ir.Expr, len(steps)), combiners: make([][]*fold.Combiner, len(steps)), written: map[*ir.Tensor]*Step{}, producer: producer}
	b.stored, b.seen = map[*ir.Tensor]outcome{}, map[place]outcome{}
	for i, s := range steps {
		isMap := s.Stage.IsMap()
		if !isMap {
			b.combiners[i], _ = fold.Combiners(book, s.Stage)
		}
		if s.Carries && (b.combiners[i] == nil || slices.ContainsFunc(b.combiners[i], func(c *fold.Combiner) bool { return !c.Commutes })) {
			return nil
		}
		for j, out := range s.Stage.Outputs {
			if b.written[out.Tensor] = &steps[i]; isMap {
				b.values[i] = append(b.values[i], formulas.in(out.Value))
			} else if b.combiners[i] != nil {
				b.values[i] = append(b.values[i], formulas.in(b.combiners[i][j].Term))
			}
		}
	}
	return b
}

// isReady reports whether a value can be computed without running the block.
func (b *block) isReady(e *ir.Expr) bool {
	return !rules.Contains(e, func(e *ir.Expr) bool { return b.written[e.Tensor] != nil })
}

// isTestable reports whether a value in a step can be computed before the block, or else from the last states.
func (b *block) isTestable(step int, e *ir.Expr) bool {
	return b.isReady(e) || e.Loops()&b.steps[step].Along == 0 && !rules.Contains(e, func(e *ir.Expr) bool {
		s := b.written[e.Tensor]
		return s != nil && (!s.Carries || e.Op != ir.OpRead)
	})
}

// widest returns the mask of a supposition that asks the least of the operands.
func (b *block) widest(s *suspect, values span) (m Mask, ok bool) {
	power, finite := leastPower, map[*ir.Tensor]bool{}
	holds := func() bool {
		trial := trial{block: b, suspect: s, supposed: values, limit: math.Ldexp(1, power), finite: finite}
		wider, holds := trial.run()
		if holds {
			m = wider
		}
		return holds
	}
	if !holds() {
		return m, false
	}
	for step := greatestPower / 2; step > 0; step /= 2 {
		if power += step; !holds() {
			power -= step
		}
	}
	for _, bound := range slices.Concat(m.Operands, m.Last) {
		if t := bound.Value.Tensor; t != nil && !finite[t] {
			finite[t] = true
			finite[t] = holds()
		}
	}
	return m, len(m.Where) > 0
}

// formulas sees through the tensors that are made of indices alone, as a stored causal mask is.
type formulas struct {
	producer func(*ir.Tensor) *ir.Stage
	known    map[*ir.Tensor]*ir.Expr // over the tensor's own coordinates, or nil
}

// deepestFormula is through how many maps a formula is followed.
const deepestFormula = 12

func (f formulas) in(e *ir.Expr) *ir.Expr { return f.within(e, deepestFormula) }

func (f formulas) within(e *ir.Expr, depth int) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpRead || depth == 0 || f.of(e.Tensor, depth) == nil {
			return e
		}
		return f.known[e.Tensor].Subst(e.Index)
	})
}

func (f formulas) of(t *ir.Tensor, depth int) *ir.Expr {
	if _, asked := f.known[t]; !asked {
		f.known[t] = nil
		if s := f.producer(t); s != nil && s.IsMap() {
			if e := f.within(s.At(t, ir.Vars(len(t.Shape))), depth-1); !readsData(e) {
				f.known[t] = e
			}
		}
	}
	return f.known[t]
}

func readsData(e *ir.Expr) bool {
	return rules.Contains(e, func(e *ir.Expr) bool { return e.Tensor != nil })
}
