package kernel

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

type joinKey struct {
	body *Body
	node *dataflow.Node
}

type joinResult struct {
	body *Body
	err  error
}

// Join moves the stage of the later nest into the loops of the earlier one,
// where it takes that nest's values from registers. The stage may be a map of
// each point, a map of the folds' results (an epilogue), or another fold over
// the same loops. The nest's shape starts afresh.
func (k *Kernel) Join(earlier, later *Nest) error {
	body, err := k.Joined(earlier, later)
	if err != nil {
		return err
	}
	i, j := slices.Index(k.Nests, earlier), slices.Index(k.Nests, later)
	if slices.ContainsFunc(k.Nests[i+1:j], func(n *Nest) bool { return n.Reads(earlier) }) {
		i, j = j, i
	}
	k.Nests[j] = NewNest(body)
	k.Nests = slices.Delete(k.Nests, i, i+1)
	k.Log = append(slices.Clip(k.Log), directive.Step{Verb: "join", Names: []string{earlier.Name, later.Name}})
	k.index()
	return k.resolve()
}

// Joined returns the body that [Kernel.Join] would make, and changes nothing.
func (k *Kernel) Joined(earlier, later *Nest) (*Body, error) {
	i, j := slices.Index(k.Nests, earlier), slices.Index(k.Nests, later)
	switch {
	case i >= j:
		return nil, errors.New("the first stage must come before the second")
	case len(later.Members) != 1 || earlier.IsCopy():
		return nil, errors.New("one stage is joined at a time, and a packed copy joins nothing")
	case len(k.Grid) > 0 || earlier.LastOnly || later.LastOnly || len(earlier.Packs)+len(later.Packs)+len(earlier.Prefetches)+len(later.Prefetches) > 0:
		return nil, errors.New("stages are joined before they are streamed, tiled, packed or prefetched")
	}
	between := k.Nests[i+1 : j]
	if slices.ContainsFunc(between, func(n *Nest) bool { return n.Reads(earlier) }) && slices.ContainsFunc(between, later.Reads) {
		return nil, errors.New("another stage has to run between the two")
	}
	s, key := k.set, joinKey{earlier.Body, later.Members[0]}
	joined, tried := s.joined[key]
	if !tried {
		joined.body, joined.err = s.join(earlier.Body, later.Members[0])
		s.joined[key] = joined
	}
	return joined.body, joined.err
}

// Reads reports whether the nest needs this block's value of something that another writes.
func (n *Nest) Reads(other *Nest) bool {
	return slices.ContainsFunc(n.Accesses, func(a Access) bool {
		return !a.Write && !a.Previous && slices.ContainsFunc(other.Accesses, func(w Access) bool { return w.Write && w.Operand == a.Operand })
	})
}

func (s *bodies) join(b *Body, n *dataflow.Node) (*Body, error) {
	if b.Irregular || !n.Stage.IsRegular() || b.Role != n.Role || b.Members[0].Rewrite != n.Rewrite || b.Role == dataflow.AsWritten {
		return nil, errors.New("these stages do not run at the same time")
	}
	vars := correspond(b, n.Stage, s.bodyOf(n))
	if vars == nil {
		return nil, errors.New("the stages do not have the same loops")
	}
	everyPoint, reductions := len(vars) == len(b.Extents), ir.LoopSet(0)
	inOrder := true
	for l := range n.Stage.Reductions().All {
		inOrder, reductions = inOrder && ir.LoopsOf(vars[l]) > reductions, reductions|ir.LoopsOf(vars[l])
	}
	switch {
	case !inOrder && n.Stage.Reductions()&^s.bodyOf(n).free != 0:
		return nil, errors.New("the stages take the reductions in different orders, and the second is not reorderable under this contract")
	case !everyPoint && (!n.Stage.IsMap() || ir.LoopsOf(vars...) != b.Parallel()):
		return nil, errors.New("the stages do not have the same loops")
	case !n.Stage.IsMap() && (reductions == 0 || b.Folds > 0 && reductions != b.Reductions):
		return nil, errors.New("the stages reduce different loops")
	case everyPoint && (n.Axis < 0) != (b.StreamLoop < 0), n.Axis >= 0 && !vars[n.Axis].Equal(ir.Var(b.StreamLoop)):
		return nil, errors.New("the stages stream different loops")
	}
	if !handsOver(b, n.Stage, vars, everyPoint) {
		return nil, errors.New("the second stage reads other elements of the first than those of the same point")
	}
	joined := *b
	s.absorb(&joined, n, vars)
	s.describe(&joined)
	return &joined, nil
}

// correspond finds the body's loop for each loop of a stage, from the tensors
// that both index by plain loops. It returns nil unless each has its own.
func correspond(b *Body, stage *ir.Stage, own *Body) []ir.Affine {
	var theirs []Access
	for _, w := range slices.Concat(b.source.Points, b.source.States, b.source.After) {
		theirs = append(theirs, Access{Tensor: w.Tensor, Index: w.Index})
	}
	vars := make([]ir.Affine, len(stage.Loops))
	var taken ir.LoopSet
	for _, their := range append(theirs, b.Touches...) {
		for _, mine := range own.Touches {
			if mine.Tensor != their.Tensor || len(mine.Index) != len(their.Index) {
				continue
			}
			for d, a := range mine.Index {
				l, plain := a.AsVar()
				m, alsoPlain := their.Index[d].AsVar()
				if plain && alsoPlain && vars[l].IsFixed() && !taken.Has(m) && own.Sizes[l].Equal(b.Sizes[m]) {
					vars[l], taken = ir.Var(m), taken|1<<m
				}
			}
		}
	}
	// One loop that is left over on each side can only be the other's.
	left, spare := slices.IndexFunc(vars, ir.Affine.IsFixed), (b.Parallel()|b.Reductions)&^taken
	for m := range spare.All {
		if left >= 0 && taken != 0 && spare.Len() == 1 && b.Folds > 0 && !stage.IsMap() && own.Sizes[left].Equal(b.Sizes[m]) {
			vars[left], taken = ir.Var(m), taken|spare
		}
	}
	if taken.Len() != len(vars) || len(vars) == 0 && b.Parallel() != 0 {
		return nil
	}
	return vars
}

// handsOver reports whether everything that the stage reads from the body is
// in a register at the time.
func handsOver(b *Body, stage *ir.Stage, vars []ir.Affine, everyPoint bool) bool {
	ready := b.source.Points
	if !everyPoint {
		ready = slices.Concat(b.source.States, b.source.After)
	}
	ok := true
	inspect := func(root *ir.Expr, ready []emit.Write) {
		ir.Walk(func(e *ir.Expr) {
			if e.Tensor == nil || e.Op == ir.OpPrevious || !slices.ContainsFunc(b.Members, func(m *dataflow.Node) bool { return m.Stage.Defines(e.Tensor) }) {
				return
			}
			ok = ok && e.Op == ir.OpRead && slices.ContainsFunc(ready, func(w emit.Write) bool {
				return w.Tensor == e.Tensor && ir.SameIndex(w.Index, ir.SubstAll(e.Index, vars))
			})
		}, root)
	}
	for _, out := range stage.Outputs {
		inspect(out.Value, ready)
		inspect(out.Init, nil)
	}
	return ok
}
