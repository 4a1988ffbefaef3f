package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// prune removes the outputs and stages that no result or check needs. It
// reports whether a stage that stays has lost an output.
func (w *work) prune() (narrowed bool) {
	live := map[*ir.Tensor]bool{}
	for _, port := range w.results {
		live[port.Tensor] = true
	}
	var kept []*node
	for _, n := range slices.Backward(w.nodes) {
		s := livePart(n.Stage, live)
		if len(s.Outputs)+len(s.Checks) == 0 {
			continue
		}
		if s != n.Stage {
			n.replace(s)
			narrowed = true
		}
		for _, t := range n.inputs {
			live[t] = true
		}
		kept = append(kept, n)
	}
	slices.Reverse(kept)
	w.nodes = kept
	return narrowed
}

// livePart returns s with only the outputs that are needed, or s itself if they all are.
func livePart(s *ir.Stage, live map[*ir.Tensor]bool) *ir.Stage {
	if s.IsNest() {
		return liveNest(s, live)
	}
	if needed := neededOutputs(s, live); len(needed) < len(s.Outputs) {
		return subset(s, needed, s.Checks)
	}
	return s
}

// neededOutputs returns, in order, the live outputs and those that they or the checks depend on.
func neededOutputs(s *ir.Stage, live map[*ir.Tensor]bool) []int {
	needed := outputsUsed(s, conditions(s.Checks)...)
	for i, out := range s.Outputs {
		if live[out.Tensor] && !slices.Contains(needed, i) {
			needed = append(needed, i)
		}
	}
	for next := 0; next < len(needed) && len(needed) < len(s.Outputs); next++ {
		for _, i := range outputsUsed(s, s.Outputs[needed[next]].Value) {
			if !slices.Contains(needed, i) {
				needed = append(needed, i)
			}
		}
	}
	slices.Sort(needed)
	return needed
}

func conditions(checks []ir.Check) []*ir.Expr {
	var all []*ir.Expr
	for _, check := range checks {
		all = append(all, check.Cond)
	}
	return all
}

// outputsUsed returns the outputs of s that the expressions read, by Acc or otherwise.
func outputsUsed(s *ir.Stage, roots ...*ir.Expr) []int {
	var used []int
	ir.Walk(func(e *ir.Expr) {
		i := slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == e.Tensor })
		if e.Op == ir.OpAcc {
			i = int(e.Bits)
		}
		if i >= 0 && !slices.Contains(used, i) {
			used = append(used, i)
		}
	}, roots...)
	return used
}

// subset returns s with only these outputs and checks, which use no other output.
func subset(s *ir.Stage, outputs []int, checks []ir.Check) *ir.Stage {
	part := &ir.Stage{Loops: s.Loops, Checks: checks, Sources: s.Sources}
	for _, i := range outputs {
		part.Outputs = append(part.Outputs, s.Outputs[i])
	}
	return replaceAcc(part, func(acc *ir.Expr) *ir.Expr { return ir.Acc(acc.Type, slices.Index(outputs, int(acc.Bits))) })
}

func replaceAcc(s *ir.Stage, with func(acc *ir.Expr) *ir.Expr) *ir.Stage {
	return s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		if !e.UsesAcc() {
			return e
		}
		return e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return with(e)
			}
			return e
		})
	})
}
