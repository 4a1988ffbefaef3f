package properties

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

// A Contract says how far a result may be from the program's as written. The
// zero value is the default: any order, and a drift of 1e-3 in f32, which is
// the same multiple of the unit roundoff in f64.
type Contract struct {
	kind   contractKind
	budget float64
}

type contractKind uint8

const (
	contractDefault contractKind = iota
	contractExact
	contractReorder
	contractNumber
)

// defaultDrift bounds a worst case. It is what the bound of a plain f32 sum of 16,384 terms comes to.
const defaultDrift = 1e-3

// ParseContract reads "exact", "reorder", a drift budget, or "" for the default.
func ParseContract(text string) (Contract, error) {
	switch text {
	case "":
		return Contract{}, nil
	case "exact":
		return Contract{kind: contractExact}, nil
	case "reorder":
		return Contract{kind: contractReorder}, nil
	}
	budget, err := strconv.ParseFloat(text, 64)
	if err != nil || !(budget >= 0) || math.IsInf(budget, 0) {
		return Contract{}, fmt.Errorf("drift %q is not exact, reorder or a number such as 1e-5", text)
	}
	return Contract{contractNumber, budget}, nil
}

// String returns the text that [ParseContract] reads.
func (c Contract) String() string {
	return [...]string{"", "exact", "reorder", strconv.FormatFloat(c.budget, 'g', -1, 64)}[c.kind]
}

// Reorders reports whether the terms of a reduction may be taken in any order, with FMA.
func (c Contract) Reorders() bool { return c.kind != contractExact }

// Narrows reports whether operands may be rounded to a narrower type, within the budget.
func (c Contract) Narrows() bool { return c.kind == contractNumber }

// Budget returns the drift that a rewrite by laws may add to a reduction in
// type t, and whether such rewrites are allowed at all.
func (c Contract) Budget(t ir.DType) (drift float64, allowed bool) {
	switch c.kind {
	case contractDefault:
		return defaultDrift * min(t.Roundoff()/ir.F32.Roundoff(), 1), true
	case contractNumber:
		return c.budget, true
	default:
		return 0, false
	}
}
