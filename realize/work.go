package realize

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/arena"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// Work returns what a call has to do at the least: the floating-point
// operations of the program as written, an elementary function counting as one,
// and the bytes of its arguments, constants and results.
func (s *Schedule) Work() (flops, bytes float64) {
	g, counted := s.Graph.Source, map[*ir.Tensor]bool{}
	producers := g.Producers()
	for _, stage := range g.Stages {
		flops += operationsOf(stage)
		for _, t := range stage.Inputs() {
			if producers[t] == nil && !counted[t] {
				counted[t], bytes = true, bytes+float64(sizes.Elements(t)*t.Type.Size())
			}
		}
	}
	for _, port := range g.Results {
		bytes += float64(sizes.Elements(port.Tensor) * port.Tensor.Type.Size())
	}
	return flops, bytes
}

func operationsOf(stage *ir.Stage) (flops float64) {
	points := 1.0
	for l := range stage.Loops {
		points *= float64(stage.Length(l))
	}
	count := func(value *ir.Expr, points float64) {
		ir.Walk(func(e *ir.Expr) {
			if e.Type.IsFloat() && e.Op >= ir.OpAdd && e.Op != ir.OpSelect {
				flops += points
			}
		}, value)
	}
	for _, out := range stage.Outputs {
		count(out.Value, points)
	}
	for _, s := range stage.Statements {
		count(s.Value, poly.Set(s.Domain()).Volume(len(s.Loops)))
	}
	return flops
}

// A Load is what one kernel does in a call, after every rewrite.
type Load struct {
	// Operations counts arithmetic on floats, with elementary functions expanded
	// and an FMA as two. What neighbouring tiles both compute counts once.
	Operations float64
	Bytes      float64 // of the tensors that it reads from memory or leaves there
}

// Loads returns the load of each kernel that a call runs, in order.
func (s *Schedule) Loads() []Load {
	var loads []Load
	for _, k := range s.Kernels.InOrder() {
		switch {
		case k.Nodes()[0].IsConstant():
		case k.Parts() > 1: // its parts are joined by a kernel of their own
			loads = append(loads, loadOf(k), joinLoad(k))
		default:
			loads = append(loads, loadOf(k))
		}
	}
	return loads
}

// joinLoad is that of merging each part's state into the one before it.
func joinLoad(k *kernel.Kernel) Load {
	load := Load{Bytes: float64(arena.Place(kernel.PartStates(k, 0)))}
	for _, stage := range k.Summary().Join.Stages {
		load.Operations += operationsOf(stage) * float64(k.Parts()-1)
	}
	return load
}

// operationsEach returns how many operations a primitive counts as.
func operationsEach(op ir.Op) float64 {
	switch {
	case op.IsDot():
		return 2 * float64(op.Info().Dot.Group())
	case op == ir.OpFMA:
		return 2
	}
	return 1
}

func loadOf(k *kernel.Kernel) (load Load) {
	for _, n := range k.Nests {
		if n.Irregular {
			load.Operations += operationsOf(n.Members[0].Stage)
		}
		for _, w := range n.Work {
			if n.IsFallback() || !w.Type.IsFloat() || w.Op < ir.OpAdd || w.Op == ir.OpSelect {
				continue
			}
			count := float64(w.Count) * operationsEach(w.Op)
			for l := range w.Loops.All {
				count *= float64(n.Extents[l])
			}
			load.Operations += count
		}
	}
	load.Operations *= 1 - k.SkippedShare()
	for i, o := range k.Operands {
		if o.Scope != kernel.Private && isUsed(k, i) {
			load.Bytes += float64(sizes.Elements(o.Tensor) * o.Tensor.Type.Size())
		}
	}
	return load
}

// isUsed reports whether an operand is touched while the kernel's guards hold.
func isUsed(k *kernel.Kernel, operand int) bool {
	for _, n := range k.Nests {
		for _, a := range n.Accesses {
			if a.Operand == operand && !n.IsFallback() {
				return true
			}
		}
	}
	return false
}
