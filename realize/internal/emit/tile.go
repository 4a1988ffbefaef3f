package emit

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// registerTile writes everything inside the parallel loops.
func (e *emitter) registerTile(reductions []int) {
	// The loop with the fewest copies runs fastest: its operands stay in
	// registers, while those of the others are used at once and dropped.
	tile := slices.Clone(e.Order[:len(e.Order)-len(reductions)])
	slices.SortStableFunc(tile, func(a, b int) int { return cmp.Compare(e.cursors[b].copies, e.cursors[a].copies) })
	e.prefetch(false)
	if len(e.Folds) == 0 {
		e.reductionLoops(reductions, func() { e.eachCopy(reductions, func() { e.points(tile) }) })
		return
	}

	if len(e.Trail) > 0 {
		e.runningFold(tile, reductions[0])
		return
	}

	partials := 1
	if e.lanesReduce() {
		partials = e.Unroll[e.Lane]
	}
	e.eachCopy(tile, func() {
		for range partials {
			e.states = append(e.states, e.evalFolds(func(f Fold) *ir.Expr {
				if e.fromIdentity() {
					return f.Identity
				}
				return f.Init
			}, nil, nil))
		}
	})
	e.reductionLoops(reductions, func() { e.eachCopy(reductions, func() { e.step(tile, partials) }) })
	if e.mergesAcross(tile) {
		e.finishAcross(tile, partials)
		return
	}

	var totals [][]*loop.Value
	e.eachCopy(tile, func() {
		total := e.total(e.states[len(totals)*partials:][:partials])
		if e.Guard != nil {
			e.Add(&loop.If{Any: e.violated(e.Guard, context{state: &state{acc: total}}), Then: e.Block(func() { e.SetFlag(e.Flag, 1) })})
		}
		totals = append(totals, total)
	})
	e.states = nil
	e.finish(tile, totals)
}

// finish stores the folds' values at each point of a register tile, and what follows from them.
func (e *emitter) finish(tile []int, totals [][]*loop.Value) {
	e.store(e.States, tile, totals)
	if len(e.After) > 0 {
		e.If([]ir.Affine{e.Last}, func() { e.epilogue(tile, totals) })
	}
}

// runningFold writes the folds of a register tile along a loop, and stores each of their states.
func (e *emitter) runningFold(tile []int, l int) {
	e.open(l, e.Ranges[l].Lo, 1, func() {
		e.eachCopy(tile, func() { e.states = append(e.states, e.evalFolds(func(f Fold) *ir.Expr { return f.Init }, nil, nil)) })
	})
	e.walk(l, func() {
		store := e.storer(e.Trail, append(slices.Clip(tile), l))
		e.eachCopy([]int{l}, func() {
			e.step(tile, 1)
			point := 0
			e.eachCopy(tile, func() {
				store(context{state: &state{acc: e.states[point]}})
				point++
			})
		})
	})
	e.states = nil
}

func (e *emitter) lanesReduce() bool { return e.Lane >= 0 && e.Reductions.Has(e.Lane) }

func (e *emitter) fromIdentity() bool { return e.Blocked || e.lanesReduce() }

func (e *emitter) reductionLoops(order []int, body func()) {
	if len(order) == 0 {
		e.prefetch(true)
		e.abreast()
		body()
		return
	}
	e.walk(order[0], func() { e.reductionLoops(order[1:], body) })
}

// A computation is interleaved if it has this many operations, and each copy of it can have this many registers.
const longChain, registersEach = 8, 4

// abreast evaluates the copies of a long computation side by side, one
// operation at a time, so that the core finds independent work close together.
func (e *emitter) abreast() {
	var roots []*ir.Expr
	for _, w := range e.Points {
		roots = append(roots, w.Value)
	}
	for _, f := range e.Folds {
		roots = append(roots, f.Step)
	}
	chain, copies := operations(roots, false), 1
	for _, c := range e.cursors {
		copies *= c.copies
	}
	if len(chain) >= longChain && copies*registersEach <= e.Registers {
		for _, x := range chain {
			e.eachCopy(e.Order, func() { e.eval(x, context{}) })
		}
	}
}

// operations lists, operands first, the arithmetic outside guards that uses an accumulator, or that which uses none.
func operations(roots []*ir.Expr, usesAcc bool) (chain []*ir.Expr) {
	seen := map[ir.Key]bool{}
	var visit func(*ir.Expr)
	visit = func(x *ir.Expr) {
		if seen[x.Key()] || x.Op < ir.OpAdd {
			return
		}
		seen[x.Key()] = true
		for _, arg := range x.Args {
			visit(arg)
		}
		if x.UsesAcc() == usesAcc {
			chain = append(chain, x)
		}
	}
	for _, x := range roots {
		visit(x)
	}
	return chain
}

