package properties

import "github.com/lawloom/lawloom/ir"

// Mergeable is the witness that a fold can be cut into pieces: run the stage's
// own step on each piece, starting from Identity, and merge the results in
// order onto the stage's initial value, which so counts once.
type Mergeable struct {
	Identity []*ir.Expr // a constant for each output
	// Merge has an expression for each output, in which ir.Acc(i) is output i
	// of the earlier piece and ir.Param(i) that of the later one.
	Merge []*ir.Expr
	Exact bool // whether the result is bit for bit that of the uncut fold
}

// Reorderable is the witness that the points of a stage can be visited in another order.
type Reorderable struct {
	// Loops may run in any order or in lanes, with the pieces of a fold merged
	// in any order. The other loops keep their order among themselves.
	Loops ir.LoopSet
	Exact ir.LoopSet // those of them for which no bit of the result changes
}

// TileLocalizable is the witness that a tile of a stage's outputs can be
// completed from a known part of its inputs.
type TileLocalizable struct {
	Loops ir.LoopSet // the loops that may be cut into independent tiles
}

// Reconstructable is the witness that an element can be computed again where
// it is needed, with the same bits, in place of being stored.
type Reconstructable struct{}

// A Summary is the witness that dependent reductions along one axis can be
// computed in a single pass over it, block by block, in a bounded state.
//
// Its stages are regular. Besides each other's outputs, they read only tensors
// that do not depend on any of the reductions.
type Summary struct {
	// Steps run in order for each block. A fold's initial value chooses by
	// ir.FirstBlock between its start and its ir.Previous state, moved to this
	// block's pivots.
	Steps []Step
	// Finish runs after the last block. It is maps that define, from the final
	// state, the very tensors that the source's reductions defined.
	Finish []*ir.Stage
	// Finite is the run-time guard. The laws hold over the reals: if an element
	// of one of these outputs of Steps or Finish is NaN or infinite, the results
	// that depend on it must be computed again as written.
	Finite []*ir.Tensor
	// Drift bounds how much more error a reduction has than as written, when the
	// axis is cut into that many blocks in all, and those run in that many pieces.
	Drift func(fold *ir.Stage, blocks, pieces int) float64
	// Join lets pieces of the axis run apart, as on several threads. It may be nil.
	Join *Join
	// AsWritten says that the derivation loses accuracy where no guard can see it.
	// Its Drift is infinite, no planner takes it, and a stored plan that names it runs the folds as written.
	AsWritten bool
	// Fragile says that the guard fails on some ordinary data, as a divergence's does on two distributions that are alike.
	Fragile bool
}

// A Join merges the states of two pieces of a [Summary]'s axis. Each piece runs
// the Steps from a first block of its own. The pieces are joined in order, and
// Finish runs once, on the last result.
type Join struct {
	State []JoinedState
	// Stages are maps that define, in order, each State's Tensor. They read
	// each other's outputs, both sides, and what does not vary along the axis.
	Stages []*ir.Stage
}

// A JoinedState is an output of a summary's Steps, with the tensors that stand
// for its value after the earlier piece and after the later one.
type JoinedState struct{ Tensor, Left, Right *ir.Tensor }

// A Step is a stage of a [Summary].
type Step struct {
	Stage *ir.Stage
	// Axis is the stage's loop along the streamed axis, written over its whole
	// extent and run over one block. It is -1 for a stage that has none, such as a pivot.
	Axis int
}

// Widened is the witness that a fold is mergeable once it keeps more state, or
// by a merge that holds only over the reals.
type Widened struct {
	// Stage defines the fold's own outputs, and after them the further state.
	Stage *ir.Stage
	// Merge is the witness for Stage.
	Merge    *Mergeable
	Commutes bool // whether the pieces may be merged in any order
	Rounds   bool // whether the merge does more than regroup terms, and holds only over the reals
	// Spoiled is the run-time guard, or nil. Where it holds of the merged state, which is
	// ir.Acc, or a merge that Rounds yields no finite result, the fold must run again as written.
	Spoiled *ir.Expr
}

// Spoil adds a condition under which the guard fails.
func (w *Widened) Spoil(condition *ir.Expr) {
	if w.Spoiled != nil {
		condition = ir.Apply(ir.OpOr, w.Spoiled, condition)
	}
	w.Spoiled = condition
}

// Streamable is the witness that a stage can take its points one at a time,
// with nothing kept but a state for each output element. Its step is its own.
type Streamable struct{}

// BoundedEquiv is the witness that other stages compute a stage's outputs
// within a bound.
type BoundedEquiv struct {
	// Stages run in order in place of the stage. The last defines its outputs.
	Stages []*ir.Stage
	// Through lists, in order, the earlier stages of the source that they see through, and so stand for too.
	// Each is regular. It runs only for its other readers, and where the guard fails.
	Through []*ir.Stage
	// Finite is the run-time guard, as in a [Summary].
	Finite []*ir.Tensor
	// Guard lists the Stages that only test the operands. Where the test fails, they make the result NaN.
	Guard []*ir.Stage
	// Futile says that the operands that are constants make the guard likely to fail.
	Futile bool
	// Drift bounds how much more error they have than the stage as written.
	Drift    float64
	Fidelity Fidelity
}
