package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// A fold uses an earlier result if, through any number of maps, it reads another
// fold's output at a place that stays put while its own reductions run. If the
// place moves, that output is merely data, as scores are to a softmax.

// A settledQuery is a tensor, and those of its dimensions that a reader's reductions move along.
type settledQuery struct {
	tensor *ir.Tensor
	moving ir.LoopSet
}

// settledIn returns the latest folds whose results some expressions read, at
// places that do not move with some loops.
func (f *finder) settledIn(s *ir.Stage, moving ir.LoopSet) (folds []*ir.Stage) {
	var steps []*ir.Expr
	for _, out := range s.Outputs {
		steps = append(steps, out.Value)
	}
	ir.Walk(func(e *ir.Expr) {
		if e.Op != ir.OpRead || f.analysis.producers[e.Tensor] == nil {
			return
		}
		query := settledQuery{tensor: e.Tensor}
		for d, a := range e.Index {
			if ir.LoopsOf(a)&moving != 0 {
				query.moving |= 1 << d
			}
		}
		folds = append(folds, f.settledBehind(query)...)
	}, steps...)
	slices.SortFunc(folds, f.inOrder)
	folds = slices.Compact(folds)
	return folds[max(len(folds)-mostFolds, 0):]
}

func (f *finder) settledBehind(query settledQuery) []*ir.Stage {
	folds, ok := f.settled[query]
	if ok {
		return folds
	}
	switch s := f.analysis.producers[query.tensor]; {
	case f.analysis.isFold(s) && query.moving == 0:
		folds = []*ir.Stage{s}
	case f.analysis.isMap(s):
		var moving ir.LoopSet
		out := s.Outputs[slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == query.tensor })]
		for d := range query.moving.All {
			moving |= ir.LoopsOf(out.Index[d])
		}
		folds = f.settledIn(s, moving)
	}
	f.settled[query] = folds
	return folds
}

// axisOf returns the outermost reduction loop of an extent that a fold can be streamed along.
func (f *finder) axisOf(s *ir.Stage, extent ir.Affine) (axis int, ok bool) {
	for id := range s.Reductions().All {
		if s.Loops[id].Hi.Equal(extent) {
			return id, true
		}
		if !f.analysis.Facts(s).Reorderable.Loops.Has(id) {
			break
		}
	}
	return 0, false
}

// leadingTo returns a fold, after the folds along the same axis whose results lead up to it.
func (f *finder) leadingTo(sink *ir.Stage) []member {
	empty := func(l ir.Loop) bool { return l.Hi.IsFixed() && l.Hi.Const <= 0 }
	if !f.analysis.isFold(sink) || slices.ContainsFunc(sink.Loops, empty) {
		return nil
	}
	for id := range sink.Reductions().All {
		extent := sink.Loops[id].Hi
		if axis, ok := f.axisOf(sink, extent); ok {
			if members := f.ancestors(member{sink, axis}, extent); len(members) > 1 {
				return members
			}
		}
	}
	return nil
}

// ancestors takes in earlier folds, the latest first, until another stage would stand between.
func (f *finder) ancestors(sink member, extent ir.Affine) []member {
	members, waiting := []member{sink}, slices.Clone(f.settledIn(sink.stage, sink.stage.Reductions()))
	for len(waiting) > 0 && len(members) < mostFolds {
		s := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		axis, ok := f.axisOf(s, extent)
		if !ok {
			continue
		}
		longer := slices.Concat([]member{{s, axis}}, members)
		if _, ok := f.between(longer); !ok {
			break
		}
		members, waiting = longer, append(waiting, f.settledIn(s, s.Reductions())...)
		slices.SortFunc(waiting, f.inOrder)
		waiting = slices.Compact(waiting)
	}
	return members
}

// between returns the maps that lead from one of the folds to another, by
// their outputs. It fails if any other stage does, or a gather.
func (f *finder) between(members []member) (maps map[*ir.Tensor]*ir.Stage, ok bool) {
	maps, ok = map[*ir.Tensor]*ir.Stage{}, true
	depends := map[*ir.Stage]bool{}
	for _, m := range members {
		depends[m.stage] = true
	}
	var visit func(s *ir.Stage) bool
	visit = func(s *ir.Stage) (found bool) {
		for _, t := range f.inputs[s] {
			from := f.analysis.producers[t]
			if !ok || from == nil || from == s || f.position[from] < f.position[members[0].stage] {
				continue
			}
			if _, seen := depends[from]; !seen {
				depends[from] = visit(from)
				ok = ok && (!depends[from] || f.analysis.isMap(from))
			}
			if !depends[from] {
				continue
			}
			found, ok = true, ok && !gathers(s, t)
			if f.analysis.isMap(from) {
				maps[t] = from
			}
		}
		return found
	}
	for _, m := range members {
		visit(m.stage)
	}
	return maps, ok
}

func gathers(s *ir.Stage, t *ir.Tensor) bool {
	isGather := func(e *ir.Expr) bool { return e.Op == ir.OpGather && e.Tensor == t }
	return slices.ContainsFunc(s.Exprs(), func(e *ir.Expr) bool { return rules.Contains(e, isGather) })
}
