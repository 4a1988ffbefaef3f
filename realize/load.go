package realize

import (
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Load is what one kernel does in a call, after every rewrite. A dynamic size counts as its nominal value.
type Load struct {
	Kernel *kernel.Kernel `json:"-"`

	// Operations counts arithmetic on floats and integers, with elementary
	// functions expanded and an FMA as two. What neighbouring tiles both compute counts once.
	Operations float64
	// Issued is the operations in f32 that would take as much of the vector units: twice as many
	// for those in f64, and two for a whole dot product.
	Issued float64
	// Bytes counts the elements that it reads from memory or leaves there, each once and at its stored width.
	Bytes float64
	// Handed is those of them that kernels hand to each other.
	Handed float64
	// Varies says that the data decide how much of it runs, as with a mask that is an argument.
	// Its counts are then those of the worst case, but for a while loop, which is left out.
	Varies bool
}

// Loads returns the load of each kernel that a call runs, in order.
func (s *Schedule) Loads() (loads []Load) {
	for _, k := range s.Kernels.InOrder() {
		if !k.Nodes()[0].IsConstant() {
			load := Load{Kernel: k}
			load.countOperations()
			for i, elements := range touched(k) {
				o := k.Operands[i]
				bytes := elements * float64(o.Tensor.Type.Size())
				if load.Bytes += bytes; o.Intermediate {
					load.Handed += bytes
				}
			}
			loads = append(loads, load)
		}
	}
	return loads
}

// Traffic returns the bytes of arguments, constants and results that a call touches. A constant
// that only goes into others at compile time does not count, nor do the rows that a gather passes over.
func (s *Schedule) Traffic() (bytes float64) {
	counted := map[*ir.Tensor]float64{}
	for _, k := range s.Kernels.InOrder() {
		if k.Nodes()[0].IsConstant() {
			continue
		}
		for i, elements := range touched(k) {
			if t := k.Operands[i].Tensor; !k.Operands[i].Intermediate {
				more := min(elements, float64(sizes.Elements(t))-counted[t])
				counted[t], bytes = counted[t]+more, bytes+more*float64(t.Type.Size())
			}
		}
	}
	return bytes
}

func (load *Load) countOperations() {
	k := load.Kernel
	masked, running := maskedNests(k), 1-k.SkippedShare()
	load.Varies = k.Skips && slices.ContainsFunc(k.Masks(), func(m algebra.Mask) bool { return !m.IsAffine() })
	for _, n := range k.Nests {
		switch {
		case n.IsFallback():
		case n.Irregular && n.Members[0].Stage.HasWhile():
			load.Varies = true
		case n.Irregular:
			load.addStage(n.Members[0].Stage, 1)
		case slices.ContainsFunc(masked, func(m *kernel.Nest) bool { return m.Body == n.Body }):
			load.addNest(n, running)
		default:
			load.addNest(n, 1)
		}
	}
	if k.Parts() > 1 { // each part's state is merged into the one before it
		for _, stage := range k.Summary().Join.Stages {
			load.addStage(stage, float64(k.Parts()-1))
		}
	}
}

// maskedNests returns those of which the kernel skips some blocks.
func maskedNests(k *kernel.Kernel) []*kernel.Nest {
	if !k.Skips {
		return nil
	}
	return k.BlockNests()
}

func (load *Load) addNest(n *kernel.Nest, share float64) {
	for _, w := range n.Work {
		if !isArithmetic(w.Op, w.Type) {
			continue
		}
		count := share * float64(w.Count) * points(w.Loops, func(l int) int { return n.Extents[l] })
		load.Operations += count * operationsEach(w.Op)
		load.Issued += count * min(operationsEach(w.Op), operationsEach(ir.OpFMA)) * inF32(w.Type)
	}
}

// addStage counts a stage that has no nest of its own, in the type of its widest output.
func (load *Load) addStage(stage *ir.Stage, times float64) {
	count, width := times*operationsOf(stage, isArithmetic), 1.0
	for _, out := range stage.Outputs {
		width = max(width, inF32(out.Tensor.Type))
	}
	load.Operations, load.Issued = load.Operations+count, load.Issued+count*width
}

// inF32 returns how many lanes of f32 one of a type takes. Narrower floats are computed in f32.
func inF32(t ir.DType) float64 {
	if t == ir.F64 {
		return 2
	}
	return 1
}

func points(loops ir.LoopSet, length func(loop int) int) float64 {
	count := 1.0
	for l := range loops.All {
		count *= float64(max(length(l), 0))
	}
	return count
}

// touched returns how many elements of each operand lie in memory and are touched while the kernel's guards hold.
// An access reaches no more than one for each value of the loops that it varies with.
func touched(k *kernel.Kernel) []float64 {
	elements := make([]float64, len(k.Operands))
	for _, n := range k.Nests {
		for _, a := range n.Accesses {
			switch t := k.Operands[a.Operand].Tensor; {
			case n.IsFallback() || k.Operands[a.Operand].Scope == kernel.Private:
			case n.Irregular && a.Write:
				elements[a.Operand] += float64(sizes.Elements(t))
			case n.Irregular:
				elements[a.Operand] += readsOf(n.Members[0].Stage, t)
			default:
				elements[a.Operand] += reach(t, a.Index, a.Loops, func(l int) int { return n.Extents[l] })
			}
		}
	}
	for i, o := range k.Operands {
		elements[i] = min(elements[i], float64(sizes.Elements(o.Tensor)))
	}
	return elements
}

// reach returns at most how many elements an access touches. That of a gather has no index.
func reach(t *ir.Tensor, index []ir.Affine, loops ir.LoopSet, length func(loop int) int) float64 {
	if len(index) != len(t.Shape) {
		return points(loops, length)
	}
	box := 1.0
	for d, a := range index {
		box *= min(points(ir.LoopsOf(a), length), float64(t.Shape[d].Nominal()))
	}
	return min(box, points(loops, length))
}

// readsOf is [reach] for all that an irregular stage reads of a tensor.
func readsOf(stage *ir.Stage, t *ir.Tensor) (elements float64) {
	add := func(loops []ir.Loop, exprs ...*ir.Expr) {
		ir.Walk(func(e *ir.Expr) {
			if e.Tensor == t {
				elements += reach(t, e.Index, e.Loops(), (&ir.Stage{Loops: loops}).Length)
			}
		}, exprs...)
	}
	for _, out := range stage.Outputs {
		if out.Init != nil {
			add(ir.Box(out.Tensor.Shape...), out.Init)
		}
		if out.Value != nil {
			add(stage.Loops, out.Value)
		}
	}
	for _, check := range stage.Checks {
		add(stage.Loops, check.Cond)
	}
	for _, st := range stage.Statements {
		add(st.Loops, st.Exprs()...)
	}
	return elements
}
