package directive

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for [errors.Is]. A step that is refused with none of them is illegal.
var (
	// ErrInvalid is for a step that is not well formed, or names what does not exist.
	ErrInvalid = errors.New("invalid")
	// ErrNoSolution is for a step whose factor could not be solved for.
	ErrNoSolution = errors.New("no solution")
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

// Refuse returns a refusal of a kind.
func Refuse(kind error, format string, args ...any) error {
	return refusal{fmt.Sprintf(format, args...), kind}
}

// Invalid returns a refusal that is an [ErrInvalid].
func Invalid(format string, args ...any) error { return Refuse(ErrInvalid, format, args...) }

// OverBudget returns a refusal that is an [ErrOverBudget].
func OverBudget(format string, args ...any) error { return Refuse(ErrOverBudget, format, args...) }
