package build

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Range is that of one loop, as the source computes it.
type Range struct{ Lo, Hi, Step *ir.Expr }

// For opens a loop, and calls inside with its variable.
func (n *Nest) For(h Range, inside func(v *ir.Expr)) {
	l, where, v := n.normalized(h)
	n.within(&l, where, func() { inside(Convert(ir.OpConvert, h.Lo.Type, Index(v))) })
}

// While opens a loop that runs as long as a [Nest.Cell] of an I1 is true, which inside sets anew.
func (n *Nest) While(goesOn *Variable, inside func()) {
	n.checkDepth()
	n.within(&ir.Loop{Hi: ir.Fixed(ir.MostWhile)}, nil, func() {
		test := n.Store(n.Cell(goesOn.Name, ir.I1), nil, ir.Read(goesOn.Contents))
		test.While, test.Source.Part = true, true
		inside()
	})
	n.b.Check(ir.Apply(ir.OpNot, n.Load(goesOn.Name, goesOn, ir.Read(goesOn.Contents))), fmt.Sprintf("a loop has not ended after the limit of %d iterations", ir.MostWhile))
}

// IsCounted reports whether [Nest.For] can tell the bounds of a loop.
func (n *Nest) IsCounted(h Range) bool {
	return n.extremes(h.Lo, ir.OpMax, deepestBound) != nil && n.extremes(h.Hi, ir.OpMin, deepestBound) != nil
}

func (n *Nest) checkDepth() {
	if len(n.open) == mostDepth {
		n.b.fail("loops nest deeper than the limit of %d", mostDepth)
	}
}

// IsNatural reports whether the bounds of a loop are certainly not negative.
func (n *Nest) IsNatural(h Range) bool {
	return all(slices.Concat(n.limits(h.Lo, ir.OpMax), n.limits(h.Hi, ir.OpMin)), func(a ir.Affine) bool { return n.points(a).Implies(a) })
}

// normalized returns a loop of step 1 whose variable is never negative, the
// conditions that its further bounds come to, and the value of the source's variable.
func (n *Nest) normalized(h Range) (l ir.Loop, where []ir.Affine, v ir.Affine) {
	n.checkDepth()
	step, ok := n.affineValue(h.Step)
	if !ok || !step.IsFixed() || step.Const == 0 {
		n.b.fail("its step must be a constant other than 0")
	}
	lows, highs := n.limits(h.Lo, ir.OpMax), n.limits(h.Hi, ir.OpMin)
	if step.Const < 0 { // the loop runs while its variable is below the upper bound: never, or without end
		if past := lows[0].Sub(highs[0]); !n.b.Tolerant && !n.points(past).Implies(past) {
			n.b.fail("its step is negative, so it would never reach its upper bound")
		}
		return ir.Loop{}, nil, lows[0]
	}
	v, l = ir.Var(len(n.open)), ir.Loop{Lo: lows[0], Hi: highs[0]}
	if step.Const > 1 || !n.points(l.Lo).Implies(l.Lo) {
		if !Divides(l.Hi.Sub(l.Lo), step) {
			n.b.fail("its step is too large")
		}
		v, l = lows[0].Add(v.Times(step.Const)), ir.Loop{Hi: l.Hi.Sub(l.Lo).Plus(step.Const - 1).FloorDiv(step.Const)}
	}
	for _, low := range lows[1:] {
		if !low.Sub(lows[0]).Mod(step.Const).Equal(ir.Affine{}) {
			n.b.fail("its lower bounds must differ by multiples of its step")
		}
		where = append(where, v.Sub(low))
	}
	for _, high := range highs[1:] {
		where = append(where, high.Sub(v).Plus(-1))
	}
	return l, where, v
}

// limits returns the affine expressions of which a bound is the greatest or the
// least, as extreme says. Those that follow the outer loops come first.
func (n *Nest) limits(e *ir.Expr, extreme ir.Op) []ir.Affine {
	list := n.extremes(e, extreme, deepestBound)
	if list == nil {
		n.b.fail("a bound that %s is not supported", n.WhyNotAffine(e))
	}
	slices.SortStableFunc(list, func(x, y ir.Affine) int { return cmp.Compare(ir.LoopsOf(y).Len(), ir.LoopsOf(x).Len()) })
	return list
}

// How deep the minima and maxima of a bound may lie, and how many there may be. Tiling gives one for each level.
const (
	deepestBound = 8
	mostBounds   = 32
)

func (n *Nest) extremes(e *ir.Expr, extreme ir.Op, depth int) (list []ir.Affine) {
	if a, ok := n.affineValue(e); ok {
		return []ir.Affine{a}
	}
	if e.Op == ir.OpSelect && (e.Args[0].Op == ir.OpLt || e.Args[0].Op == ir.OpLe) { // as older lowerings write them
		switch x, y := e.Args[0].Args[0], e.Args[0].Args[1]; [2]ir.Key{e.Args[1].Key(), e.Args[2].Key()} {
		case [2]ir.Key{x.Key(), y.Key()}:
			e = ir.Apply(ir.OpMin, x, y)
		case [2]ir.Key{y.Key(), x.Key()}:
			e = ir.Apply(ir.OpMax, x, y)
		}
	}
	if depth > 0 && e.Type == ir.I64 && (e.Op == ir.OpSub || e.Op == ir.OpMul) {
		return n.movedExtremes(e, extreme, depth)
	}
	if depth == 0 || e.Op != extreme && (e.Op != ir.OpAdd || e.Type != ir.I64) {
		return nil
	}
	left, right := n.extremes(e.Args[0], extreme, depth-1), n.extremes(e.Args[1], extreme, depth-1)
	if left == nil || right == nil || len(left)*len(right) > mostBounds {
		return nil
	}
	if e.Op == extreme {
		return slices.Concat(left, right)
	}
	for _, x := range left {
		list = append(list, each(right, x.Add)...)
	}
	return list
}

// movedExtremes is extremes for a bound less an affine expression, or times a positive constant.
func (n *Nest) movedExtremes(e *ir.Expr, extreme ir.Op, depth int) []ir.Affine {
	by, ok := n.affineValue(e.Args[1])
	if !ok || e.Op == ir.OpMul && (!by.IsFixed() || by.Const <= 0) {
		return nil
	}
	list := n.extremes(e.Args[0], extreme, depth-1)
	for i, a := range list {
		if list[i] = a.Sub(by); e.Op == ir.OpMul {
			if list[i], ok = Product(a, by); !ok {
				return nil
			}
		}
	}
	return list
}
