package scan

// A recurrence in chunks takes three stages. A fold sums up what each chunk does to any
// state. A short recurrence applies those summaries in turn, which gives each chunk its
// start. Then all the chunks take the source's steps, side by side.

import (
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

const (
	// mostChunks is enough to fill the widest vectors of 16 threads.
	mostChunks = 256
	// A chunk is an odd multiple of granule elements. So it is whole vectors, and
	// chunks that run side by side fall in different sets of the cache.
	granule = 16
	// shortestChunk keeps the work between chunks to a few hundredths.
	shortestChunk = 7 * granule
	// shortestChunked is the least length that has a few of those.
	shortestChunked = 4 * shortestChunk
)

// A summary is what some steps do to any state.
type summary struct {
	starts, steps []*ir.Expr // of the fold that finds it
	apply         []*ir.Expr // the state after them, from ir.Acc before them and the summary as ir.Param
	// fails, unless it is nil, says whether applying a summary has lost what the steps keep.
	fails func(summary, before, after []*ir.Expr) *ir.Expr
	// adds is whether each chunk adds to the drift. Beyond twice mostChunks, the guard then fails.
	adds bool
}

// merged returns the summary of a recurrence whose states merge: its own state, from the identity.
func merged(r *recurrence, merge *properties.Mergeable) summary {
	return summary{starts: merge.Identity, steps: r.steps, apply: merge.Merge}
}

// inChunks writes the recurrence by way of a summary, and returns the stages that guard that.
func (r *recurrence) inChunks(s summary) (guard []*ir.Stage) {
	size := r.Size(r.axis)
	length := max((size.Nominal()/mostChunks/granule-1)|1, shortestChunk/granule) * granule
	count := size.FloorDiv(length)
	if !r.Proves(size) { // a loop that starts late may have fewer than no iterations
		count = size.Plus(-size.Const).FloorDiv(length + max(-size.Const, 0))
	}
	// A dynamic axis may have no whole chunk, so its tail gets a start too.
	last := count
	if size.IsFixed() {
		last = count.Plus(-1)
	}
	chunk, earlier, offset := r.LoopTo(last.Plus(1)), r.LoopTo(last), r.Loop(length)
	position := ir.Var(earlier).Times(length).Add(ir.Var(offset))
	rows := replaced(r.dims, r.axis, earlier)
	totals := r.Folds(r.name+".totals", rows, []int{offset}, each(s.steps, r.at(position).In), s.starts)

	before := each(totals, form.Values{earlier: ir.Var(chunk).Plus(-1)}.In)
	steps := each(s.apply, func(e *ir.Expr) *ir.Expr { return bind(e, ir.OpParam, before) })
	carries := newRecurrence(r.Builder, r.name+".starts", replaced(r.dims, r.axis, chunk), chunk, r.starts, steps)
	carries.exclusive = true
	carries.inRows()

	starts := carries.places
	if s.fails != nil {
		this, next := carries.at(ir.Var(earlier)), carries.at(ir.Var(earlier).Plus(1))
		failed := ir.Cast(ir.OpConvertU, ir.I32, s.fails(totals, each(starts, this.In), each(starts, next.In)))
		if !size.IsFixed() && s.adds {
			failed = ir.Guard([]ir.Affine{ir.Fixed(2*mostChunks - 1).Sub(ir.Var(earlier))}, failed, ir.Const(ir.I32, 1))
		}
		flag := r.Fold(r.name+".guard", nil, rows, accumulate(ir.OpMaxU, failed), ir.Const(ir.I32, 0))
		guard = r.Stages()[len(r.Stages())-1:]

		// The repair folds each chunk as written, from the one before. Code is run for it only if the flag is set.
		sure := r.Element(r.name+".sure", starts[0].Type, carries.dims)
		state := ir.Guard([]ir.Affine{ir.Var(offset).Plus(-1)}, next.In(sure), this.In(sure))
		value := ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, flag, ir.Const(ir.I32, 1)), r.stepFrom([]*ir.Expr{state}, position)[0], next.In(sure))
		repair := r.Nest(ir.Output{Tensor: sure.Tensor, Init: r.Initial(carries.dims, starts[0])})
		repair.Sweep(r.Spans(replaced(r.dims, r.axis, earlier, offset)), form.Store{Element: next.In(sure), Value: value})
		starts = []*ir.Expr{sure}
	}
	n := r.Nest(r.initial...)
	r.inBlocks(n, form.Span{Loop: chunk, Hi: count}, offset, starts)
	tail := count.Times(length)
	if !size.IsFixed() {
		r.begin(n, r.Spans(replaced(r.dims, r.axis)), tail, each(starts, form.Values{chunk: count}.In))
		tail = tail.Plus(1)
	}
	r.goOn(n, tail)
	return guard
}
