package scan

// The guard of the blocked form. It takes a term's factors in another order, so a partial
// product may underflow and then be scaled up to where the source's term is an ordinary number.
// The growth bounds that scale: it is the product, over the factors, of the greatest of 1 and
// their magnitudes, the moves of all the chunks counting as factors. A result passes if the
// growth is modest, or if what underflow can then have cost is less than its own rounding.
//
// The growth is NaN or infinite if any operand is, even one that is masked by a
// product with zero. Then nothing passes, so those propagate as written.

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// modestGrowth times the least subnormal f32 is 2⁻¹¹⁷, which any rewrite may lose to underflow.
const modestGrowth = 0x1p32

// A growth gathers what is to be measured.
type growth struct {
	*blocking
	operands []operand
	placed   []*ir.Expr    // further factors, in the loops of the form
	moves    []*ir.Expr    // from each chunk to the next
	block    int           // the loop of those
	scores   form.InnerSum // which the states multiply out
}

// An operand is part of a term, for j in [from, to).
type operand struct {
	value    *ir.Expr
	from, to ir.Affine
	power    int // how often it is a factor of the terms that count. With 0, it only has to be finite.
}

// note takes in the parts of a piece, and reports whether each can be evaluated at any row and term.
func (g *growth) note(piece piece, p *product) bool {
	for n, e := range slices.Concat(p.factors, p.checked) {
		i := slices.IndexFunc(g.operands, func(o operand) bool { return o.value.Key() == e.Key() })
		if i < 0 {
			i, g.operands = len(g.operands), append(g.operands, operand{e, piece.from, piece.to, 0})
		}
		o := &g.operands[i]
		if n < len(p.factors) && !p.vanishes() {
			o.power++
		}
		var hasFrom, hasTo bool
		o.from, hasFrom = g.outermost(o.from, piece.from, -1)
		o.to, hasTo = g.outermost(o.to, piece.to, 1)
		if !hasFrom || !hasTo || !exists(e, g.Within(e.Loops(), form.Span{Loop: g.along, Lo: o.from, Hi: o.to})) {
			return false
		}
	}
	return true
}

// outermost returns the further of two ends in a direction, if that is known.
func (g *growth) outermost(a, b ir.Affine, direction int) (ir.Affine, bool) {
	if g.Proves(a.Sub(b).Times(direction)) {
		return a, true
	}
	return b, g.Proves(b.Sub(a).Times(direction))
}

func (g *growth) measure(factor *ir.Expr) { g.placed = append(g.placed, factor) }

func (g *growth) compound(block int, moves []*ir.Expr) { g.block, g.moves = block, moves }

// checked adds the stages of the guard, and returns a result where it passes and NaN elsewhere.
func (g *growth) checked(result *ir.Expr) *ir.Expr {
	t := result.Type
	one, terms := ir.Number(t, 1), map[string]int{}
	var factors []*ir.Expr
	g.scores = form.InnerSum{Over: g.inner &^ g.others, Type: t, Surveys: map[ir.Key][]*ir.Expr{}}
	for _, o := range g.operands {
		e := o.value
		if e.Loops().Has(g.along) {
			length := o.to.Sub(o.from)
			if terms[length.String()] == 0 {
				terms[length.String()] = g.LoopTo(length)
			}
			e = form.Values{g.along: ir.Var(terms[length.String()]).Add(o.from)}.In(e)
		}
		if g.scores.Factors = append(g.scores.Factors, slices.Repeat([]*ir.Expr{e}, o.power)...); o.power == 0 {
			e = ir.Apply(ir.OpSub, e, e)
		}
		factors = append(factors, slices.Repeat([]*ir.Expr{g.greatest(e)}, max(o.power, 1))...)
	}
	for _, e := range g.placed {
		factors = append(factors, g.greatest(e))
	}
	for i, move := range g.moves {
		step := accumulate(ir.OpMul, form.Larger(one, ir.Apply(ir.OpAbs, move)))
		factors = append(factors, g.greatest(g.Fold(fmt.Sprint(".compound", i), form.List(move.Loops()&^(1<<g.block)), []int{g.block}, step, one)))
	}
	growth := g.times(factors...)
	counts, each, lost := []ir.Affine{g.length}, 2*form.SmallestNormal(t), growth
	for id := range g.inner.All {
		counts = append(counts, g.Size(id))
	}
	for _, count := range counts {
		if count.IsFixed() {
			each *= float64(count.Const)
		} else {
			lost = ir.Apply(ir.OpMul, lost, ir.Cast(ir.OpConvert, t, ir.IndexValue(count)))
		}
	}
	floor := ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, growth, ir.Number(t, modestGrowth)), ir.Const(t, 0), form.Times(lost, each))
	floor = ir.Guard(g.limits, floor, ir.Number(t, math.NaN()))
	if g.scores.Varies() {
		rounds, positive := g.Rounds(g.scores, g.fold.Parallel()&^(1<<g.row))
		floor = form.Unless(ir.Apply(ir.OpOr, rounds, positive), floor)
	}
	floor = g.Map(".guard", form.List(floor.Loops()), floor)
	return ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, floor, ir.Apply(ir.OpAbs, result)), result, ir.Number(t, math.NaN()))
}

