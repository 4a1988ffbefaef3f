package algebra

import (
	"github.com/lawloom/lawloom/algebra/internal/support"
	"github.com/lawloom/lawloom/ir"
)

type (
	// A BlockStep is a regular stage that runs for each block of an axis.
	BlockStep = support.Step
	// A Mask is bounds under which a block changes no fold's state.
	Mask = support.Mask
	// A Bound is the range of a value in a step.
	Bound = support.Bound
	// A Region is where some affine conditions hold.
	Region = support.Region
)

// Masks returns when a block of some steps may be left out. Producer gives the stage of a tensor, or nil.
func (a *Algebra) Masks(steps []BlockStep, producer func(*ir.Tensor) *ir.Stage) []Mask {
	return support.Masks(a.book, steps, producer)
}
