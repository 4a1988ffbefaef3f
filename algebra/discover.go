package algebra

import (
	"slices"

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
func (an *Analysis) settledIn(s *ir.Stage, moving ir.LoopSet) (folds []*ir.Stage) {
	var steps []*ir.Expr
	for _, out := range s.Outputs {
		steps = append(steps, out.Value)
	}
	ir.Walk(func(e *ir.Expr) {
		if e.Op != ir.OpRead || an.producers[e.Tensor] == nil {
			return
		}
		query := settledQuery{tensor: e.Tensor}
		for d, a := range e.Index {
			if ir.LoopsOf(a)&moving != 0 {
				query.moving |= 1 << d
			}
		}
		folds = append(folds, an.settledBehind(query)...)
	}, steps...)
	slices.SortFunc(folds, an.inOrder)
	folds = slices.Compact(folds)
	return folds[max(len(folds)-mostFolds, 0):]
}

func (an *Analysis) settledBehind(query settledQuery) []*ir.Stage {
	folds, ok := an.settled[query]
	if ok {
		return folds
	}
	switch s := an.producers[query.tensor]; {
	case an.isFold(s) && query.moving == 0:
		folds = []*ir.Stage{s}
	case an.isMap(s):
		var moving ir.LoopSet
		out := s.Outputs[slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == query.tensor })]
		for d := range query.moving.All {
			moving |= ir.LoopsOf(out.Index[d])
		}
		folds = an.settledIn(s, moving)
	}
	an.settled[query] = folds
	return folds
}

// axisOf returns the outermost reduction loop of an extent that a fold can be streamed along.
func (an *Analysis) axisOf(s *ir.Stage, extent ir.Affine) (axis int, ok bool) {
	for id := range s.Reductions().All {
		if s.Loops[id].Hi.Equal(extent) {
			return id, true
		}
		if !an.Facts(s).Reorderable.Loops.Has(id) {
			break
		}
	}
	return 0, false
}

// leadingTo returns a fold, after the folds along the same axis whose results lead up to it.
func (an *Analysis) leadingTo(sink *ir.Stage) []member {
	empty := func(l ir.Loop) bool { return l.Hi.IsFixed() && l.Hi.Const <= 0 }
	if !an.isFold(sink) || slices.ContainsFunc(sink.Loops, empty) {
		return nil
	}
	for id := range sink.Reductions().All {
		extent := sink.Loops[id].Hi
		if axis, ok := an.axisOf(sink, extent); ok {
			if members := an.ancestors(member{sink, axis}, extent); len(members) > 1 {
				return members
			}
		}
	}
	return nil
}

// ancestors takes in earlier folds, the latest first, until another stage would stand between.
func (an *Analysis) ancestors(sink member, extent ir.Affine) []member {
	members, waiting := []member{sink}, slices.Clone(an.settledIn(sink.stage, sink.stage.Reductions()))
	for len(waiting) > 0 && len(members) < mostFolds {
		s := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		axis, ok := an.axisOf(s, extent)
		if !ok {
			continue
		}
		longer := slices.Concat([]member{{s, axis}}, members)
		if _, ok := an.between(longer); !ok {
			break
		}
		members, waiting = longer, append(waiting, an.settledIn(s, s.Reductions())...)
		slices.SortFunc(waiting, an.inOrder)
		waiting = slices.Compact(waiting)
	}
	return members
}

// between returns the maps that lead from one of the folds to another, by
// their outputs. It fails if any other stage does, or a gather.
func (an *Analysis) between(members []member) (maps map[*ir.Tensor]*ir.Stage, ok bool) {
	maps, ok = map[*ir.Tensor]*ir.Stage{}, true
	depends := map[*ir.Stage]bool{}
	for _, m := range members {
		depends[m.stage] = true
	}
	var visit func(s *ir.Stage) bool
	visit = func(s *ir.Stage) (found bool) {
		for _, t := range an.inputs[s] {
			from := an.producers[t]
			if !ok || from == nil || from == s || an.position[from] < an.position[members[0].stage] {
				continue
			}
			if _, seen := depends[from]; !seen {
				depends[from] = visit(from)
				ok = ok && (!depends[from] || an.isMap(from))
			}
			if !depends[from] {
				continue
			}
			found, ok = true, ok && !gathers(s, t)
			if an.isMap(from) {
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

func gathers(s *ir.Stage, t *ir.Tensor) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || e.Op == ir.OpGather && e.Tensor == t }, s.Exprs()...)
	return found
}
