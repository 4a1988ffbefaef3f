package translate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/internal/syntax"
)

// sizes holds what is known of the sizes that the text leaves open. Each starts
// as a symbol of its own. An op that needs two sizes to be equal binds one symbol
// to the rest of the equation, so that in the end a loop has the same extent in
// every stage, and the arguments' shapes say what the program requires of them.
type sizes struct {
	static      bool // no symbol may be made
	symbolCount int
	bound       map[int]ir.Affine
	computed    map[ir.Key]ir.Affine // the symbols that stand for scalars
}

func (b *builder) symbol() ir.Affine {
	if b.static {
		b.fail("a size or an offset that depends on the data is not supported")
	}
	b.symbolCount++
	return ir.Symbol(b.symbolCount - 1)
}

// size returns the value of a scalar that is used as a size or an offset.
func (b *builder) size(e *ir.Expr) ir.Affine {
	if e.Loops() != 0 || e.UsesAcc() {
		b.fail("only scalar ops are supported inside a body")
	}
	if a, ok := affineOf(e); ok {
		return b.resolve(a)
	}
	if e.Op == ir.OpConst {
		b.fail("%s is too large for a size or an offset", e)
	}
	if _, ok := b.computed[e.Key()]; !ok {
		b.computed[e.Key()] = b.symbol()
	}
	return b.resolve(b.computed[e.Key()])
}

func (b *builder) sizeList(list []*ir.Expr) []ir.Affine { return each(list, b.size) }

func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

// product returns the number of elements in a shape.
func (b *builder) product(shape ...ir.Affine) ir.Affine {
	total := ir.Fixed(1)
	for _, size := range shape {
		total = b.size(b.compute(ir.OpMul, indexValue(total), indexValue(size)))
	}
	return total
}

// shapeOf returns the shape of a type, asking for each dynamic size.
func (b *builder) shapeOf(t *syntax.Type, dynamic func() ir.Affine) []ir.Affine {
	if t.Unranked {
		b.fail("the type %s has no rank, which is not supported", t)
	}
	return each(t.Shape, func(size int) ir.Affine {
		if size == syntax.Dynamic {
			return dynamic()
		}
		return ir.Fixed(size)
	})
}

// resultShape returns the result's shape, whose dynamic sizes are the operands from the first-th on.
func (b *builder) resultShape(first int) []ir.Affine {
	next := first - 1
	return b.shapeOf(b.resultType(), func() ir.Affine {
		next++
		return b.size(b.scalar(next, ir.I64))
	})
}

func (b *builder) checkShape(t ir.DType, shape []ir.Affine) {
	if len(shape) > MaxRank {
		b.fail("rank %d is above the limit of %d", len(shape), MaxRank)
	}
	bytes := float64(t.Size())
	for _, size := range shape {
		if size.IsFixed() && size.Const < 0 {
			b.fail("a size is negative in %s", b.format(t, shape))
		}
		bytes *= float64(max(size.Const, 1))
	}
	if bytes > MaxTensorBytes {
		b.fail("%s is larger than the limit of %d GiB", b.format(t, shape), MaxTensorBytes>>30)
	}
}

// format writes a shape and a type as in 4x8xf32.
func (b *builder) format(t ir.DType, shape []ir.Affine) string {
	return strings.Join(append(each(b.resolveAll(shape), ir.Affine.String), t.String()), "x")
}

func (s *sizes) resolve(a ir.Affine) ir.Affine {
	if len(s.bound) == 0 {
		return a
	}
	return a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		if kind == ir.TermVar {
			return ir.Var(id)
		}
		value, ok := s.bound[id]
		if !ok {
			return ir.Symbol(id)
		}
		s.bound[id] = s.resolve(value)
		return s.bound[id]
	})
}

func (s *sizes) resolveAll(list []ir.Affine) []ir.Affine { return each(list, s.resolve) }

// unify reports whether two sizes can be equal, and requires that they are.
func (b *builder) unify(x, y ir.Affine) bool {
	difference := b.resolve(x.Sub(y))
	if difference.IsFixed() {
		return difference.Const == 0
	}
	for _, t := range slices.Backward(difference.Terms) {
		rest := difference.Sub(ir.Affine{Terms: []ir.Term{t}})
		if t.Kind != ir.TermSymbol || mentions(rest, t.ID) {
			continue
		}
		if n := max(t.Coef, -t.Coef); rest.Mod(n).Equal(ir.Affine{}) {
			value := rest.FloorDiv(n).Times(-t.Coef / n)
			if value.IsFixed() && value.Const < 0 || !syntax.Modest(value) {
				return false
			}
			b.bound[t.ID] = value
			return true
		}
	}
	b.require(difference, "two sizes must be equal")
	b.require(difference.Times(-1), "two sizes must be equal")
	return true
}

func mentions(a ir.Affine, symbol int) bool {
	return slices.ContainsFunc(a.Terms, func(t ir.Term) bool {
		return t.Kind == ir.TermSymbol && t.ID == symbol || t.Of != nil && mentions(*t.Of, symbol)
	})
}

// sameShape fails unless two shapes can be equal.
func (b *builder) sameShape(x, y []ir.Affine) {
	if !slices.EqualFunc(x, y, b.unify) {
		b.fail("the shapes %v and %v must be the same", b.resolveAll(x), b.resolveAll(y))
	}
}

