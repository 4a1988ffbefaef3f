package tensor

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// A monomial is a product of sizes: a number, and factors that have symbols.
type monomial struct {
	number  int
	factors []Size // sorted
}

func (g *Graph) monomial(sizes ...Size) monomial {
	m := monomial{number: 1}
	for _, size := range g.Sizes.ResolveAll(sizes) {
		number, factors := 1, []Size{size}
		if size.IsFixed() {
			number, factors = size.Const, nil
		} else if t := size.Terms[0]; len(size.Terms) == 1 && size.Const == 0 && t.Kind == ir.TermSymbol {
			if number, factors = t.Coef, g.Sizes.ResolveAll(g.products[t.ID]); len(factors) == 0 {
				factors = []Size{ir.Symbol(t.ID)}
			}
		}
		product, ok := build.Product(ir.Fixed(m.number), ir.Fixed(number))
		g.Require(ok && len(m.factors) < build.MaxRank, "the product of the sizes %v is too large", sizes)
		m = monomial{product.Const, append(m.factors, factors...)}
	}
	slices.SortFunc(m.factors, func(a, b Size) int { return strings.Compare(a.String(), b.String()) })
	return m
}

func (m monomial) equal(other monomial) bool {
	return m.number == other.number && ir.SameIndex(m.factors, other.factors)
}

func (m monomial) nominal() float64 {
	product := float64(m.number)
	for _, factor := range m.factors {
		product *= float64(factor.Nominal())
	}
	return product
}

// size returns a monomial as a size, with a symbol of its own for several factors.
func (g *Graph) size(m monomial) Size {
	product := g.Builder.Product(m.factors...)
	if len(m.factors) > 1 && len(product.Terms) == 1 && product.Equal(ir.Symbol(product.Terms[0].ID)) && g.products[product.Terms[0].ID] == nil {
		g.products[product.Terms[0].ID] = m.factors
	}
	return g.Builder.Product(product, ir.Fixed(m.number))
}

// Product returns the product of sizes, which is the same in whichever order they come.
func (g *Graph) Product(sizes ...Size) Size { return g.size(g.monomial(sizes...)) }

// Quotient returns the size that makes the product of some sizes that of a shape.
func (g *Graph) Quotient(shape []Size, by ...Size) Size {
	total, part := g.monomial(shape...), g.monomial(by...)
	g.Require(part.number > 0, "%v cannot be divided by %v", shape, by)
	if total.number == 0 {
		return Size{}
	}
	for _, factor := range part.factors {
		i := slices.IndexFunc(total.factors, factor.Equal)
		if i < 0 {
			return g.Size(ir.Apply(ir.OpDiv, build.Index(g.Product(shape...)), build.Index(g.Product(by...))))
		}
		total.factors = With(total.factors, i)
	}
	g.Require(total.number%part.number == 0 || len(total.factors) > 0, "%v cannot be divided evenly by %v", shape, by)
	return g.size(total).FloorDiv(part.number)
}

// Reshape returns the elements of v, in the same order, in another shape.
func (v *Value) Reshape(shape ...Size) *Value {
	g, from := v.g, v.Shape()
	g.CheckShape(v.Type.DType(), shape)
	shape = g.Sizes.ResolveAll(shape)
	if ir.SameIndex(from, shape) {
		return v
	}
	g.Require(g.Unify(g.Product(from...), g.Product(shape...)), "the shapes %v and %v do not hold the same number of elements", from, shape)
	if from, shape = v.Shape(), g.Sizes.ResolveAll(shape); build.Domain(shape).IsEmpty() {
		return g.Map(v.Type, shape, ir.Const(v.Type.DType(), 0))
	}
	var index []*ir.Expr
	for to, vars := shape, Pinned(ir.Vars(len(shape)), shape); len(from) > 0; {
		i, j := g.group(from, to)
		index = append(index, g.regrouped(vars[:j], to[:j], from[:i])...)
		from, to, vars = from[i:], to[j:], vars[j:]
	}
	affine := make([]Size, len(index))
	for d, e := range index {
		a, ok := build.AffineOf(e)
		if affine[d] = a; !ok {
			return g.Map(v.Type, shape, ir.Gather(v.Tensor(), index...))
		}
	}
	return g.Map(v.Type, shape, v.At(affine...))
}

// group returns the fewest leading sizes of two shapes that have the same product, with one at least of the first.
func (g *Graph) group(from, to []Size) (i, j int) {
	for i = 1; i < len(from) || j < len(to); {
		switch left, right := g.monomial(from[:i]...), g.monomial(to[:j]...); {
		case left.equal(right):
			return i, j
		case j == len(to) || i < len(from) && left.nominal() < right.nominal():
			i++
		default:
			j++
		}
	}
	return i, j
}

// regrouped returns the index in one shape of the position that an index has in another.
func (g *Graph) regrouped(index, shape, other []Size) []*ir.Expr {
	position := build.Int(0)
	for d, a := range index {
		position = g.apply(ir.OpAdd, g.apply(ir.OpMul, position, build.Index(shape[d])), build.Index(a))
	}
	result := make([]*ir.Expr, len(other))
	for d := len(other) - 1; d > 0; d-- {
		size := build.Index(other[d])
		result[d], position = g.apply(ir.OpRem, position, size), g.apply(ir.OpDiv, position, size)
	}
	result[0] = position
	return result
}

// Split returns v with an axis divided into one of n elements and another of the rest.
func (v *Value) Split(axis int, n Size) *Value {
	return v.Reshape(With(v.Shape(), v.Axis(axis), n, v.g.Quotient([]Size{v.Size(axis)}, n))...)
}

// Merge returns v with an axis and the next as one.
func (v *Value) Merge(axis int) *Value {
	axis = v.Axis(axis)
	size := v.g.Product(v.Size(axis), v.Size(axis+1))
	return v.Reshape(slices.Replace(v.Shape(), axis, axis+2, size)...)
}
