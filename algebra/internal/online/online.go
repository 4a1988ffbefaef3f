// Package online derives one pass over an axis for reductions that use each
// other's results.
//
// Let a reduction add the terms g(x, r), where x runs along the axis and r
// comes from earlier reductions, so that it is known only at the end. Call x
// data and r late. The method has four steps.
//
//  1. Where data first meets a late value, as in x - r, put a running estimate
//     p in the place of r, the pivot: x - r becomes w + δ, with the deviation
//     w = x - p as data and the shift δ = p - r as late (deviation.go).
//  2. Rewrite g by the laws into a sum of products u(x, w) · v(δ, r). The
//     factors v leave the reduction (package separate).
//  3. Rewrite each u(x, w + δ) in the same way, until no new u appears. The sums
//     of the u are the state, and those rewrites move it to a new pivot (sum.go).
//  4. On the last block the pivot is r itself, so the finish is step 2 with δ = 0.
//
// For Σ (x - r)², step 2 gives w² + 2δw + δ², and step 3 closes on w², w and 1.
// For Σ |x - r| no law applies in step 2, and that subterm is the obstacle.
//
// Any pivot is right over the reals. What it costs in floats is judged in
// growth.go by errormodel.go, and what can only be seen at run time is checked by guard.go,
// tally.go and condition.go. Whether an exact sum stays exact is judged in exact.go. A maximum
// needs no pivot: a function that passes through it moves out whole, with every bit kept (peel.go).
package online

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Fold is a regular reduction of a chain.
type Fold struct {
	Stage     *ir.Stage
	Axis      int
	Combiners []*fold.Combiner      // of each output, or nil
	Merge     *properties.Mergeable // for the stage or a widening of it, or nil
	Citations rules.Citations       // the grounds of Merge
}

// A Result is a summary with what it takes to explain it.
type Result struct {
	Summary *properties.Summary
	Folds   []Account // one for each fold
	chain   *chain
}

// An Account says how one fold was brought into the pass.
type Account struct {
	Dependent bool   // whether it uses the results of others, or is only cut into blocks
	Unbounded string // why its error has no bound, if it has none
	Inexact   bool   // whether it may round a sum that is exact as written
	Citations rules.Citations

	growth growth
}

// Bound says why the error is bounded, given that no account is unbounded.
func (r *Result) Bound() string {
	return growthReasons[slices.MaxFunc(r.Folds, func(a, b Account) int { return cmp.Compare(a.growth, b.growth) }).growth]
}

// An Obstacle is why a fold could not be brought into the pass. Its subterm is in that fold's loop variables.
type Obstacle struct {
	Fold *ir.Stage
	*separate.Obstacle
}

// A Graph is what a derivation needs to know of the stages around its folds.
type Graph struct {
	Ranges  *rules.Ranges
	Between map[*ir.Tensor]*ir.Stage // the maps that lead from one fold to another
	// Align writes out maps that two expressions read, so that they can be compared.
	Align func(a, b *ir.Expr) (_, _ *ir.Expr)
}

// A chain is the state of one derivation.
type chain struct {
	book    *rules.Book
	graph   Graph
	folds   []Fold
	inlined map[ir.Key]*ir.Expr

	results map[*ir.Tensor]*result
	state   *state
	summary properties.Summary
	drifts  map[*ir.Stage][]func(blocks, pieces int) float64
}

// A result is an output of one of the folds.
type result struct {
	fold   Fold
	out    ir.Output
	finish *ir.Stage // its value from the state, without guards

	// If it is the sum (direction 0), the greatest (1) or the least (-1) of a term of data alone:
	term      *ir.Expr
	direction int
}

// Derive returns the summary of folds that are given in order, or its obstacle.
func Derive(book *rules.Book, graph Graph, folds []Fold) (*Result, *Obstacle) {
	c := &chain{
		book: book, graph: graph, folds: folds, state: &state{stem: folds[0].Stage.Name(), names: map[role]int{}},
		inlined: map[ir.Key]*ir.Expr{}, results: map[*ir.Tensor]*result{},
		drifts: map[*ir.Stage][]func(int, int) float64{},
	}
	derived := &Result{Summary: &c.summary, chain: c}
	for _, f := range folds {
		account, err := c.add(f)
		if obstacle, blocked := errors.AsType[*separate.Obstacle](err); blocked {
			return nil, &Obstacle{f.Stage, obstacle}
		}
		derived.Folds = append(derived.Folds, account)
	}
	for _, s := range c.state.slots {
		c.summary.Steps = append(c.summary.Steps, s.step)
	}
	c.summary.Drift, c.summary.Join = c.drift, c.state.join()
	return derived, nil
}

