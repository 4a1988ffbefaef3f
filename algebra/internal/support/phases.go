package support

// A window that slides over data spread out with zeros, as that of a transposed convolution does, meets
// data only where y + k + c is a multiple of the stride s. Let k = s*K + p. Then the position has to
// be y = s*Y - p - c, and the data's index is Y + K, whatever the phase p. So the terms that count are
// those of a dense window, 1/s as long, with the phase as one more dimension of its results.

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A lattice is the points where position + dilation*tap + offset is a multiple of stride.
type lattice struct{ position, tap, dilation, offset, stride int }

// longestStride bounds the search for a dilation's inverse.
const longestStride = 1 << 10

// Phases returns the form of a fold that visits only the terms on a lattice, or nil.
func Phases(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	data, weight, lattices := spread(f)
	if lattices == nil || !f.HasTerms() {
		return nil, nil
	}
	b, acc := form.NewBuilder(f, "phases"), ir.Acc(f.Type(), 0)
	at, back := form.Values{}, form.Values{}
	dims, over := form.List(f.Parallel()), form.List(f.Stage.Reductions())
	var phases []int
	var slides, taps []ir.Affine
	for _, l := range lattices {
		first, last := l.coarse(f.Size(l.position))
		position, phase, tap := b.LoopTo(last.Plus(1-first)), b.Loop(l.stride), b.LoopTo(f.Size(l.tap).Plus(l.stride-1).FloorDiv(l.stride))
		at[l.tap] = ir.Var(tap).Times(l.stride).Add(ir.Var(phase))
		at[l.position] = ir.Var(position).Plus(first).Times(l.stride).Sub(ir.Var(phase).Times(l.dilation)).Plus(-l.offset)
		back[position], back[phase] = l.split(ir.Var(l.position).Plus(-first * l.stride))
		dims[slices.Index(dims, l.position)], over[slices.Index(over, l.tap)], phases = position, tap, append(phases, phase)

		// Both new loops run a little beyond the source's.
		lo, hi := b.Range(l.slide())
		if slides = append(slides, l.slide().Sub(lo), hi.Sub(l.slide())); !f.Size(l.position).IsFixed() {
			slides = append(slides, f.Size(l.position).Plus(-1))
		}
		taps = append(taps, f.Size(l.tap).Plus(-1).Sub(ir.Var(l.tap)))
	}
	term, leftOut := at.In(within(slices.Concat(slides, taps), data)), f.Identity
	if weight != nil {
		weights := at.In(form.OrZero(taps, weight))
		own := slices.DeleteFunc(slices.Concat(over, phases, dims), func(id int) bool { return !weights.Loops().Has(id) })
		term = ir.Apply(ir.OpMul, at.In(within(slides, data)), b.Map(".weights", own, weights))
		leftOut = ir.Apply(ir.OpMul, data.Args[1], weight)
	}
	verdict, equiv := start(f, b, leftOut)
	dims = slices.Concat(phases, dims)
	dense := b.Fold("", dims, over, ir.Apply(f.Op, acc, term), b.Initial(dims, verdict))
	equiv.Stages = b.Finish(nil, ir.Apply(f.Op, acc, back.In(dense)))
	return equiv, f.Grounds()
}

// within returns a guard with further conditions.
func within(conditions []ir.Affine, guard *ir.Expr) *ir.Expr {
	return ir.Guard(slices.Concat(guard.Index, conditions), guard.Args[0], guard.Args[1])
}

// spread returns a fold's term as guarded data, perhaps times a weight, and the lattices off which it is the identity.
func spread(f *form.Fold) (data, weight *ir.Expr, lattices []lattice) {
	data, weight = factors(f.Combiner)
	if data == nil {
		return nil, nil, nil
	}
	var taken ir.LoopSet
	for _, condition := range data.Index {
		l, ok := latticeOf(f, condition)
		if !ok || ir.LoopsOf(l.slide())&taken != 0 || weight != nil && weight.Loops().Has(l.position) {
			continue
		}
		if moved := (form.Values{l.position: l.slide(), l.tap: ir.Fixed(0)}); moved.In(data).Key() == data.Key() {
			lattices, taken = append(lattices, l), taken|ir.LoopsOf(l.slide())
		}
	}
	return data, weight, lattices
}

