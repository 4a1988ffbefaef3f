// Package narrow takes the terms of a sum of products two at a time.
//
// Two maps pack each operand into pairs of 16-bit values, and the fold becomes
// one of dot products. Term j is paired with term j + n/2, and not with its
// neighbor, so that packing reads contiguous elements in any layout.
package narrow

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/draft"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// BF16 returns the form of an F32 sum of products whose operands are rounded
// to BF16, with the declarations that allow it, or nil.
func BF16(f *draft.Fold) (*properties.BoundedEquiv, rules.Trail) {
	if !isSumOfProducts(f, ir.F32) {
		return nil, nil
	}
	// Each term has two rounded operands. The sum rounds no more often than the source's.
	u := ir.BF16.Roundoff()
	return inPairs(f, "bf", ir.OpDotBF16, roundedToBF16, u*(2+u))
}

// I16 returns the form of an I32 sum of products whose operands fit in 16 bits,
// with the declarations that allow it, or nil.
func I16(f *draft.Fold) (*properties.BoundedEquiv, rules.Trail) {
	if !isSumOfProducts(f, ir.I32) || !fitsI16(f, f.Term.Args[0]) || !fitsI16(f, f.Term.Args[1]) {
		return nil, nil
	}
	return inPairs(f, "i16", ir.OpDotI16, func(x *ir.Expr) *ir.Expr { return with(ir.OpShl, x, halfBits) }, 0)
}

func isSumOfProducts(f *draft.Fold, t ir.DType) bool {
	return f.Type() == t && f.Op == ir.OpAdd && f.Term.Op == ir.OpMul
}

// An encoding returns an I32 with a value in its high half, and zeros in the other.
type encoding func(*ir.Expr) *ir.Expr

// A pairing is a form that is being written.
type pairing struct {
	*draft.Fold
	draft  *draft.Draft
	encode encoding
	paired int // the source's loop
	pair   int // the loop that takes its place
}

func inPairs(f *draft.Fold, name string, dot ir.Op, encode encoding, drift float64) (*properties.BoundedEquiv, rules.Trail) {
	a, b := f.Term.Args[0], f.Term.Args[1]
	slides, candidates := [2][]draft.Slide{windows(f, a), windows(f, b)}, f.Stage.Reductions()&a.Loops()&b.Loops()
	for _, s := range slices.Concat(slides[:]...) {
		candidates &^= s.Loops()
	}
	// Unless some operand is used more than once, packing costs more than it saves.
	if candidates == 0 || a.Loops()&b.Loops() == f.Stage.AllLoops() {
		return nil, nil
	}
	p := &pairing{Fold: f, draft: draft.New(f, name), encode: encode}
	p.paired = slices.MaxFunc(draft.List(candidates), func(i, j int) int { return cmp.Compare(f.Extent(i), f.Extent(j)) })
	p.pair = p.draft.Loop(p.pairs())

	step := ir.Apply(dot, p.pack("a", a, slides[0]), p.pack("b", b, slides[1]), ir.Acc(f.Type(), 0))
	over := draft.List(f.Stage.Reductions())
	over[slices.Index(over, p.paired)] = p.pair
	return &properties.BoundedEquiv{Stages: p.draft.Finish(over, step), Drift: drift, Fidelity: properties.KeepsSigns}, f.Grounds()
}

// windows returns the slides of an operand that take some value more than once.
func windows(f *draft.Fold, e *ir.Expr) []draft.Slide {
	return slices.DeleteFunc(f.Slides(e), func(s draft.Slide) bool { return float64(s.Extent) == f.Points(s.Loops()) })
}

func (p *pairing) pairs() int { return (p.Extent(p.paired) + 1) / 2 }

// pack adds the map of an operand's pairs, and returns its read. The map has a
// dimension for each window, so that its elements are packed once, and one
// for each other loop, all in the order of the operand's own dimensions.
func (p *pairing) pack(suffix string, e *ir.Expr, slides []draft.Slide) *ir.Expr {
	dimOf, back := map[int]int{p.paired: p.pair}, draft.Values{}
	var order []ir.LoopSet
	for _, index := range draft.Indices(e) {
		order = append(order, ir.LoopsOf(index))
	}
	order = append(order, e.Loops())
	for _, s := range slides {
		dim := p.draft.Loop(s.Extent)
		for id := range s.Loops().All {
			dimOf[id] = dim
		}
		e, back[dim] = s.At(e, ir.Var(dim)), s.Index
	}
	var dims []int
	for _, id := range draft.List(order...) {
		// A new loop is never number 0.
		if dim := cmp.Or(dimOf[id], id); !slices.Contains(dims, dim) {
			dims = append(dims, dim)
		}
	}

	first, second := ir.Var(p.pair), ir.Var(p.pair).Plus(p.pairs())
	exists := []ir.Affine{ir.Fixed(p.Extent(p.paired) - 1).Sub(second)}
	high := p.encode(draft.Values{p.paired: first}.In(e))
	low := p.encode(draft.OrZero(exists, draft.Values{p.paired: second}.In(e)))
	return back.In(p.draft.Map(suffix, dims, ir.Apply(ir.OpOr, high, with(ir.OpShrU, low, halfBits))))
}