// mostAbreast is how many points of an epilogue it takes to hide the latency of its operations.
const mostAbreast = 4

// epilogue makes the writes that follow the folds. A long one takes several points of the
// register tile side by side: as many as the accumulators that are still waiting leave room for.
func (e *emitter) epilogue(tile []int, totals [][]*loop.Value) {
	var roots []*ir.Expr
	for _, w := range e.After {
		roots = append(roots, w.Value)
	}
	chain := operations(roots, true)
	if len(chain) < longChain || e.Rare {
		e.store(e.After, tile, totals)
		return
	}
	var places [][]int
	e.eachCopy(tile, func() { places = append(places, slices.Clone(e.copy)) })
	store := e.storer(e.After, tile)
	for len(places) > 0 {
		free := e.Registers - len(totals)*len(e.Folds)
		group := make([]context, min(max(free/(registersEach-1), 1), mostAbreast, len(places)))
		for i := range group {
			group[i].state = &state{acc: totals[i]}
		}
		for _, x := range chain {
			for i, in := range group {
				copy(e.copy, places[i])
				e.eval(x, in)
			}
		}
		for i, in := range group {
			copy(e.copy, places[i])
			store(in)
		}
		places, totals = places[len(group):], totals[len(group):]
	}
	clear(e.copy)
}

// points makes the checks and the stores that belong to every point.
func (e *emitter) points(tile []int) {
	for _, check := range e.Checks {
		e.eachCopy(tile, func() { e.check(check, context{}) })
	}
	e.store(e.Points, tile, nil)
}

// step advances the accumulators by the current copy of the reduction loops.
func (e *emitter) step(tile []int, partials int) {
	e.points(tile)
	slot, mask := 0, (*loop.Value)(nil)
	if e.lanesReduce() {
		slot, mask = e.copy[e.Lane], e.tailMask()
	}
	e.eachCopy(tile, func() {
		next := e.evalFolds(func(f Fold) *ir.Expr { return f.Step }, e.states[slot], nil)
		if mask != nil {
			// A lane past the end holds no term, whatever the step makes of zeros.
			for i, old := range e.states[slot] {
				next[i] = e.scope.apply(ir.OpSelect, old.Type.Elem, mask, next[i], old)
			}
		}
		e.states[slot] = next
		slot += partials
	})
}

// total turns the accumulators of one output element into its value. With
// lanes along a reduction, that merges them, then their lanes, and then the
// initial value, which so counts once.
func (e *emitter) total(partials [][]*loop.Value) []*loop.Value {
	if !e.fromIdentity() {
		return partials[0]
	}
	sum := e.mergeAll(partials)
	for distance := e.Lanes / 2; distance > 0 && e.lanesReduce(); distance /= 2 {
		other := make([]*loop.Value, len(sum))
		for i, v := range sum {
			other[i] = e.scope.shuffle(func(lane int) int { return lane ^ distance }, v)
		}
		sum = e.merge(sum, other)
	}
	return e.ontoInit(sum)
}

func (e *emitter) merge(left, right []*loop.Value) []*loop.Value {
	return e.evalFolds(func(f Fold) *ir.Expr { return f.Merge }, left, right)
}

func (e *emitter) mergeAll(partials [][]*loop.Value) []*loop.Value {
	for partials = slices.Clone(partials); len(partials) > 1; {
		partials = append(partials[2:], e.merge(partials[0], partials[1]))
	}
	return partials[0]
}

func (e *emitter) ontoInit(sum []*loop.Value) []*loop.Value {
	return e.merge(e.evalFolds(func(f Fold) *ir.Expr { return f.Init }, nil, nil), sum)
}

func (e *emitter) evalFolds(part func(Fold) *ir.Expr, acc, param []*loop.Value) []*loop.Value {
	in := context{state: &state{acc: acc, param: param}}
	values := make([]*loop.Value, len(e.Folds))
	for i, f := range e.Folds {
		values[i] = e.eval(part(f), in)
	}
	return values
}

// violated returns the active lanes in which a condition is false.
func (e *emitter) violated(cond *ir.Expr, in context) *loop.Value {
	return e.scope.and(e.scope.apply(ir.OpNot, ir.I1, e.eval(cond, in)), e.tailMask())
}

func (e *emitter) check(c ir.Check, in context) { e.failIf(e.scope, e.violated(c.Cond, in), c.Message) }

func (e *emitter) failIf(s *scope, bad *loop.Value, message string) {
	s.stmts = append(s.stmts, &loop.If{Any: bad, Then: loop.Block{&loop.Fail{Span: e.Span, Message: message}}})
}
