package properties

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/falsify"
	"github.com/lawloom/lawloom/properties/internal/proof"
)

// This file puts what checking found into words.

// evidence gathers how a statement fared in each of its types.
type evidence struct {
	methods []string
	proved  []string // types
	tested  []string
	points  int
}

func (e *evidence) add(s statement, types []ir.DType, proved bool, coverage falsify.Coverage, points int) {
	var method string
	switch {
	case proved && s.inductive:
		method = "by induction and normal forms"
	case proved:
		method = "by normal forms"
	case s.inductive || coverage == falsify.Sampled: // all the short pieces are not all pieces
		e.tested, e.points = append(e.tested, typeList(types)), e.points+points
		return
	case coverage == falsify.Exhaustive:
		method = "exhaustively"
	default:
		method = "by cases"
	}
	if e.proved = append(e.proved, typeList(types)); !slices.Contains(e.methods, method) {
		e.methods = append(e.methods, method)
	}
}

func (e *evidence) conclusion(exact bool) (Status, string) {
	methods := strings.Join(e.methods, " and ")
	if len(e.tested) == 0 {
		return Proved, methods
	}
	detail := fmt.Sprintf("at %d points in high precision", e.points)
	if exact {
		detail = fmt.Sprintf("at %d points of %s", e.points, joined(e.tested))
	}
	if len(e.proved) > 0 {
		detail += fmt.Sprintf(", and proved %s for %s", methods, joined(e.proved))
	}
	return Tested, detail
}

func typeList(types []ir.DType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, " with ")
}

func joined(parts []string) string { return strings.Join(parts, ", ") }

// refutation words a counterexample.
func (o obligation) refutation(r falsify.Result, types []ir.DType) string {
	where := ""
	if len(types) > 0 && types[0] != ir.I1 {
		where = " in " + typeList(types)
	}
	if point := o.point(r.Values); point != "" {
		where += " for " + point
	}
	if o.sides == nil {
		return o.fault + where + o.because
	}
	if r.Outcome == falsify.RightUndefined {
		r.Right = "undefined"
	}
	sides := o.sides[r.Part]
	if sides[0] == r.Left { // a constant
		return fmt.Sprintf("%s%s: %s is %s", o.fault, where, sides[1], r.Right)
	}
	return fmt.Sprintf("%s%s: %s is %s, but %s is %s", o.fault, where, sides[0], r.Left, sides[1], r.Right)
}

// vacuity words why no point bore an equation out, given the most that any showed.
func (o obligation) vacuity(best falsify.Outcome) (detail, hint string) {
	absurd := equation.Equation{Vars: o.Vars, When: o.When, Left: []*ir.Expr{isTrue}, Right: []*ir.Expr{ir.Const(ir.I1, 0)}, Exact: o.Exact}
	switch {
	case best == falsify.Excluded && proof.Holds(absurd):
		return "has a condition that nothing satisfies", "it could never be used: correct the condition"
	case best == falsify.Excluded:
		return "has a condition that nothing was found to satisfy", "correct the condition; if it is an equation, solve it and substitute"
	case best == falsify.LeftUndefined:
		return "has a left side that is undefined wherever it was tried", "look for a zero divisor, or the root or logarithm of a negative number"
	}
	return "could not be evaluated precisely enough anywhere", "let it speak of values of a moderate size too"
}
