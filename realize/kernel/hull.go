package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// The inner loops of a statement are planned as those of a stage are. Where they can
// be tiled in any way, a typical run of them is taken for a box, and that for a
// kernel of one map or fold. It takes the steps of any kernel and has the same cost
// model, but is never run: [Kernel.Embedding] restates its steps on the statement.

// A Hull says which loops of a statement a kernel stands for.
type Hull struct {
	Statement *polyhedral.Statement
	Depth     int        // of the outermost
	Parallel  ir.LoopSet // those that threads may share
	// Origins has a read in the statement's own loops for each operand. Reads of one
	// tensor that do not move alike are operands of their own.
	Origins map[*ir.Tensor]*ir.Expr

	Diagonals []ir.Affine // the conditions that tie two of the loops
}

func (h *Hull) sourceOf(t *ir.Tensor) *ir.Tensor {
	if h != nil && h.Origins[t] != nil {
		return h.Origins[t].Tensor
	}
	return t
}

// HullOf returns the kernel that stands for a statement's loops from a depth on,
// or nil if a dependence could forbid a tiling of them. With share, threads may take its tiles.
func (k *Kernel) HullOf(s *polyhedral.Statement, depth int, share bool) *Kernel {
	h := &Hull{Statement: s, Depth: depth, Origins: map[*ir.Tensor]*ir.Expr{}}
	if depth < s.Depth() && (len(k.Statements.Inside(s, depth)) > 1 || k.Statements.CheckBox(s, depth) != nil) {
		return nil
	}
	vars, extents, typical := make([]ir.Affine, s.Depth()), make([]int, s.Depth()), s.Typical(depth)
	for l := range vars {
		if vars[l], extents[l] = ir.Fixed(typical[l][0]), typical.Length(l); l < depth {
			continue
		}
		if vars[l] = vars[l].Add(ir.Var(l)); l > depth && !k.Statements.IsForward(s, l, depth) {
			return nil
		}
		if share && !s.Reductions().Has(l) && k.Statements.Carried(s, l, depth) == nil {
			h.Parallel |= 1 << l
		}
	}
	h.Diagonals = slices.DeleteFunc(s.Domain(), func(c ir.Affine) bool { return (ir.LoopsOf(c) >> depth).Len() < 2 })
	element, step := s.Store()
	operands := map[ir.Key]*ir.Tensor{}
	restate := func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpRead {
			return e
		}
		linear := slices.Clone(e.Index)
		for d := range linear {
			linear[d].Const = 0
		}
		key := e.WithIndex(linear).Key()
		if operands[key] == nil {
			operands[key] = new(*e.Tensor)
			h.Origins[operands[key]] = e
		}
		return ir.Read(operands[key], e.Index...)
	}
	body := k.set.boxBody(s, restate(element).Subst(vars), step.Rewrite(restate).Subst(vars), depth, extents)
	hull := &Kernel{set: k.set, nodes: k.nodes, Nests: []*Nest{NewNest(body)}, Hull: h}
	hull.index()
	_ = hull.resolve() // which refuses no hull
	return hull
}

// SharedAxis returns the axis of a hull's grid whose tiles the threads share, or -1.
func (k *Kernel) SharedAxis() int {
	return slices.IndexFunc(k.Grid, func(c directive.Cut) bool { return k.Hull.Parallel.Has(c.Loop) })
}

// IsTapered reports whether a diagonal makes the iterations of a loop unequal.
func (h *Hull) IsTapered(loop int) bool { return ir.LoopsOf(h.Diagonals...).Has(loop) }

// inner returns a hull's loops within a tile, from the outside in, and the place of the first that has copies or lanes.
func (h *Hull) inner(n *Nest) (order []int, first int) {
	order = slices.DeleteFunc(slices.Clone(n.Order), func(l int) bool { return l < h.Depth })
	if first = slices.IndexFunc(order, func(l int) bool { return n.Step(l) > 1 }); first < 0 {
		first = max(len(order)-1, 0)
	}
	return order, first
}

// cutting returns the diagonals that tie two of some loops.
func (h *Hull) cutting(loops []int) []ir.Affine {
	var set ir.LoopSet
	for _, l := range loops {
		set |= 1 << l
	}
	return slices.DeleteFunc(slices.Clone(h.Diagonals), func(c ir.Affine) bool { return (ir.LoopsOf(c) & set).Len() < 2 })
}

// registerLoops returns the loops of one register tile, the lanes after the other copies and the reductions last.
func (h *Hull) registerLoops(n *Nest) []int {
	order, _ := h.inner(n)
	rank := func(l int) int {
		switch {
		case n.Reductions.Has(l):
			return 2
		case l == n.Lane:
			return 1
		}
		return 0
	}
	order = slices.DeleteFunc(order, func(l int) bool { return !n.Reductions.Has(l) && n.Step(l) == 1 })
	slices.SortStableFunc(order, func(a, b int) int { return rank(a) - rank(b) })
	return order
}

// Ragged returns the share of a hull's points in register tiles that a diagonal cuts, and the loops that then run one iteration at a time.
func (h *Hull) Ragged(n *Nest) (share float64, plain ir.LoopSet) {
	loops := h.registerLoops(n)
	for _, c := range h.cutting(loops) {
		thickness, length, left := 0, 1, 0
		for _, l := range slices.Backward(loops) {
			stride, _ := c.Stride(l)
			stride, size := max(stride, -stride), min(n.Step(l), n.Tile[l])
			if n.Reductions.Has(l) {
				size = n.Tile[l]
			}
			if left += min(stride, 1); left > 1 {
				plain |= 1 << l
			}
			thickness, length = thickness+stride*(size-1), max(length, stride*n.Extents[l])
		}
		share += float64(thickness) / float64(length)
	}
	return min(share, 1), plain
}
