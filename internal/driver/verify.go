package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// verifyNormal also checks that a caller sees no difference.
func (b *build) verifyNormal() error {
	alike := func(p, q ir.Port) bool { return p.Tensor.Type == q.Tensor.Type && ir.SameIndex(p.Shape, q.Shape) }
	source := b.ports()
	if !slices.EqualFunc(source.Args, b.normal.Args, alike) || !slices.EqualFunc(source.Results, b.normal.Results, alike) {
		return errors.New("the arguments or the results have changed")
	}
	return b.normal.Verify()
}

// verifyPlan checks that a chosen plan can be saved, and given back.
func (b *build) verifyPlan() error {
	if b.choice == nil {
		return nil
	}
	text := b.Plan.String()
	again, err := realize.ParsePlan("<plan>", []byte(text))
	if err == nil && again.String() != text {
		return fmt.Errorf("the plan\n%sis read as\n%s", text, again)
	}
	return err
}

func (b *build) verifySchedule() error {
	if need, budget := b.schedule.Workspace(), b.space.Budget.Memory; budget > 0 && need > budget {
		return fmt.Errorf("it needs %d bytes, and the budget is %d", need, budget)
	}
	return nil
}
