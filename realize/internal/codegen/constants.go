package codegen

// Each variant of a program has a graph of its own, and may compute other constants from the source's.
// Where two compute the same, in layouts that both can read, the prologue makes it once.

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A recipe is equal for constants that are computed alike from the same data.
type recipe [sha256.Size]byte

// A layoutKey is a constant, or a packed copy of it, with the dimension that is contiguous.
type layoutKey struct {
	recipe
	inner  int
	packed bool
}

func (w *writer) recipeOf(t *ir.Tensor) recipe {
	if r, known := w.recipes[t]; known {
		return r
	}
	text := fmt.Appendf(nil, "%s %p", t, t.Data)
	if n := w.graph.Producer(t); n != nil {
		text = append(text, n.Stage.String()...)
		for _, input := range n.Inputs {
			if !n.Stage.Defines(input) {
				r := w.recipeOf(input)
				text = append(text, r[:]...)
			}
		}
	}
	w.recipes[t] = sha256.Sum256(text)
	return w.recipes[t]
}

// eachConstant visits the constants and the packed copies that a call's kernels read, with the nest that a copy is for.
func (w *writer) eachConstant(kernels []*kernel.Kernel, visit func(t *ir.Tensor, key layoutKey, k *kernel.Kernel, n *kernel.Nest)) {
	for _, k := range kernels {
		if k.Nodes()[0].IsConstant() {
			continue
		}
		for _, o := range k.Operands {
			if o.Scope == kernel.Input && w.graph.IsKnown(o.Tensor) {
				visit(o.Tensor, layoutKey{w.recipeOf(o.Tensor), o.Inner, false}, k, nil)
			}
		}
		for _, n := range k.Nests {
			for _, p := range n.Packs {
				if p.Prepacked {
					visit(p.To, layoutKey{w.recipeOf(p.From), k.Operands[k.OperandOf(p.To)].Inner, true}, k, n)
				}
			}
		}
	}
}

// offerConstants leaves the schedule's constants for the variants that are written later.
func (w *writer) offerConstants() {
	w.eachConstant(w.kernels.InOrder(), func(t *ir.Tensor, key layoutKey, _ *kernel.Kernel, _ *kernel.Nest) {
		if w.constants[key] == nil {
			w.constants[key] = w.views[t]
		}
	})
}

// adoptConstants takes those on offer that the kernels can read.
func (w *writer) adoptConstants(kernels []*kernel.Kernel) {
	if len(w.constants) == 0 {
		return
	}
	w.eachConstant(kernels, func(t *ir.Tensor, key layoutKey, k *kernel.Kernel, n *kernel.Nest) {
		v := w.constants[key]
		if v != nil && (v.PanelWidth == 0 || n != nil && readsPanels(k, n, k.OperandOf(t), n.Lanes(n.Lane)) && v.PanelWidth%n.Lanes(n.Lane) == 0) {
			w.views[t] = v
		}
	})
}

// withoutSpareConstants returns the kernels, but for those of the prologue that only lead to what has been adopted.
func (w *writer) withoutSpareConstants(kernels []*kernel.Kernel) []*kernel.Kernel {
	if len(w.constants) == 0 {
		return kernels
	}
	needed, spare := map[*ir.Tensor]bool{}, map[*kernel.Kernel]bool{}
	for _, k := range slices.Backward(kernels) {
		makes := func(o kernel.Operand) bool {
			return o.Scope == kernel.Output && needed[o.Tensor] && w.views[o.Tensor] == nil
		}
		if spare[k] = k.Nodes()[0].IsConstant() && !slices.ContainsFunc(k.Operands, makes); spare[k] {
			continue
		}
		for _, o := range k.Operands {
			needed[o.Tensor] = true
		}
		for _, n := range k.Nests {
			for _, p := range n.Packs {
				needed[p.From] = needed[p.From] || k.Skips || w.views[p.To] == nil
			}
		}
	}
	return slices.DeleteFunc(kernels, func(k *kernel.Kernel) bool { return spare[k] })
}
