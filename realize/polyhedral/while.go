package polyhedral

import (
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Test returns, if the statement is the first of a while loop, what must hold for that to go on. Otherwise it returns nil.
func (s *Statement) Test() *ir.Expr {
	if !s.source.While {
		return nil
	}
	return s.source.Value
}

// keepsWhileLoops says why an edit of a statement could change when a while loop ends, or
// what it holds, or returns nil. Dependences do not tell, so only the loops within it may change.
func (n *Schedule) keepsWhileLoops(old, s *Statement) error {
	for _, test := range n.Statements {
		if test.Test() == nil {
			continue
		}
		depth, shared := test.Depth(), 0
		for shared < min(depth, old.Depth()) && test.Shares(old, shared) {
			shared++
		}
		places := min(shared+1, len(s.Place))
		isMarked := func(m Mark) bool { return m.Parallel || m.Lanes || m.Copies > 1 || len(m.Packs) > 0 }
		if !slices.Equal(old.Place[:places], s.Place[:places]) || !ir.SameIndex(s.origin[:shared], ir.Vars(shared)) || slices.ContainsFunc(s.Marks[:shared], isMarked) ||
			shared == depth && slices.ContainsFunc(s.Marks, func(m Mark) bool { return m.Parallel }) {
			return errors.New("a while loop and those around it run as written, on one thread")
		}
	}
	return nil
}
