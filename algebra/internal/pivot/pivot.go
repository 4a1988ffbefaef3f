// Package pivot derives one pass over an axis for reductions that use each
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
//     factors v leave the reduction (separate.go).
//  3. Rewrite each u(x, w + δ) in the same way, until no new u appears. The sums
//     of the u are the state, and those rewrites move it to a new pivot (sum.go).
//  4. On the last block the pivot is r itself, so the finish is step 2 with δ = 0.
//
// For Σ (x - r)², step 2 gives w² + 2δw + δ², and step 3 closes on w², w and 1.
// For Σ |x - r| no law applies in step 2, and that subterm is the obstacle.
//
// Any pivot is right over the reals. What it costs in floats is judged in
// growth.go, and what can only be seen at run time is checked by guard.go and
// tally.go. A maximum needs no pivot: a function that passes through it moves out whole,
// with every bit kept (peel.go).
package pivot

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Fold is a regular reduction of a chain.
type Fold struct {
	Stage *ir.Stage
	Axis  int
	Forms []*fold.Form          // of each output, or nil
	Merge *properties.Mergeable // for the stage or a widening of it, or nil
	Trail rules.Trail           // the grounds of Merge
}

// A Result is a summary with what it takes to explain it.
type Result struct {
	Summary *properties.Summary
	Folds   []Account // one for each fold
	chain   *chain
}

// An Account says how one fold was brought into the pass.
type Account struct {
	Dependent bool
	Growth    properties.Growth
	Loss      string // why the growth is unbounded, if it is
	Trail     rules.Trail
}

// An Obstacle is why a fold could not be brought into the pass.
type Obstacle struct {
	Fold      *ir.Stage
	Subterm   *ir.Expr // in the fold's loop variables
	Reason    string
	Exhausted bool // the search was cut short, so a summary may exist
}

// Error returns the reason.
func (o *Obstacle) Error() string { return o.Reason }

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
	slots   []*slot
	names   map[role]int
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
		book: book, graph: graph, folds: folds,
		inlined: map[ir.Key]*ir.Expr{}, results: map[*ir.Tensor]*result{}, names: map[role]int{},
		drifts: map[*ir.Stage][]func(int, int) float64{},
	}
	derived := &Result{Summary: &c.summary, chain: c}
	for _, f := range folds {
		account, obstacle := c.add(f)
		if obstacle != nil {
			obstacle.Fold = f.Stage
			return nil, obstacle
		}
		if derived.Folds = append(derived.Folds, account); account.Dependent {
			c.summary.Rewritten = append(c.summary.Rewritten, f.Stage)
		}
	}
	for _, s := range c.slots {
		c.summary.Steps = append(c.summary.Steps, s.step)
	}
	c.summary.Drift, c.summary.Join = c.drift, c.join()
	return derived, nil
}

// drift returns the worst of the drifts of a fold's outputs.
func (c *chain) drift(fold *ir.Stage, blocks, pieces int) (worst float64) {
	for _, drift := range c.drifts[fold] {
		worst = max(worst, drift(blocks, pieces))
	}
	return worst
}

// add brings one more fold into the pass.
func (c *chain) add(f Fold) (Account, *Obstacle) {
	account := Account{Trail: slices.Clone(f.Trail)}
	account.Dependent = slices.ContainsFunc(f.Stage.Inputs(), func(t *ir.Tensor) bool { return c.results[t] != nil || c.graph.Between[t] != nil })
	step := c.inline(f.Stage.Outputs[0].Value)
	switch {
	case f.Merge == nil:
		return account, &Obstacle{Subterm: step, Reason: "has no merge"}
	case !account.Dependent:
		c.addIndependent(f)
		return account, nil
	case f.Forms == nil || len(f.Stage.Checks) > 0:
		return account, &Obstacle{Subterm: step, Reason: "uses an earlier result, and is not a plain fold by one operator"}
	}
	var finished []*result
	for i, out := range f.Stage.Outputs {
		r := c.newReduction(f, f.Forms[i], out, &account)
		value, err := r.reduce(c.inline(r.form.Term))
		if err != nil {
			return account, r.obstacle(err)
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
	own := &slot{role: roleFold, step: properties.Step{Stage: &step, Axis: f.Axis}, forms: f.Forms, merge: f.Merge}
	c.slots = append(c.slots, own)
	for i, out := range f.Stage.Outputs {
		state := c.newTensor(roleFold, out.Tensor.Type, out.Tensor.Shape)
		whole := ir.Vars(len(state.Shape))
		done, start, value := &result{fold: f, out: out}, out.Init, ir.Read(state, whole...)
		done.term, done.direction = fold.Extreme(c.book, f.Stage, i)
		if f.Forms != nil {
			start, value = f.Forms[i].Identity, startingFrom(out.Init, f.Forms[i], value)
			if f.Forms[i].Op == ir.OpAdd {
				done.term = f.Forms[i].Term
			}
		}
		if step.Outputs[i].Tensor = state; start != nil {
			step.Outputs[i].Init = ir.Apply(ir.OpSelect, ir.FirstBlock(), start, ir.Previous(state, whole...))
		}
		done.finish = ir.NewMap(out.Tensor, value, f.Stage.Sources...)
		c.results[out.Tensor] = done
		c.publish(done.finish)
	}
}

// startingFrom counts a fold's initial value once, before the fold of its terms.
func startingFrom(init *ir.Expr, form *fold.Form, terms *ir.Expr) *ir.Expr {
	if init.Key() == form.Identity.Key() {
		return terms
	}
	return ir.Apply(form.Op, init, terms)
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
