package realize

import (
	"errors"
	"fmt"

	"github.com/lawloom/lawloom/realize/internal/nest"
)

// The kinds of refusal, for [errors.Is]. A step that is refused with none of them is illegal.
var (
	// ErrInvalid is for a step that is not well formed, or names what does not exist.
	ErrInvalid = errors.New("invalid")
	// ErrNoSolution is for a step whose factor could not be solved for.
	ErrNoSolution = nest.ErrNoSolution
	// ErrOverBudget is for a plan that needs too much drift or memory.
	ErrOverBudget = errors.New("over budget")
)

// A refusal is a reason, and its kind.
type refusal struct {
	reason string
	kind   error
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.kind }

func invalid(format string, args ...any) error {
	return refusal{fmt.Sprintf(format, args...), ErrInvalid}
}

func overBudget(format string, args ...any) error {
	return refusal{fmt.Sprintf(format, args...), ErrOverBudget}
}
