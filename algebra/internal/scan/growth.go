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
	from, to int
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
		if o.from, o.to = min(o.from, piece.from), max(o.to, piece.to); n < len(p.factors) && !p.vanishes() {
			o.power++
		}
		bounds := func(id int) (lo, hi int, ok bool) {
			if id == g.along {
				return o.from, o.to - 1, true
			}
			return g.Bounds(id)
		}
		if !exists(e, bounds) {
			return false
		}
	}
	return true
}

func (g *growth) measure(factor *ir.Expr) { g.placed = append(g.placed, factor) }

func (g *growth) compound(block int, moves []*ir.Expr) { g.block, g.moves = block, moves }

// checked adds the stages of the guard, and returns a result where it passes and NaN elsewhere.
func (g *growth) checked(result *ir.Expr) *ir.Expr {
	t := result.Type
	one, terms := ir.Number(t, 1), map[int]int{}
	var factors []*ir.Expr
	g.scores = form.InnerSum{Over: g.inner &^ g.others, Type: t, Unions: map[ir.Key]*ir.Expr{}}
	for _, o := range g.operands {
		e := o.value
		if e.Loops().Has(g.along) {
			if terms[o.to-o.from] == 0 {
				terms[o.to-o.from] = g.Loop(o.to - o.from)
			}
			e = form.Values{g.along: ir.Var(terms[o.to-o.from]).Plus(o.from)}.In(e)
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
	lost := form.Times(growth, float64(g.length)*float64(g.points(g.inner))*2*form.SmallestNormal(t))
	floor := ir.Apply(ir.OpSelect, ir.Apply(ir.OpLe, growth, ir.Number(t, modestGrowth)), ir.Const(t, 0), lost)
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
//
// A decay also turns the roundings of its operand into a relative error as great as that operand. Where
// the guard passes, the operands of a term's moves add up to less than four times the exponent's range.
func (g *growth) drift() float64 {
	t, decays := g.fold.Type(), len(g.decays)
	inner := float64(g.points(g.inner))
	roundings := inner + float64(max(g.first, 0)+2*g.Extent(g.offset)+len(g.factors)+(g.Extent(g.chunk)+1)*(1+decayRoundings*decays))
	source := float64(g.length)*float64(g.points(g.others)) + float64(g.points(g.inner&^g.others))
	operands := 0
	for _, d := range g.decays {
		ir.Walk(func(e *ir.Expr) {
			if e.Op.Info().Rounds && e.Loops().Has(g.pivot) && e.Loops().Has(g.row) {
				operands++
			}
		}, d.move)
	}
	return (max(roundings-source, 0) + float64(operands)*4*-math.Log(form.SmallestNormal(t))) * t.Roundoff()
}