// require leaves a condition on symbols, a >= 0, to be checked when the program runs.
func (b *builder) require(a ir.Affine, message string) {
	isGrowing := func(t ir.Term) bool { return t.Coef > 0 && t.Kind == ir.TermSymbol }
	if evident := a.Const >= 0 && all(a.Terms, isGrowing); !evident && !b.tolerant {
		b.check(b.compute(ir.OpLe, indexValue(ir.Affine{}), indexValue(a)), message)
	}
}

func all[T any](list []T, f func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !f(item) })
}

// resolveGraph writes what has been learnt about symbols into the graph.
func (b *builder) resolveGraph() {
	if len(b.bound) == 0 {
		return
	}
	g := b.graph
	for _, ports := range [][]ir.Port{g.Args, g.Results} {
		for i, port := range ports {
			port.Tensor.Shape = b.resolveAll(port.Shape)
			ports[i].Shape = port.Tensor.Shape
		}
	}
	resolveIndex := func(e *ir.Expr) *ir.Expr {
		if len(e.Index) == 0 {
			return e
		}
		return e.WithIndex(b.resolveAll(e.Index))
	}
	for i, s := range g.Stages {
		s = s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return e.Rewrite(resolveIndex) })
		s.Loops = each(s.Loops, func(l ir.Loop) ir.Loop { return ir.Loop{Hi: b.resolve(l.Hi)} })
		for j, out := range s.Outputs {
			out.Tensor.Shape, s.Outputs[j].Index = b.resolveAll(out.Tensor.Shape), b.resolveAll(out.Index)
		}
		g.Stages[i] = s
	}
}

// A domain is the extents of a box of loops.
type domain []ir.Affine

// bounds is an [ir.Bounds].
func (d domain) bounds(id int) (lo, hi int, ok bool) {
	return 0, d[id].Const - 1, d[id].IsFixed() && d[id].Const > 0
}

func (d domain) isEmpty() bool { return slices.ContainsFunc(d, ir.Affine{}.Equal) }

func (d domain) simplify(index []ir.Affine) []ir.Affine {
	return each(index, func(a ir.Affine) ir.Affine { return a.Simplify(d.bounds) })
}

// magnitude bounds every number that arises in computing a, without overflowing itself.
func (d domain) magnitude(a ir.Affine) float64 {
	sum := math.Abs(float64(a.Const))
	for _, t := range a.Terms {
		atom := 1.0
		if t.Of != nil {
			atom = max(d.magnitude(*t.Of), float64(t.By))
		} else if t.Kind == ir.TermVar {
			atom = float64(max(d[t.ID].Const, 1))
		}
		sum += math.Abs(float64(t.Coef)) * atom
	}
	return sum
}

// mostPoints is how many points are tried one by one, where intervals are too coarse.
const mostPoints = 1 << 20

// within reports whether 0 <= a < size is certain all over the domain.
func (d domain) within(a, size ir.Affine) bool {
	if d.isEmpty() {
		return true
	}
	if id, ok := a.AsVar(); ok && d[id].Equal(size) {
		return true
	}
	lo, hi, ok := a.Range(d.bounds)
	if !ok || !size.IsFixed() || d.magnitude(a) > 1<<60 {
		return false
	}
	if lo >= 0 && hi < size.Const {
		return true
	}
	loops, points := slices.Collect(ir.LoopsOf(a).All), 1
	for _, id := range loops {
		if points *= d[id].Const; points > mostPoints {
			return false
		}
	}
	vars := make([]int, len(d))
	for point := range points {
		for _, id := range loops {
			vars[id], point = point%d[id].Const, point/d[id].Const
		}
		if v := a.Eval(vars); v < 0 || v >= size.Const {
			return false
		}
	}
	return true
}

// extremes returns bounds on a in terms of symbols.
func (d domain) extremes(a ir.Affine) (lo, hi ir.Affine) {
	lo, hi = ir.Fixed(a.Const), ir.Fixed(a.Const)
	for _, t := range a.Terms {
		var least, most ir.Affine
		switch t.Kind {
		case ir.TermVar:
			most = d[t.ID].Plus(-1)
		case ir.TermSymbol:
			least, most = ir.Symbol(t.ID), ir.Symbol(t.ID)
		case ir.TermFloorDiv:
			least, most = d.extremes(*t.Of)
			least, most = least.FloorDiv(t.By), most.FloorDiv(t.By)
		case ir.TermMod:
			most = ir.Fixed(t.By - 1)
		}
		if t.Coef < 0 {
			least, most = most, least
		}
		lo, hi = lo.Add(least.Times(t.Coef)), hi.Add(most.Times(t.Coef))
	}
	return lo, hi
}

// inRange fails if an index leaves a shape somewhere in the domain. What
// depends on symbols is left to a check.
func (b *builder) inRange(d domain, index, shape []ir.Affine, what string) {
	d = b.resolveAll(d)
	for i, a := range b.resolveAll(index) {
		size := b.resolve(shape[i])
		if d.within(a, size) {
			continue
		}
		lo, hi := d.extremes(a)
		message := fmt.Sprintf("index %s is out of range for dimension %d of %s, which has size %s", a, i, what, size)
		if lo.IsFixed() && hi.IsFixed() && size.IsFixed() {
			b.fail("%s", message)
		}
		b.require(lo, message)
		b.require(size.Sub(hi).Plus(-1), message)
	}
}
