package object

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

func (w *writer) workspaceSize() {
	w.routine(symbol{name: w.local("workspace_size")}, 0, func(r *routine) {
		w.takeSizes(r)
		threads, outside := r.param(), r.label()
		w.deriveSizes(r, outside)
		r.move(rdi, threads)
		w.sizeFor(r)
		r.do(x86.Jmp, r.exit)
		r.here(outside)
		r.move(rax, 0)
	})
	w.export(w.prefix + "_workspace_size")
}

// cString adds a string, and returns its address.
func (w *writer) cString(text string) address {
	return address(w.constant(w.local("text"), append([]byte(text), 0), 1))
}

func (w *writer) errorText() {
	w.routine(symbol{name: w.local("error")}, 0, func(r *routine) {
		r.do(x86.Movsxd, rdi, rdi)
		texts := map[string]address{} // the copies of an unrolled statement fail alike
		for code, text := range append([]string{"no error"}, w.errors...) {
			if _, added := texts[text]; !added {
				texts[text] = w.cString(text)
			}
			r.move(rax, texts[text])
			r.branch(rdi, x86.Je, code, r.exit)
		}
		r.move(rax, w.cString("not an error code of this function"))
	})
	w.export(w.prefix + "_error")
}

// A feature is some bits that cpuid sets in a register, when asked about a leaf.
type feature struct {
	leaf, subleaf int
	in            x86.Reg
	bits          int
}

// features returns what the target needs of the CPU, and the kinds of register that the system must save.
func features(t ir.Target) (needed []feature, saved int) {
	const (
		fma, osxsave, avx, f16c = 1 << 12, 1 << 27, 1 << 28, 1 << 29
		avx2, bmi2              = 1 << 5, 1 << 8
		f, dq, bw, vl           = 1 << 16, 1 << 17, 1 << 30, 1 << 31
		xmmAndYMM, masksAndZMM  = 0x06, 0xe0
	)
	needed, saved = []feature{{1, 0, rcx, fma | osxsave | avx | f16c}, {7, 0, rbx, avx2 | bmi2}}, xmmAndYMM
	if t.ISA == ir.AVX512 {
		needed, saved = append(needed, feature{7, 0, rbx, f | dq | bw | vl}), saved|masksAndZMM
	}
	for _, x := range t.Extensions() {
		needed = append(needed, feature{7, x.Subleaf, [...]x86.Reg{rax, rbx, rcx, rdx}[x.Register], 1 << x.Bit})
	}
	return needed, saved
}

// supported writes the one function that runs on any x86-64 CPU.
func (w *writer) supported() {
	w.routine(symbol{name: w.prefix + "_supported", global: true}, 0, func(r *routine) {
		const lastLeaf = 7
		needed, saved := features(w.Target)
		lacks := r.label()
		need := func(in x86.Reg, bits int) {
			r.move(rsi, bits)
			r.do(x86.And, in, rsi)
			r.do(x86.Cmp, in, rsi)
			r.do(x86.Jne, lacks)
		}
		r.move(rax, 0)
		r.do(x86.Cpuid)
		r.branch(rax, x86.Jl, lastLeaf, lacks)
		for _, f := range needed {
			r.move(rax, f.leaf)
			r.move(rcx, f.subleaf)
			r.do(x86.Cpuid)
			need(f.in, f.bits)
		}
		r.move(rcx, 0)
		r.do(x86.Xgetbv)
		need(rax, saved)
		r.move(rax, 1)
		r.do(x86.Jmp, r.exit)
		r.here(lacks)
		r.move(rax, 0)
	})
}