// greatest returns the greatest of 1 and a factor's magnitudes, over all but the result's other dimensions.
func (g *growth) greatest(e *ir.Expr) *ir.Expr {
	one, magnitude := ir.Number(e.Type, 1), ir.Apply(ir.OpAbs, e)
	dims := e.Loops() & g.fold.Parallel() &^ (1 << g.row)
	if dims == e.Loops() {
		return form.Larger(one, magnitude)
	}
	start := ir.Const(form.Bits(magnitude).Type, one.Bits)
	bits := g.FoldBeside(g.scores, e, ir.OpMaxU, form.Bits(magnitude), start)
	name := fmt.Sprint(".greatest", len(g.Stages()))
	return ir.Cast(ir.OpBitcast, e.Type, g.Fold(name, form.List(dims), form.List(bits.Loops()&^dims), accumulate(ir.OpMaxU, bits), start))
}

// decayRoundings is what a decay costs: twice the ulps of an exponential or a power, and its product.
const decayRoundings = 5

// drift returns by how much the roundings of a term can exceed the source's, which has one for each term.
// It has no bound if some dynamic size adds more to those than to the source's.
//
// A decay also turns the roundings of its operand into a relative error as great as that operand. Where
// the guard passes, the operands of a term's moves add up to less than four times the exponent's range.
func (g *growth) drift() (drift float64, bounded bool) {
	t, decays := g.fold.Type(), len(g.decays)
	isDynamic := func(id int) bool { return !g.Size(id).IsFixed() }
	if g.others != 0 && slices.ContainsFunc(form.List(g.inner), isDynamic) {
		return 0, false
	}
	states := g.Size(g.state).Plus(1)
	if decays == 0 && !states.IsFixed() { // past the last term, a state only adds zeros
		states = g.length.Sub(g.head).FloorDiv(g.size * g.each).Plus(3)
	}
	excess := g.head.Add(states.Times(1 + decayRoundings*decays)).Sub(g.length.Times(g.points(g.others)))
	if !excess.IsFixed() {
		known := g.Within(0)
		excess = ir.Fixed(known.And(poly.Sizes(known.And(excess)...)...).Most(excess))
	}
	roundings := float64(excess.Const + g.points(g.inner) - g.points(g.inner&^g.others) + 2*g.size*g.each + len(g.factors))
	operands := 0
	for _, d := range g.decays {
		ir.Walk(func(e *ir.Expr) {
			if e.Op.Info().Rounds && e.Loops().Has(g.pivot) && e.Loops().Has(g.row) {
				operands++
			}
		}, d.move)
	}
	return (max(roundings, 0) + float64(operands)*4*-math.Log(form.SmallestNormal(t))) * t.Roundoff(), excess.Const != poly.Unbounded || !t.IsFloat()
}
