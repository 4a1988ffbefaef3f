package translate

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// sizes holds what is known of the sizes that the text leaves open. Each starts
// as a symbol of its own. An op that needs two sizes to be equal binds one symbol
// to the rest of the equation, so that in the end a loop has the same extent in
// every stage, and the arguments' shapes say what the program requires of them.
type sizes struct {
	static      bool // no symbol may be made
	symbolCount int
	bound       map[int]ir.Affine
	least       map[int]int          // what the loops need of each symbol
	computed    map[ir.Key]ir.Affine // the symbols that stand for scalars
	meanings    map[int]*ir.Expr     // those scalars, by symbol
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
		b.fail("a size or a dimension that varies inside a body is not supported")
	}
	e = b.settle(e)
	if a, ok := affineOf(e); ok {
		return b.resolve(a)
	}
	if e.Op == ir.OpConst {
		b.fail("%s is too large for a size or an offset", e)
	}
	if _, ok := b.computed[e.Key()]; !ok {
		b.computed[e.Key()] = b.symbol()
		b.meanings[b.symbolCount-1] = e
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
	if !b.tolerant {
		b.check(b.compute(ir.OpLe, number(0), indexValue(a)), message)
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
		b.resolveStatements(s)
		g.Stages[i] = s
	}
}
