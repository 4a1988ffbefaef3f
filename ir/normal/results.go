package normal

import "github.com/lawloom/lawloom/ir"

// shareResults makes a result the very tensor that it is a reshape of, if a
// stage computes that tensor and it is not a result already.
func (w *work) shareResults() {
	producers, taken := map[*ir.Tensor]*node{}, map[*ir.Tensor]bool{}
	for _, n := range w.nodes {
		for _, out := range n.Outputs {
			producers[out.Tensor] = n
		}
	}
	for _, port := range w.results {
		taken[port.Tensor] = true
	}
	for i, port := range w.results {
		copier := producers[port.Tensor]
		if copier == nil {
			continue
		}
		if source := reshaped(copier.Stage); producers[source] != nil && !taken[source] {
			w.results[i].Tensor, taken[source] = source, true
			producers[source].absorbed = append(producers[source].absorbed, copier)
		}
	}
}

// reshaped returns the tensor that a simplified stage copies whole and in order, or nil.
func reshaped(s *ir.Stage) *ir.Tensor {
	if s.IsNest() || len(s.Outputs) != 1 || s.Outputs[0].Value.Op != ir.OpRead || !s.IsMap() {
		return nil
	}
	out, read := s.Outputs[0], s.Outputs[0].Value
	if ir.SameIndex(out.Index, read.Index) && ir.SameIndex(out.Tensor.Shape, read.Tensor.Shape) {
		return read.Tensor
	}
	to, okTo := flatten(out.Index, out.Tensor.Shape)
	from, okFrom := flatten(read.Index, read.Tensor.Shape)
	if okTo && okFrom && to.Equal(from.Simplify(s.Bounds)) && elements(out.Tensor).Equal(elements(read.Tensor)) {
		return read.Tensor
	}
	return nil
}

// elements returns the number of elements of a tensor that can be flattened.
func elements(t *ir.Tensor) ir.Affine {
	if len(t.Shape) == 0 {
		return ir.Fixed(1)
	}
	end := make([]ir.Affine, len(t.Shape))
	end[0] = t.Shape[0]
	count, _ := flatten(end, t.Shape)
	return count
}
