package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// Symbol returns a new size of which nothing is known.
func (b *Builder) Symbol() ir.Affine {
	if b.Sizes.frozen {
		b.fail("a size or an offset that depends on the data is not supported")
	}
	b.Sizes.count++
	return ir.Symbol(b.Sizes.count - 1)
}

// Size returns the value of a scalar that is used as a size or an offset.
func (b *Builder) Size(e *ir.Expr) ir.Affine {
	if e.Loops() != 0 || e.UsesAcc() {
		b.fail("a size or a dimension that varies inside a body is not supported")
	}
	if n := b.nest; n != nil && n.whole && n.varies(e) {
		return n.varyingSize(e)
	}
	e = b.Settle(e)
	if a, ok := AffineOf(e); ok {
		return b.Sizes.Resolve(a)
	}
	if e.Op == ir.OpConst {
		b.fail("%s is too large for a size or an offset", e)
	}
	if _, ok := b.Sizes.computed[e.Key()]; !ok {
		b.Sizes.computed[e.Key()] = b.Symbol()
		b.Sizes.meanings[b.Sizes.count-1] = e
	}
	return b.Sizes.Resolve(b.Sizes.computed[e.Key()])
}

// SizeList is Size for each of a list.
func (b *Builder) SizeList(list []*ir.Expr) []ir.Affine { return each(list, b.Size) }

// CheckShape fails if a tensor would have a negative size, or pass a limit.
func CheckShape(at Cursor, t ir.DType, shape []ir.Affine) {
	if len(shape) > MaxRank {
		panic(at.Errorf("rank %d is above the limit of %d", len(shape), MaxRank))
	}
	bytes := float64(t.Size())
	for _, size := range shape {
		if size.IsFixed() && size.Const < 0 {
			panic(at.Errorf("a size is negative in %s", format(t, shape)))
		}
		bytes *= float64(max(size.Const, 1))
	}
	if bytes > MaxTensorBytes {
		panic(at.Errorf("%s is larger than the limit of %d GiB", format(t, shape), MaxTensorBytes>>30))
	}
}

// CheckShape is [CheckShape] at the current op.
func (b *Builder) CheckShape(t ir.DType, shape []ir.Affine) {
	CheckShape(b.at, t, shape)
	for _, size := range shape {
		if b.Sizes.open && !isLocal(size) && !b.Assume(size) {
			b.fail("a size is negative in %s", b.Format(t, shape))
		}
	}
}

// Format writes a shape and a type as in 4x8xf32.
func (b *Builder) Format(t ir.DType, shape []ir.Affine) string {
	return format(t, b.Sizes.ResolveAll(shape))
}

func format(t ir.DType, shape []ir.Affine) string {
	return strings.Join(append(each(shape, ir.Affine.String), t.String()), "x")
}

// Unify reports whether two sizes can be equal, and requires that they are.
func (b *Builder) Unify(x, y ir.Affine) bool {
	if b.Sizes.hasProduct(x.Sub(y)) && !isLocal(x, y) {
		return b.match(b.monomial(x), b.monomial(y), func(x, y ir.Affine) bool { return !b.Sizes.hasProduct(x.Sub(y)) && b.Unify(x, y) }) || b.Tolerant
	}
	difference, possible := x.Sub(y), true
	if !isLocal(difference) {
		difference, possible = b.Sizes.equate(x, y)
	}
	if !difference.IsFixed() {
		b.require(difference, "two sizes must be equal")
		b.require(difference.Times(-1), "two sizes must be equal")
	}
	return possible
}

// SameShape fails unless two shapes can be equal.
func (b *Builder) SameShape(x, y []ir.Affine) {
	if !slices.EqualFunc(x, y, b.Unify) {
		b.fail("the shapes %v and %v must be the same", b.Sizes.ResolveAll(x), b.Sizes.ResolveAll(y))
	}
}

// require leaves a condition on symbols, a >= 0, to be checked when the program runs. It need not hold where a domain is empty.
func (b *Builder) require(a ir.Affine, message string, d ...ir.Affine) {
	switch {
	case b.nest != nil && (b.nest.whole || isLocal(a) || b.Arith.Body != nil):
		b.nest.require(a, message, d)
	case b.Sizes.open:
		if !b.Holds(a, Domain(d).filled()...) && !b.Assume(a) && !b.Tolerant {
			b.fail("%s", message)
		}
	case !b.Tolerant:
		b.Check(b.Arith.Apply(ir.OpLe, Int(0), Index(a)), message)
	}
}

// InRange fails if an index leaves a shape somewhere in the domain. What
// depends on symbols is left to a check.
func (b *Builder) InRange(d Domain, index, shape []ir.Affine, what string) {
	d = b.Sizes.ResolveAll(d)
	for i, a := range b.Sizes.ResolveAll(index) {
		size := b.Sizes.Resolve(shape[i])
		if d.Within(a, size) {
			continue
		}
		lo, hi := d.Extremes(a)
		message := fmt.Sprintf("index %s is out of range for dimension %d of %s, which has size %s", a, i, what, size)
		if isLocal(lo, hi, size) {
			message = fmt.Sprintf("an index is out of range for dimension %d of %s", i, what)
		}
		if lo.IsFixed() && hi.IsFixed() && size.IsFixed() {
			b.fail("%s", message)
		}
		b.require(lo, message, d...)
		b.require(size.Sub(hi).Plus(-1), message, d...)
	}
}

// Certain returns an index as affine expressions, if it is that and stays within a shape.
// An open graph assumes that it does, where the program would fail otherwise.
func (b *Builder) Certain(d Domain, index []*ir.Expr, shape []ir.Affine) ([]ir.Affine, bool) {
	affine := make([]ir.Affine, len(index))
	for dim, e := range index {
		a, ok := AffineOf(e)
		if affine[dim] = b.Sizes.Resolve(a); !ok || !d.Within(affine[dim], shape[dim]) && !b.staysWithin(d, affine[dim], shape[dim]) {
			return nil, false
		}
	}
	return affine, true
}

func (b *Builder) staysWithin(d Domain, a, size ir.Affine) bool {
	if !b.Sizes.open || b.nest != nil || d.magnitude(a) > largestIndex {
		return false
	}
	lo, hi := d.Extremes(a)
	mustHold := b.Arith.Body == nil || b.Arith.Body.Taken == nil
	return all([]ir.Affine{lo, size.Sub(hi).Plus(-1)}, func(c ir.Affine) bool {
		return b.Holds(c, d.filled()...) || mustHold && !b.Sizes.hasProduct(c) && b.Assume(c)
	})
}

// OutOfRange is the message of a check on an index.
const OutOfRange = "an index is out of range"

// CheckIndex makes the program fail unless an index is within a shape.
func (b *Builder) CheckIndex(index []*ir.Expr, shape []ir.Affine) {
	for dim, e := range index {
		b.Check(b.Arith.Apply(ir.OpLtU, e, Index(shape[dim])), OutOfRange)
	}
}
