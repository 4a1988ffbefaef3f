package driver

import (
	"fmt"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/lower/inplace"
)

// replans bounds how often an object is planned again. Once is enough, unless the new plan needs other copies.
const replans = 3

// runForObject runs the stages, and holds all of an object's workspace to the memory
// budget. That is more than the plan's, so the plan may have to be made again for less.
func (b *build) runForObject(s lower.Signature) error {
	options := b.Options
	if err := b.through("loops"); err != nil {
		return err
	}
	budget := b.space.Budget.Memory
	for attempt := 0; budget > 0; attempt++ {
		if b.objectWorkspace(s) > budget {
			for _, u := range b.copies(s) {
				inplace.Share(b.loops, u.arg, u.result)
			}
		}
		need := b.objectWorkspace(s)
		if need <= budget {
			break
		}
		extra, purpose := need-b.schedule.Workspace(), b.describeExtra(s)
		if options.Plan != nil || extra > budget || attempt == replans {
			return diag.Errorf(diag.Span{}, "the object needs %d bytes of workspace, and the memory budget is %d", need, budget).
				WithHint("%d of them are %s", extra, purpose)
		}
		options.Memory = max(budget-extra, 1) // 0 would be no limit
		*b = build{Options: options, graph: b.graph}
		if err := b.through("loops"); err != nil {
			return fmt.Errorf("%d of the %d bytes are %s, and then %w", extra, budget, purpose, err)
		}
	}
	return nil
}

// runForOpenObject is runForObject for a graph with symbols, and returns the budget. The object refuses the sizes that exceed it.
func (b *build) runForOpenObject() (budget int, err error) {
	if err := b.through("normal"); err != nil {
		return 0, err
	}
	if budget = b.budget().Memory; budget > 0 {
		b.Memory = max(budget-line*(1+b.Target.Threads), 1) // 0 would be no limit
	}
	return budget, b.toLoops()
}

// An object needs a line to align its workspace, and one for each thread's share of a loop.
const line = 64

// objectWorkspace returns what the header will ask for, with the target's threads.
func (b *build) objectWorkspace(s lower.Signature) int {
	lines := func(bytes int) int { return (bytes + line - 1) / line * line }
	size := line + lines(b.loops.SharedBytes) + b.Target.Threads*(line+lines(b.loops.PrivateBytes))
	for _, u := range b.copies(s) {
		size += lines((&ir.Array{Shape: s.Args[u.arg].Shape}).Len() * s.Args[u.arg].Type.Size())
	}
	return size
}

// An update is an argument that is written, and its new contents, by their places among the arguments and the results.
type update struct{ arg, result int }

// copies returns the updates whose arguments are read too. Their new contents go through the workspace.
func (b *build) copies(s lower.Signature) (copied []update) {
	read := map[int]bool{}
	for stmt := range b.loops.Body.All {
		var from *loop.Buffer
		switch stmt := stmt.(type) {
		case *loop.Value:
			from = stmt.Buffer
		case *loop.Prefetch:
			from = stmt.Buffer
		}
		if from != nil && from.Kind == loop.Argument {
			read[from.Place] = true
		}
	}
	result := len(s.Results)
	for arg, port := range s.Args {
		if port.Written {
			if read[arg] {
				copied = append(copied, update{arg, result})
			}
			result++
		}
	}
	return copied
}

func (b *build) describeExtra(s lower.Signature) string {
	if copied := b.copies(s); len(copied) > 0 {
		return fmt.Sprintf("for the object's own use and a copy of arg%d, which cannot be updated in place", s.Args[copied[0].arg].Position)
	}
	return "for the object's own use"
}
