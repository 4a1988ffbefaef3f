package build

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// A product of sizes with symbols is not affine. In an open graph a further symbol
// stands for it, until [Builder.Finish] splits the axes of that size into their factors.

// A monomial is a product of sizes: a number, and factors that have symbols.
type monomial struct {
	number  int
	factors []ir.Affine // sorted, and none a multiple of another size
}

func (b *Builder) monomial(sizes ...ir.Affine) monomial {
	m := monomial{number: 1}
	for _, size := range b.Sizes.ResolveAll(sizes) {
		number := size.Const
		if !size.IsFixed() {
			for _, t := range size.Terms {
				number = gcd(number, t.Coef)
			}
			factors := []ir.Affine{size.FloorDiv(number)}
			if id, ok := factors[0].AsSymbol(); ok && b.Sizes.products[id] != nil {
				inner := b.monomial(b.Sizes.products[id]...)
				number, factors = number*inner.number, inner.factors
			}
			m.factors = append(m.factors, factors...)
		}
		product, ok := Product(ir.Fixed(m.number), ir.Fixed(number))
		if m.number = product.Const; !ok || len(m.factors) > MaxRank {
			b.fail("the product of the sizes %v is too large", sizes)
		}
	}
	if m.number == 0 {
		return monomial{}
	}
	slices.SortFunc(m.factors, func(x, y ir.Affine) int {
		return cmp.Or(slices.Compare(symbolsFrom(0, x), symbolsFrom(0, y)), strings.Compare(x.String(), y.String()))
	})
	return m
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

func (m monomial) isOne() bool { return m.number == 1 && len(m.factors) == 0 }

// over returns a quotient, if that is evidently whole.
func (m monomial) over(by monomial) (monomial, bool) {
	if by.number == 0 || m.number%by.number != 0 {
		return m, false
	}
	rest := monomial{m.number / by.number, slices.Clone(m.factors)}
	for _, factor := range by.factors {
		i := slices.IndexFunc(rest.factors, factor.Equal)
		if i < 0 {
			return m, false
		}
		rest.factors = slices.Delete(rest.factors, i, i+1)
	}
	return rest, true
}

// size returns a monomial as a size.
func (b *Builder) size(m monomial) ir.Affine {
	switch {
	case len(m.factors) == 0:
		return ir.Fixed(m.number)
	case len(m.factors) == 1 && m.number == 1:
		return m.factors[0]
	case len(m.factors) == 1 || !b.Sizes.open:
		return b.multiplied(append(slices.Clip(m.factors), ir.Fixed(m.number)))
	}
	key := ir.IndexValue(ir.Affine{}).WithIndex(m.factors).Key()
	if _, known := b.Sizes.computed[key]; !known {
		if !all(m.factors, b.Assume) {
			b.fail("one of the sizes %v is negative", m.factors)
		}
		b.Sizes.computed[key], b.Sizes.products[b.Sizes.count] = ir.Symbol(b.Sizes.count), m.factors
		b.Sizes.count++
	}
	return b.Sizes.computed[key].Times(m.number)
}

func (b *Builder) multiplied(shape []ir.Affine) ir.Affine {
	total := ir.Fixed(1)
	for _, size := range shape {
		total = b.Size(b.Arith.Apply(ir.OpMul, Index(total), Index(size)))
	}
	return total
}

func (s *Sizes) hasProduct(list ...ir.Affine) bool {
	return len(s.products) > 0 && slices.ContainsFunc(symbolsFrom(0, list...), func(id int) bool { return s.products[id] != nil })
}

// Product returns the number of elements in a shape.
func (b *Builder) Product(shape ...ir.Affine) ir.Affine {
	if !b.Sizes.open && !all(shape, ir.Affine.IsFixed) || isLocal(shape...) {
		return b.multiplied(shape)
	}
	return b.size(b.monomial(shape...))
}

// Quotient returns the size that makes the product of some sizes that of a shape. With symbols, it is rounded down.
func (b *Builder) Quotient(shape []ir.Affine, by ...ir.Affine) ir.Affine {
	total, part := b.monomial(shape...), b.monomial(by...)
	if part.number <= 0 || !all(part.factors, func(factor ir.Affine) bool { return b.Assume(factor.Plus(-1)) }) {
		b.fail("%v cannot be divided by %v", shape, by)
	}
	if total.number == 0 {
		return ir.Affine{}
	}
	if total, part = b.cancel(total, part, b.Unify); len(part.factors) > 0 {
		b.failOnProduct()
		return b.Size(ir.Apply(ir.OpDiv, Index(b.size(total)), Index(b.size(part))))
	}
	if part.number > 1 && len(total.factors) == 0 {
		b.fail("%v cannot be divided evenly by %v", shape, by)
	}
	return b.size(total).FloorDiv(part.number)
}

// cancel divides two products by what they share. Sizes that are akin are shared if equal says so, perhaps of a multiple of one.
func (b *Builder) cancel(x, y monomial, equal func(x, y ir.Affine) bool) (_, _ monomial) {
	x.factors, y.factors = slices.Clone(x.factors), slices.Clone(y.factors)
	for _, pairs := range []func(f, g ir.Affine) bool{ir.Affine.Equal, b.Sizes.akin} {
		x.factors = slices.DeleteFunc(x.factors, func(f ir.Affine) bool {
			i := slices.IndexFunc(y.factors, func(g ir.Affine) bool { return pairs(f, g) })
			if i < 0 {
				return false
			}
			g := y.factors[i]
			more, less := max(atRoundSize(f)/max(atRoundSize(g), 1), 1), max(atRoundSize(g)/max(atRoundSize(f), 1), 1)
			if !equal(f.Times(less), g.Times(more)) {
				return false
			}
			x.number, y.number, y.factors = x.number*more, y.number*less, slices.Delete(y.factors, i, i+1)
			return true
		})
	}
	common := max(gcd(x.number, y.number), 1)
	x.number, y.number = x.number/common, y.number/common
	return x, y
}

// match reports whether two products are equal, by asking that of sizes which are none.
func (b *Builder) match(x, y monomial, equal func(x, y ir.Affine) bool) bool {
	if x, y = b.cancel(x, y, equal); len(x.factors) <= 1 && len(y.factors) <= 1 {
		return equal(b.size(x), b.size(y))
	}
	return x.number == y.number && slices.EqualFunc(x.factors, y.factors, equal)
}
