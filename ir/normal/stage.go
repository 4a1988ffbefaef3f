package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// separate returns s as stages that are as small and plain as they can be.
func separate(s *ir.Stage) []*ir.Stage {
	if s.IsNest() || len(s.Outputs) == 1 && s.Outputs[0].Tensor.InPlace {
		return []*ir.Stage{s}
	}
	if slices.ContainsFunc(s.Loops, isEmpty) {
		return initialValues(s)
	}
	parts := components(withoutAcc(s))
	for i, part := range parts {
		parts[i] = asMap(part)
	}
	return parts
}

func isEmpty(l ir.Loop) bool {
	extent := l.Hi.Sub(l.Lo)
	return extent.IsFixed() && extent.Const <= 0
}

// initial returns an output's initial value. One that has none starts at zero.
func initial(out ir.Output) *ir.Expr {
	if out.Init == nil || slices.ContainsFunc(ir.Box(out.Tensor.Shape...), isEmpty) {
		return ir.Const(out.Tensor.Type, 0)
	}
	return out.Init
}

// initialValues returns what a stage with no points defines.
func initialValues(s *ir.Stage) []*ir.Stage {
	var maps []*ir.Stage
	for _, out := range s.Outputs {
		maps = append(maps, newMap(out.Tensor, initial(out), s.Sources))
	}
	return maps
}

// withoutAcc reads the initial values directly, if each element is stored just once.
func withoutAcc(s *ir.Stage) *ir.Stage {
	if !slices.ContainsFunc(s.Exprs(), (*ir.Expr).UsesAcc) || s.Reductions() != 0 || !s.IsRegular() {
		return s
	}
	return replaceAcc(s, func(acc *ir.Expr) *ir.Expr {
		out := s.Outputs[acc.Bits]
		return initial(out).Subst(out.Index)
	})
}

// components splits s into the groups of outputs that depend on each other.
// The checks stay together, and their group comes first.
func components(s *ir.Stage) []*ir.Stage {
	if len(s.Outputs)+min(len(s.Checks), 1) == 1 {
		return []*ir.Stage{s}
	}
	// Member 0 is the checks, and member i+1 is output i. A group is named by its first member.
	group := make([]int, len(s.Outputs)+1)
	for member := range group {
		group[member] = member
	}
	join := func(member int, roots ...*ir.Expr) {
		for _, i := range outputsUsed(s, roots...) {
			a, b := group[member], group[i+1]
			for m := range group {
				if group[m] == max(a, b) {
					group[m] = min(a, b)
				}
			}
		}
	}
	join(0, conditions(s.Checks)...)
	for i, out := range s.Outputs {
		join(i+1, out.Value)
	}
	outputs := make([][]int, len(group))
	for i, first := range group[1:] {
		outputs[first] = append(outputs[first], i)
	}
	var parts []*ir.Stage
	checks := s.Checks
	for _, members := range outputs {
		if len(members)+len(checks) > 0 {
			parts = append(parts, subset(s, members, checks))
		}
		checks = nil
	}
	return parts
}

// asMap returns s as a map over its output's own coordinates, if it is one.
func asMap(s *ir.Stage) *ir.Stage {
	if len(s.Outputs) != 1 || len(s.Checks) > 0 || s.Reductions() != 0 {
		return s
	}
	if !s.IsRegular() {
		return asOverlay(s)
	}
	return newMap(s.Outputs[0].Tensor, element(withoutAcc(s)), s.Sources)
}

// element returns the value of a map in its output's own coordinates.
func element(s *ir.Stage) *ir.Expr {
	out := s.Outputs[0]
	coordinates := ir.Vars(len(out.Index))
	if ir.SameIndex(out.Index, coordinates) {
		return out.Value
	}
	return s.At(out.Tensor, coordinates)
}

// asOverlay rewrites a copy into a slice of its output as a map, which chooses
// between the copied element and the initial one. Other stages stay as they are.
func asOverlay(s *ir.Stage) *ir.Stage {
	out := s.Outputs[0]
	if !isSmallMove(out.Value) || slices.ContainsFunc(s.Inputs(), s.Defines) {
		return s
	}
	var inside []ir.Affine
	var solved ir.LoopSet
	vars := make([]ir.Affine, len(s.Loops))
	for d, a := range out.Index {
		if ir.LoopsOf(a) == 0 {
			inside = append(inside, ir.Var(d).Sub(a), a.Sub(ir.Var(d)))
			continue
		}
		t := a.Terms[0]
		offset := a.Sub(ir.Var(t.ID).Times(t.Coef))
		if t.Kind != ir.TermVar || t.Coef < 0 || solved.Has(t.ID) || ir.LoopsOf(offset, s.Loops[t.ID].Lo, s.Loops[t.ID].Hi) != 0 {
			return s
		}
		along, l := ir.Var(d).Sub(offset), s.Loops[t.ID]
		vars[t.ID], solved = along.FloorDiv(t.Coef), solved|1<<t.ID
		inside = append(inside, along.Sub(l.Lo.Times(t.Coef)), l.Hi.Plus(-1).Times(t.Coef).Sub(along), along.Mod(t.Coef).Times(-1))
	}
	return newMap(out.Tensor, ir.Guard(inside, out.Value.Subst(vars), initial(out)), s.Sources)
}

// newMap is [ir.NewMap] without a loop for a dimension of size 1, which a gather may have kept.
func newMap(t *ir.Tensor, value *ir.Expr, sources []ir.Source) *ir.Stage {
	if !hasUnitDimension(t) {
		return ir.NewMap(t, value, sources...)
	}
	cuts := recutting{}
	cuts.dropUnits(t, ir.Box(t.Shape...))
	loops, vars := cuts.loops(t, ir.Box(t.Shape...))
	return &ir.Stage{Loops: loops, Outputs: []ir.Output{{Tensor: t, Index: vars, Value: value.Subst(vars)}}, Sources: sources}
}
