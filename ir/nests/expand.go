package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// expanded gives scratch tensors an element for each iteration of the loops that
// only they keep in order, and returns the stages that the nest then falls into.
// The limits are on the elements of those that are dead after the nest, and live.
func (n *rewriter) expanded(deadLimit, liveLimit float64) []*ir.Stage {
	all := poly.Dependences(n.Statements)
	private := map[*ir.Tensor]ir.LoopSet{}
	for _, out := range n.Outputs {
		private[out.Tensor] = n.privateLoops(out.Tensor, all)
	}
	binding := slices.DeleteFunc(slices.Clone(all), func(d poly.Dependence) bool { return d.Carrier >= 0 && private[d.Tensor].Has(d.Carrier) })
	var lastValues []*ir.Stage
	changed := false
	for i, out := range n.Outputs {
		var loops ir.LoopSet
		for l := range private[out.Tensor].All {
			if !n.isInRecurrence(out.Tensor, l, binding) {
				loops |= 1 << l
			}
		}
		limit := deadLimit
		if n.live[out.Tensor] {
			limit = liveLimit
		}
		if last := n.expand(i, loops, limit); last != nil {
			if changed = true; n.live[out.Tensor] {
				lastValues = append(lastValues, ir.NewMap(out.Tensor, last, n.partOf()...))
			}
		}
	}
	if changed {
		all = poly.Dependences(n.Statements)
	}
	return append(n.distributed(all, lastValues), lastValues...)
}

// privateLoops returns the loops whose iterations reuse elements of a tensor, and need not.
func (n *rewriter) privateLoops(t *ir.Tensor, all []poly.Dependence) (loops ir.LoopSet) {
	users := n.users(t)
	for _, d := range all {
		if d.Tensor == t && d.Carrier >= 0 && d.Carrier < n.depthOf(users) {
			loops |= 1 << d.Carrier
		}
	}
	if loops == 0 || !n.isScratch(t, users) {
		return 0
	}
	if !n.live[t] {
		return loops
	}
	// The last iteration leaves the final values only if every iteration stores the same elements.
	for _, i := range users {
		if st := &n.Statements[i]; st.Tensor == t {
			loops &^= ir.LoopsOf(st.Index...) | ir.LoopsOf(st.Where...)
			for id, l := range st.Loops {
				if loops &^= ir.LoopsOf(l.Lo, l.Hi); !l.Lo.IsFixed() || !l.Hi.IsFixed() {
					loops &^= 1 << id
				}
			}
		}
	}
	return loops
}

// isInRecurrence reports whether a statement that stores t would still wait for
// an earlier iteration of a loop around it, even with that loop distributed.
func (n *rewriter) isInRecurrence(t *ir.Tensor, loop int, binding []poly.Dependence) bool {
	inside := slices.DeleteFunc(slices.Clone(binding), func(d poly.Dependence) bool {
		return d.Carrier >= 0 && d.Carrier < loop || poly.Shared(n.Statements[d.From].Place, n.Statements[d.To].Place) <= loop
	})
	for _, cycle := range components(len(n.Statements), inside) {
		stores := slices.ContainsFunc(cycle, func(i int) bool { return n.Statements[i].Tensor == t })
		if stores && slices.ContainsFunc(among(inside, cycle), func(d poly.Dependence) bool { return d.Carrier == loop }) {
			return true
		}
	}
	return false
}

// expand gives output i a dimension for as many of the loops as the limit allows,
// the outermost first. It returns the final value of an element of the old
// tensor, or nil if nothing was changed.
func (n *rewriter) expand(i int, loops ir.LoopSet, limit float64) *ir.Expr {
	old, users := n.Outputs[i].Tensor, n.users(n.Outputs[i].Tensor)
	var shape, index, last []ir.Affine
	for id := range loops.All {
		lo, extent, ok := span(&n.Statements[users[0]], id)
		if ok && elements(slices.Concat(shape, []ir.Affine{extent}, old.Shape)) <= limit {
			shape, index, last = append(shape, extent), append(index, ir.Var(id).Sub(lo)), append(last, extent.Plus(-1))
		}
	}
	if shape == nil {
		return nil
	}
	t := n.names.like(old, slices.Concat(shape, old.Shape))
	for _, user := range users {
		redirect(&n.Statements[user], old, t, index)
	}
	n.Outputs[i] = ir.Output{Tensor: t, Init: n.Outputs[i].Init.Subst(ir.Vars(len(t.Shape))[len(shape):])}
	return ir.Read(t, append(last, ir.Vars(len(old.Shape))...)...)
}

// span returns a range that holds the variable of a loop, and whose extent is not negative.
func span(st *ir.Statement, id int) (lo, extent ir.Affine, ok bool) {
	if least, most, ok := st.Bounds(id); ok {
		return ir.Fixed(least), ir.Fixed(most - least + 1), true
	}
	l := st.Loops[id]
	extent = l.Hi.Sub(l.Lo)
	return l.Lo, extent, ir.LoopsOf(l.Lo, l.Hi) == 0 && poly.Sizes(extent).Implies(extent)
}
