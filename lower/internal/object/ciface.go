package object

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// MLIR's C interface passes a scalar by value, and a memref by the address of its
// descriptor. A lone scalar result is returned. Any other results are written to
// a struct, whose address comes first, and the caller frees their memory.

const cInterfacePrefix = "_mlir_ciface_"

// The fields of a descriptor. The strides follow the sizes.
const (
	memrefAllocated = word * iota
	memrefAligned
	memrefOffset
	memrefSizes
)

func (a array) size(d int) int { return memrefSizes + word*d }

func (a array) stride(d int) int { return a.size(len(a.Sizes) + d) }

func (s *Signature) returnsScalar() bool { return len(s.Results) == 1 && s.Results[0].Scalar }

func (s *Signature) returnsStruct() bool { return len(s.Results) > 0 && !s.returnsScalar() }

// A wrapper writes the entry of MLIR's C interface.
type wrapper struct {
	*writer
	*routine
	fatal, noMemory label // the first takes a message in rax
}

// A passed is an argument on its way to the plain entry.
type passed struct {
	array
	given x86.Mem // a scalar, or the address of a descriptor
	dense x86.Mem // the address of its elements in row-major order
	copy  x86.Mem // the same, if that is memory of our own; otherwise null
}

func (w *writer) cInterface() {
	const trailing = 3 // the plain entry's parameters after the results
	w.routine(symbol{name: cInterfacePrefix + w.prefix, global: true}, w.Code.Symbols+len(w.Args)+len(w.Results)+trailing, func(r *routine) {
		c := &wrapper{w, r, r.label(), r.label()}
		var out x86.Mem
		if w.returnsStruct() {
			out = r.param()
		}
		args := make([]passed, len(w.Args))
		for i, p := range w.args {
			if args[i].array = p; p.Scalar && p.Type.IsFloat() {
				args[i].given = r.floatParam()
			} else {
				args[i].given = r.param()
			}
		}

		failed := r.label()
		pointers := c.readSizes(args)
		w.deriveSizes(r, failed)
		for i := range args {
			pointers = append(pointers, c.takeArg(&args[i]))
		}
		value := r.variable(0)
		if w.returnsScalar() {
			pointers = append(pointers, address(value))
		} else {
			pointers = append(pointers, c.makeResults(out)...)
		}
		size := r.index(w.baseBytes().Add(w.laneBytes))
		workspace := c.allocate(size)
		r.call(address(named(w.local("run"))), append(pointers, workspace, size, 0)...)
		r.branch(rax, x86.Jne, 0, failed)
		r.call(w.imported("free"), workspace)
		for _, a := range args {
			c.giveBack(a)
		}
		r.move(rax, value)
		r.do(x86.LoadLow.Of(word), xmm0, value)
		r.do(x86.Jmp, r.exit)
		c.failures(failed)
	})
	if w.Name != w.prefix && !strings.ContainsRune(w.Name, 0) {
		w.export(cInterfacePrefix + w.Name) // which MLIR can call, and C cannot
	}
}

// readSizes takes the symbols from the descriptors, and returns where they are.
func (c *wrapper) readSizes(args []passed) (sizes []any) {
	c.reserveSizes(c.routine)
	for id := range c.Code.Symbols {
		arg, dim := c.origin(id)
		c.move(rbx, args[arg].given)
		c.move(c.symbol(id), at(rbx, args[arg].size(dim)))
		sizes = append(sizes, c.symbol(id))
	}
	return sizes
}

// failures writes the ways to end the process. Like a cf.assert, they say why and abort.
func (c *wrapper) failures(failed label) {
	const stderr = 2
	c.here(failed)
	c.call(address(named(c.local("error"))), rax)
	c.do(x86.Jmp, c.fatal)
	c.here(c.noMemory)
	c.move(rax, c.cString("out of memory"))
	c.here(c.fatal)
	message := c.variable(rax)
	say := func(text any) {
		c.call(c.imported("strlen"), text)
		c.move(r12, rax)
		c.call(c.imported("write"), stderr, text, r12)
	}
	say(c.cString(cInterfacePrefix + c.prefix + ": "))
	say(message)
	say(c.cString("\n"))
	c.call(c.imported("abort"))
}

// allocate returns a variable that holds new memory, which is not empty.
func (c *wrapper) allocate(bytes any) x86.Mem {
	c.call(c.imported("malloc"), bytes)
	c.branch(rax, x86.Je, 0, c.noMemory)
	return c.variable(rax)
}