// factors returns a term as a guard, off which the term is the identity if the weight is finite.
func factors(c *fold.Combiner) (data, weight *ir.Expr) {
	identity := c.Identity.Type.Float(c.Identity.Bits)
	if data = outermost(c.Term); data.Op == ir.OpGuard && rules.IsConstant(data.Args[1], identity) {
		return data, nil
	}
	for side, arg := range c.Term.Args {
		if data = outermost(arg); c.Term.Op == ir.OpMul && identity == 0 && data.Op == ir.OpGuard && rules.IsConstant(data.Args[1], 0) {
			if slices.ContainsFunc(data.Index, func(a ir.Affine) bool { return len(a.Terms) == 1 && a.Terms[0].Kind == ir.TermMod }) {
				return data, c.Term.Args[1-side]
			}
		}
	}
	return nil, nil
}

// outermost moves the guard of a padded read out of its casts, and joins it with those within that pad alike.
func outermost(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpConvert, ir.OpConvertU:
		if g := outermost(e.Args[0]); g.Op == ir.OpGuard && rules.IsConstant(g.Args[1], 0) {
			return ir.Guard(g.Index, e.WithArgs(g.Args[0]), ir.Const(e.Type, 0))
		}
	case ir.OpGuard:
		if g := outermost(e.Args[0]); g.Op == ir.OpGuard && g.Args[1].Key() == e.Args[1].Key() {
			return within(e.Index, g)
		}
	default:
	}
	return e
}

// latticeOf returns the lattice of a condition that holds for one remainder alone.
func latticeOf(f *form.Fold, condition ir.Affine) (l lattice, ok bool) {
	if len(condition.Terms) != 1 || condition.Terms[0].Kind != ir.TermMod {
		return l, false
	}
	mod := condition.Terms[0]
	l = lattice{position: -1, tap: -1, offset: mod.Of.Const, stride: mod.By}
	if mod.Coef == 1 && condition.Const == 1-mod.By {
		l.offset++
	} else if mod.Coef != -1 || condition.Const != 0 {
		return l, false
	}
	for _, t := range mod.Of.Terms {
		if t.Kind == ir.TermVar && f.Parallel().Has(t.ID) && t.Coef == 1 {
			l.position = t.ID
		} else if t.Kind == ir.TermVar && !f.Parallel().Has(t.ID) {
			l.tap, l.dilation = t.ID, t.Coef
		}
	}
	return l, len(mod.Of.Terms) == 2 && l.position >= 0 && l.tap >= 0 && l.stride <= min(longestStride, f.Size(l.position).Nominal()) && l.inverse() > 0
}

func (l lattice) slide() ir.Affine { return ir.Var(l.position).Add(ir.Var(l.tap).Times(l.dilation)) }

// inverse returns what takes the dilation to -1, modulo the stride, or 0 if nothing does.
func (l lattice) inverse() int {
	for n := 1; n < l.stride; n++ {
		if (n*l.dilation+1)%l.stride == 0 {
			return n
		}
	}
	return 0
}

// split returns a position of the source as one of the dense window, and a phase.
func (l lattice) split(position ir.Affine) (coarse, phase ir.Affine) {
	position = position.Plus(l.offset)
	phase = position.Times(l.inverse()).Mod(l.stride)
	switch l.dilation {
	case 1:
		return position.Plus(l.stride - 1).FloorDiv(l.stride), phase
	case -1:
		return position.FloorDiv(l.stride), phase
	}
	return position.Add(phase.Times(l.dilation)).FloorDiv(l.stride), phase
}

// coarse returns the first and the last position of the dense window, for so many of the source's.
func (l lattice) coarse(size ir.Affine) (first int, last ir.Affine) {
	var firsts, lasts []int
	for i := range l.stride {
		head, _ := l.split(ir.Fixed(i))
		tail, _ := l.split(ir.Fixed(size.Const - 1 - i))
		firsts, lasts = append(firsts, head.Const), append(lasts, tail.Const)
	}
	if size.IsFixed() {
		return slices.Min(firsts), ir.Fixed(slices.Max(lasts))
	}
	return slices.Min(firsts), size.Plus(l.offset - 1 + max(l.dilation, 0)*(l.stride-1)).FloorDiv(l.stride)
}