// drift returns the worst of the drifts of a fold's outputs.
func (c *chain) drift(fold *ir.Stage, blocks, pieces int) (worst float64) {
	for _, drift := range c.drifts[fold] {
		worst = max(worst, drift(blocks, pieces))
	}
	return worst
}

// add brings one more fold into the pass. Its error is a [separate.Obstacle].
func (c *chain) add(f Fold) (Account, error) {
	account := Account{Citations: slices.Clone(f.Citations)}
	account.Dependent = slices.ContainsFunc(f.Stage.Inputs(), func(t *ir.Tensor) bool { return c.results[t] != nil || c.graph.Between[t] != nil })
	step := c.inline(f.Stage.Outputs[0].Value)
	switch {
	case f.Merge == nil:
		return account, separate.Blocked(step, "has no merge")
	case !account.Dependent:
		c.addIndependent(f)
		return account, nil
	case f.Combiners == nil || len(f.Stage.Checks) > 0:
		return account, separate.Blocked(step, "uses an earlier result, and is not a plain fold by one operator")
	}
	var finished []*result
	for i := range f.Stage.Outputs {
		r := c.newReduction(f, i, &account)
		value, err := r.reduce(c.inline(r.combiner.Term))
		if err != nil {
			return account, err
		}
		finished = append(finished, r.finish(value))
	}
	for _, done := range finished {
		c.results[done.out.Tensor] = done
	}
	return account, nil
}

// addIndependent lets a fold run on from block to block with its own step. If
// it has an identity it starts there, so that any piece of the axis can.
func (c *chain) addIndependent(f Fold) {
	step := *f.Stage
	step.Outputs = slices.Clone(step.Outputs)
	own := &slot{role: roleFold, step: properties.Step{Stage: &step, Axis: f.Axis}, combiners: f.Combiners, merge: f.Merge}
	c.state.slots = append(c.state.slots, own)
	for i, out := range f.Stage.Outputs {
		running := c.state.newTensor(roleFold, out.Tensor.Type, out.Tensor.Shape)
		whole := ir.Vars(len(running.Shape))
		done, start, value := &result{fold: f, out: out}, out.Init, ir.Read(running, whole...)
		done.term, done.direction = fold.Extreme(c.book, f.Stage, i)
		if f.Combiners != nil {
			start, value = f.Combiners[i].Identity, startingFrom(out.Init, f.Combiners[i], value)
			if f.Combiners[i].Op == ir.OpAdd {
				done.term = f.Combiners[i].Term
			}
		}
		if step.Outputs[i].Tensor = running; start != nil {
			step.Outputs[i].Init = ir.Apply(ir.OpSelect, ir.FirstBlock(), start, ir.Previous(running, whole...))
		}
		done.finish = ir.NewMap(out.Tensor, value, f.Stage.Sources...)
		c.results[out.Tensor] = done
		c.publish(done.finish)
	}
}

// startingFrom counts a fold's initial value once, before the fold of its terms.
func startingFrom(init *ir.Expr, combiner *fold.Combiner, terms *ir.Expr) *ir.Expr {
	if init.Key() == combiner.Identity.Key() {
		return terms
	}
	return ir.Apply(combiner.Op, init, terms)
}

// publish adds a stage to the finish, and guards its output.
func (c *chain) publish(finish *ir.Stage) {
	c.summary.Finish = append(c.summary.Finish, finish)
	if t := finish.Outputs[0].Tensor; t.Type.IsFloat() {
		c.summary.Finite = append(c.summary.Finite, t)
	}
}

// inline replaces the reads of maps that lie between the folds by their values.
func (c *chain) inline(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpRead || c.graph.Between[e.Tensor] == nil {
			return e
		}
		if c.inlined[e.Key()] == nil {
			c.inlined[e.Key()] = c.inline(c.graph.Between[e.Tensor].At(e.Tensor, e.Index))
		}
		return c.inlined[e.Key()]
	})
}
