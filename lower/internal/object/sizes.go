package object

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// The entries of a program with symbols take those first, as its sizes. From them one
// routine works out the derived symbols, as [loop.Program.Derive] does, and after those
// the strides and lengths of the arrays. Every other size is affine in all these.

// badSizes is the error code of a call that the program is not for.
const badSizes = 2

// product returns that of some sizes, as a derived symbol unless it is affine.
func (w *writer) product(sizes ...ir.Affine) ir.Affine {
	number, factors := 1, []ir.Affine(nil)
	for _, size := range sizes {
		if size.IsFixed() {
			number = loop.Product(number, size.Const)
		} else {
			factors = append(factors, size)
		}
	}
	if len(factors) == 0 {
		return ir.Fixed(number)
	}
	factors = append(factors, ir.Fixed(number))
	i := slices.IndexFunc(w.derived, func(s loop.Size) bool { return s.Op == ir.OpMul && ir.SameIndex(s.Of, factors) })
	if i < 0 {
		i, w.derived = len(w.derived), append(w.derived, loop.Size{Op: ir.OpMul, Of: factors})
	}
	return ir.Symbol(w.Code.Symbols + i)
}

// An array is a port with its layout.
type array struct {
	Port
	strides         []ir.Affine // of the row-major layout, in elements
	elements, bytes ir.Affine
}

func (w *writer) arrays(ports []Port) (list []array) {
	for _, p := range ports {
		if p.Sizes == nil {
			p.Sizes = ir.Shape(p.Shape...)
		}
		a := array{Port: p, elements: w.product(p.Sizes...), bytes: w.product(append(slices.Clip(p.Sizes), ir.Fixed(p.Type.Size()))...)}
		for d := range p.Sizes {
			a.strides = append(a.strides, w.product(p.Sizes[d+1:]...))
		}
		w.limit(a.bytes, loop.MostBytes)
		list = append(list, a)
	}
	return list
}

// limit refuses the calls in which a size with symbols exceeds a number.
func (w *writer) limit(size ir.Affine, most int) {
	if condition := ir.Fixed(most).Sub(size); !size.IsFixed() && !slices.ContainsFunc(w.conditions, condition.Equal) {
		w.conditions = append(w.conditions, condition)
	}
}

// origin returns the argument and the dimension that give a symbol.
func (w *writer) origin(symbol int) (arg, dim int) {
	for i, a := range w.args {
		if d := slices.IndexFunc(a.Sizes, ir.Symbol(symbol).Equal); d >= 0 {
			return i, d
		}
	}
	panic(fmt.Sprintf("object: no argument gives s%d", symbol))
}

// reserveSizes makes room in a routine's frame for all the symbols.
func (w *writer) reserveSizes(r *routine) { r.symbols = r.reserve(w.Code.Symbols + len(w.derived)) }

// takeSizes makes the symbols a routine's next parameters.
func (w *writer) takeSizes(r *routine) {
	w.reserveSizes(r)
	for id := range w.Code.Symbols {
		r.move(r.symbol(id), r.param())
	}
}

// deriveSizes works out the other symbols, or jumps with badSizes in rax.
func (w *writer) deriveSizes(r *routine, outside label) {
	if w.Code.Symbols > 0 {
		r.call(address(named(w.local("derive"))), address(r.symbols))
		r.branch(rax, x86.Jne, 0, outside)
	}
}

// derive writes the routine that does so.
func (w *writer) derive() {
	w.routine(symbol{name: w.local("derive")}, 0, func(r *routine) {
		r.move(rbx, rdi)
		r.symbols = at(rbx, 0)
		outside := r.label()
		for id := range w.Code.Symbols {
			r.move(rax, ir.MostSize)
			r.do(x86.Cmp, rax, r.symbol(id))
			r.do(x86.Jb, outside) // as a negative one is too
		}
		for i, size := range w.derived {
			r.combine(size.Of, func(operand x86.Mem) {
				if size.Op == ir.OpMul {
					r.multiplySizes(operand)
				} else {
					r.operate(size.Op, operand)
				}
			})
			r.move(rcx, ir.MostSize)
			r.least(rax, rcx)
			r.move(r.symbol(w.Code.Symbols+i), rax)
		}
		r.require(w.conditions, outside)
		r.move(rax, 0)
		r.do(x86.Jmp, r.exit)
		r.here(outside)
		r.move(rax, badSizes)
	})
}

// multiplySizes is [loop.Product] of rax and an operand, but that it may give a little more than [ir.MostSize].
func (r *routine) multiplySizes(operand x86.Mem) {
	r.move(rsi, rax)
	r.move(rcx, 1)
	r.most(rcx, operand)
	r.move(rax, ir.MostSize)
	r.divide(rcx)
	r.do(x86.AddImm, rax, 1)
	r.least(rax, rsi)
	r.do(x86.Imul, rax, operand)
}

// resultShape writes the function that gives the shape of a result, and returns its number of elements.
func (w *writer) resultShape() {
	w.routine(symbol{name: w.prefix + "_result_shape", global: true}, 0, func(r *routine) {
		w.takeSizes(r)
		result, shape, none := r.param(), r.param(), r.label()
		w.deriveSizes(r, none)
		r.move(rbx, shape)
		for i, a := range w.results {
			other, written := r.label(), r.label()
			r.branch(result, x86.Jne, i, other)
			r.branch(rbx, x86.Je, 0, written)
			for d, size := range a.Sizes {
				r.move(at(rbx, word*d), size)
			}
			r.here(written)
			r.move(rax, a.elements)
			r.do(x86.Jmp, r.exit)
			r.here(other)
		}
		r.here(none)
		r.move(rax, 0)
	})
}
