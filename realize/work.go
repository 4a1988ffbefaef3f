package realize

import "github.com/lawloom/lawloom/ir"

// Work returns what a call has to do at the least: the floating-point
// operations of the program as written, an elementary function counting as one,
// and the bytes of its arguments, constants and results.
func (s *Schedule) Work() (flops, bytes float64) {
	g, counted := s.space.graph, map[*ir.Tensor]bool{}
	producers := s.space.edges.producers
	for _, stage := range g.Stages {
		flops += operationsOf(stage)
		for _, t := range stage.Inputs() {
			if producers[t] == nil && !counted[t] {
				counted[t], bytes = true, bytes+float64(elements(t)*t.Type.Size())
			}
		}
	}
	for _, port := range g.Results {
		bytes += float64(elements(port.Tensor) * port.Tensor.Type.Size())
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
	for i, s := range stage.Statements {
		count(s.Value, pointsOf(&stage.Statements[i], nil))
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
	for _, k := range s.Kernels() {
		switch {
		case k.nodes[0].constant:
		case k.Parts() > 1: // its parts are joined by a kernel of their own
			loads = append(loads, k.load(), k.joinLoad())
		default:
			loads = append(loads, k.load())
		}
	}
	return loads
}

// joinLoad is that of merging each part's state into the one before it.
func (k *Kernel) joinLoad() Load {
	load := Load{Bytes: float64(place(k.partStates(0)))}
	for _, stage := range k.summary().join.Stages {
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

func (k *Kernel) load() (load Load) {
	for _, n := range k.Nests {
		if n.irregular {
			load.Operations += operationsOf(n.members[0].Stage)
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
		if o.Home != Private && k.isUsed(i) {
			load.Bytes += float64(elements(o.Tensor) * o.Tensor.Type.Size())
		}
	}
	return load
}

// isUsed reports whether an operand is touched while the kernel's guards hold.
func (k *Kernel) isUsed(operand int) bool {
	for _, n := range k.Nests {
		for _, a := range n.Accesses {
			if a.Operand == operand && !n.IsFallback() {
				return true
			}
		}
	}
	return false
}
