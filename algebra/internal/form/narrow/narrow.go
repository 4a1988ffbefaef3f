// Package narrow takes the terms of a sum of products several at a time, as an [ir.Dot] does.
//
// Two maps pack each operand into 32-bit words, and the fold becomes one of dot
// products. With n words, word j holds terms j, j + n and so on, and not
// neighbors, so that packing reads contiguous elements in any layout.
package narrow

import (
	"cmp"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Form returns the form of a sum of products that uses a dot product, with the
// declarations that allow it, or nil. Floats are rounded to its elements, and integers must fit them.
func Form(f *form.Fold, op ir.Op) (*properties.BoundedEquiv, rules.Citations) {
	d := op.Info().Dot
	if f.Type() != d.Sum || f.Op != ir.OpAdd || f.Term.Op != ir.OpMul || !isSized(f, f.Stage.Reductions()) || len(f.Stage.Loops) > ir.MaxLoops/2 {
		return nil, nil
	}
	a, b, offset, ok := operands(f, d)
	if !ok {
		return nil, nil
	}
	slides, candidates := [2][]form.Slide{windows(f, a), windows(f, b)}, f.Stage.Reductions()&a.Loops()&b.Loops()
	for _, s := range slices.Concat(slides[:]...) {
		candidates &^= s.Loops()
	}
	// Unless some operand is used more than once, packing costs more than it saves.
	if candidates == 0 || a.Loops()&b.Loops() == f.Stage.AllLoops() {
		return nil, nil
	}
	p := &packing{Fold: f, Dot: d, builder: form.NewBuilder(f, d.Tag)}
	p.packed = slices.MaxFunc(form.List(candidates), func(i, j int) int { return cmp.Compare(f.Extent(i), f.Extent(j)) })
	p.word = p.builder.Loop(p.words())
	over := form.List(f.Stage.Reductions())
	over[slices.Index(over, p.packed)] = p.word

	acc := ir.Acc(d.Sum, 0)
	wordsOfA, wordsOfB := p.pack("a", a, slides[0]), p.pack("b", b, slides[1])
	step := ir.Apply(op, wordsOfA, wordsOfB, acc)
	if offset != 0 { // Σ (a + offset) b is Σ a b + offset Σ b
		zero, ones := ir.Const(d.Sum, 0), ir.Const(ir.I32, math.MaxUint32/d.Elem.FromInt(-1))
		dims := form.List(f.Parallel())
		sumOfB := p.builder.Fold("sum", form.List(f.Parallel()&b.Loops()), over, ir.Apply(op, ones, wordsOfB, acc), zero)
		products := p.builder.Fold("dot", dims, over, step, zero)
		over, step = nil, ir.Apply(ir.OpAdd, acc, ir.Apply(ir.OpAdd, products, with(ir.OpMul, sumOfB, ir.I32.FromInt(offset))))
	}
	// Each term has two rounded operands. The sum rounds no more often than the source's.
	u := d.Elem.Roundoff()
	return &properties.BoundedEquiv{Stages: p.builder.Finish(over, step), Drift: u * (2 + u), Fidelity: properties.KeepsSigns}, f.Grounds()
}

// isSized reports whether some loops have known sizes, and are not empty.
func isSized(f *form.Fold, loops ir.LoopSet) bool {
	return !slices.ContainsFunc(form.List(loops), func(id int) bool { return !f.Stage.Loops[id].Hi.IsFixed() || f.Extent(id) < 1 })
}

// operands returns a term's factors as a + offset and b, in the order in which they fit a dot
// product. An offset lets a signed factor be an unsigned operand; it is used only if it is needed.
func operands(f *form.Fold, d *ir.Dot) (a, b *ir.Expr, offset int64, ok bool) {
	x, y := f.Term.Args[0], f.Term.Args[1]
	if d.Elem.IsFloat() {
		return x, y, 0, true
	}
	ranges := f.Book.Ranges(nil)
	fits := func(operand int, e *ir.Expr, offset float64) bool {
		r, whole := ranges.Of(e), rules.Whole(d.Elem)
		if d.Unsigned[operand] {
			whole.Lo, whole.Hi = 0, whole.Hi-whole.Lo
		}
		return r.Lo-offset >= whole.Lo && r.Hi-offset <= whole.Hi
	}
	orders := [][2]*ir.Expr{{x, y}, {y, x}}
	for _, o := range orders {
		if fits(0, o[0], 0) && fits(1, o[1], 0) {
			return o[0], o[1], 0, true
		}
	}
	for _, o := range orders {
		if least := ranges.Of(o[0]).Lo; d.Unsigned[0] && fits(0, o[0], least) && fits(1, o[1], 0) {
			return with(ir.OpSub, o[0], ir.I32.FromInt(int64(least))), o[1], int64(least), true
		}
	}
	return nil, nil, 0, false
}

// A packing is a form that is being written.
type packing struct {
	*form.Fold
	*ir.Dot
	builder *form.Builder
	packed  int // the source's loop
	word    int // the loop that takes its place
}

// windows returns the slides of an operand that take some value more than once.
func windows(f *form.Fold, e *ir.Expr) []form.Slide {
	return slices.DeleteFunc(f.Slides(e), func(s form.Slide) bool { return !isSized(f, s.Loops()) || float64(s.Extent) == f.Points(s.Loops()) })
}

func (p *packing) words() int { return (p.Extent(p.packed) + p.Group() - 1) / p.Group() }

// encode returns an I32 with a value as its highest element, and zeros in the others.
func (p *packing) encode(x *ir.Expr) *ir.Expr {
	if p.Elem == ir.BF16 {
		return roundedToBF16(x)
	}
	return with(ir.OpShl, x, uint64(ir.I32.Bits()-p.Elem.Bits()))
}

// pack adds the map of an operand's words, and returns its read. The map has a
// dimension for each window, so that its elements are packed once, and one
// for each other loop, all in the order of the operand's own dimensions.
func (p *packing) pack(suffix string, e *ir.Expr, slides []form.Slide) *ir.Expr {
	dimOf, back := map[int]int{p.packed: p.word}, form.Values{}
	var order []ir.LoopSet
	for _, index := range form.Indices(e) {
		order = append(order, ir.LoopsOf(index))
	}
	order = append(order, e.Loops())
	for _, s := range slides {
		dim := p.builder.Loop(s.Extent)
		for id := range s.Loops().All {
			dimOf[id] = dim
		}
		e, back[dim] = s.At(e, ir.Var(dim)), s.Index
	}
	var dims []int
	for _, id := range form.List(order...) {
		// A new loop is never number 0.
		if dim := cmp.Or(dimOf[id], id); !slices.Contains(dims, dim) {
			dims = append(dims, dim)
		}
	}

	word := p.encode(form.Values{p.packed: ir.Var(p.word)}.In(e))
	for i := 1; i < p.Group(); i++ {
		term := ir.Var(p.word).Plus(i * p.words())
		exists := []ir.Affine{ir.Fixed(p.Extent(p.packed) - 1).Sub(term)}
		element := p.encode(form.OrZero(exists, form.Values{p.packed: term}.In(e)))
		word = ir.Apply(ir.OpOr, word, with(ir.OpShrU, element, uint64(i*p.Elem.Bits())))
	}
	return back.In(p.builder.Map(suffix, dims, word))
}