// takeArg checks an argument, and returns the address of its elements in row-major order.
func (c *wrapper) takeArg(a *passed) any {
	if a.Scalar {
		if a.Type == ir.I1 {
			c.do(x86.AndImm, a.given, 1) // LLVM defines no other bit
		}
		return address(a.given)
	}
	differs := func(field int, want ir.Affine, to label) {
		c.move(rax, want)
		c.do(x86.Cmp, rax, at(rbx, field))
		c.do(x86.Jne, to)
	}
	wrong, strided, done := c.label(), c.label(), c.label()
	c.move(rbx, a.given)
	c.firstElement(a.array, rax)
	a.dense, a.copy = c.variable(rax), c.variable(0)
	for d, n := range a.Sizes {
		differs(a.size(d), n, wrong)
	}
	c.require([]ir.Affine{a.bytes.Plus(-1)}, done)
	for d, n := range a.Sizes {
		next := c.label()
		c.require([]ir.Affine{n.Plus(-2)}, next)
		differs(a.stride(d), a.strides[d], strided)
		c.here(next)
	}
	c.do(x86.Jmp, done)

	c.here(wrong)
	c.move(rax, c.cString(fmt.Sprintf("arg%d does not have the shape %s, for which the function was built", a.Position, spell(a.Sizes))))
	c.do(x86.Jmp, c.fatal)

	c.here(strided)
	c.release(c.allocate(a.bytes))
	c.move(a.dense, rax)
	c.move(a.copy, rax)
	c.copyElements(*a, rsi, rdi)
	c.here(done)
	return a.dense
}

// giveBack undoes the copy of a strided argument.
func (c *wrapper) giveBack(a passed) {
	if a.Scalar {
		return
	}
	done := c.label()
	c.branch(a.copy, x86.Je, 0, done)
	if a.Written {
		c.copyElements(a, rdi, rsi)
	}
	c.call(c.imported("free"), a.copy)
	c.here(done)
}

// firstElement finds it in the memref whose descriptor rbx points to.
func (c *wrapper) firstElement(p array, to x86.Reg) {
	c.do(x86.ImulImm, to, at(rbx, memrefOffset), p.Type.Size())
	c.do(x86.Add, to, at(rbx, memrefAligned))
}

// copyElements moves each element of an argument between its memref, which rsi
// walks, and its copy, which rdi does.
func (c *wrapper) copyElements(a passed, from, to x86.Reg) {
	size := a.Type.Size()
	var walk func(d int)
	walk = func(d int) {
		if d == len(a.Sizes) {
			kind := bits.TrailingZeros(uint(size))
			c.do(x86.Insert[kind], xmm0, xmm0, at(from, 0), 0)
			c.do(x86.Extract[kind], at(to, 0), xmm0, 0)
			c.do(x86.AddImm, rdi, size)
			return
		}
		start, left := c.variable(rsi), c.variable(at(rbx, a.size(d)))
		defer c.release(start)
		next := c.mark()
		walk(d + 1)
		c.do(x86.ImulImm, rax, at(rbx, a.stride(d)), size)
		c.do(x86.Add, rsi, rax)
		c.do(x86.AddImm, left, -1)
		c.do(x86.Jne, next)
		c.move(rsi, start)
	}
	c.move(rbx, a.given)
	c.move(rdi, a.copy)
	c.firstElement(a.array, rsi)
	walk(0)
}

// makeResults fills in the struct of results but for their elements, and returns the addresses of those.
func (c *wrapper) makeResults(out x86.Mem) (pointers []any) {
	offset := 0
	for _, p := range c.results {
		if p.Scalar {
			offset = roundUp(offset, p.Type.Size())
			c.move(rax, out)
			pointers = append(pointers, c.variable(address(at(rax, offset))))
			offset += p.Type.Size()
			continue
		}
		offset = roundUp(offset, word)
		descriptor, memory := at(rbx, offset), c.allocate(p.bytes.Plus(cacheLine))
		c.move(rbx, out)
		c.move(past(descriptor, memrefAllocated), memory)
		c.do(x86.AddImm, memory, cacheLine-1)
		c.do(x86.AndImm, memory, -cacheLine)
		c.move(past(descriptor, memrefAligned), memory)
		c.move(past(descriptor, memrefOffset), 0)
		for d, n := range p.Sizes {
			c.move(past(descriptor, p.size(d)), n)
			c.move(past(descriptor, p.stride(d)), p.strides[d])
		}
		pointers = append(pointers, memory)
		offset += p.stride(len(p.Sizes))
	}
	return pointers
}
