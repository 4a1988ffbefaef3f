package properties

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/falsify"
)

// This file makes a statement of each sort of declaration, and looks for what was meant by a false one.

func equationsOf(obligations []obligation) []equation.Equation {
	equations := make([]equation.Equation, len(obligations))
	for i, o := range obligations {
		equations[i] = o.Equation
	}
	return equations
}

func (s statement) holds() bool { return s.judge().Status != Refuted }

const dropExact = `it holds over the reals: leave out "exact"`

func (l *Law) statement() statement {
	s := statement{subject: "law " + l.Name, span: l.Span, exact: l.Exact, types: l.Types, repair: l.repair, law: l}
	s.content = fmt.Sprint(l.Vars, keys(l.Left, l.Right), keys(l.When...))
	s.in = func(types []ir.DType) ([]obligation, []equation.Equation) {
		restated := l
		for _, t := range types {
			restated = restated.For(t)
		}
		o := restated.obligation()
		return []obligation{o}, []equation.Equation{o.Equation}
	}
	return s
}

// repair looks for the law that was meant: the same over the reals, or with one more side condition.
func (l *Law) repair() string {
	floats := slices.ContainsFunc(l.Types, ir.DType.IsFloat)
	inexact := *l
	if inexact.Exact = false; l.Exact && floats && inexact.statement().holds() {
		return dropExact
	}
	for _, conditions := range l.likelyConditions() {
		meant := *l
		meant.When = slices.Clone(l.When)
		var words []string
		for _, c := range conditions {
			meant.When, words = append(meant.When, c.expr), append(words, c.text)
		}
		switch meant.statement().judge().Status {
		case Proved:
			return "it holds when " + joined(words)
		case Tested:
			return "it seems to hold when " + joined(words)
		default:
		}
	}
	switch {
	case !floats:
		return "correct it, or add a side condition; integers wrap around"
	case !l.Exact && !l.obligation().All(isShort):
		return "a number means exactly its digits: write one such as log(2) or pi as that term"
	}
	return "correct it, or add a side condition"
}

// isShort reports whether e is anything but a float with so many digits that it is probably a rounding.
func isShort(e *ir.Expr) bool {
	if e.Op != ir.OpConst || !e.Type.IsFloat() {
		return true
	}
	const decimals = 4 // 3.1416 may be meant, and 3.14159 is hardly
	v := e.Type.Float(e.Bits)
	return len(strconv.FormatFloat(v, 'e', -1, 64)) <= len(strconv.FormatFloat(v, 'e', decimals, 64))
}

type condition struct {
	text string
	expr *ir.Expr
}

// likelyConditions lists the side conditions that are most often forgotten:
// a sign for one variable or for all of them, and that two differ.
func (l *Law) likelyConditions() [][]condition {
	const mostVars = 4 // each candidate is a whole check, and there are 21 by then
	if len(l.Vars) > mostVars {
		return nil
	}
	var single, joint, pairs [][]condition
	for _, relation := range [][2]string{{"!=", "ne"}, {">=", "ge"}, {">", "gt"}} {
		var all []condition
		for i, v := range l.Vars {
			if v.Type != ir.I1 {
				c := condition{v.Name + " " + relation[0] + " 0", apply(relation[1], ir.Param(v.Type, i), ir.Const(v.Type, 0))}
				single, all = append(single, []condition{c}), append(all, c)
			}
		}
		if len(all) > 1 {
			joint = append(joint, all)
		}
	}
	for j, b := range l.Vars {
		for i, a := range l.Vars[:j] {
			if a.Type == b.Type {
				pairs = append(pairs, []condition{{a.Name + " != " + b.Name, apply("ne", ir.Param(a.Type, i), ir.Param(b.Type, j))}})
			}
		}
	}
	return slices.Concat(single, joint, pairs)
}

// guard returns a point of IEEE arithmetic at which one side of a law over the
// reals is finite and the other is not, or "".
func (l *Law) guard() string {
	if l.Exact || !l.Left.Type.IsFloat() {
		return ""
	}
	t := l.Types[slices.IndexFunc(l.Types, ir.DType.IsFloat)]
	o := l.For(t).obligation()
	finite := func(sides []*ir.Expr) []*ir.Expr {
		return []*ir.Expr{ir.Apply(ir.OpLt, ir.Apply(ir.OpAbs, sides[0]), ir.Number(t, math.Inf(1)))}
	}
	o.Exact, o.Left, o.Right = true, finite(o.Left), finite(o.Right)
	r := falsify.Run(o.Equation, falsify.Thorough/4) // corners come first, and overflows are there
	if r.Outcome != falsify.Differs || len(l.Vars) == 0 {
		return ""
	}
	return fmt.Sprintf("in %s only the %s side is finite for %s", t, map[string]string{"true": "left", "false": "right"}[r.Left], o.point(r.Values))
}

// statement is given the name of the type as it was written.
func (f *Fact) statement(typeName string) statement {
	s := statement{span: f.Span, exact: f.Exact, types: f.Types}
	said := string(f.Kind)
	if f.Exact && f.Types[0].IsFloat() {
		said = "exact " + said
	}
	s.subject = fmt.Sprintf("fact \"%s: %s is %s\"", f.Op, typeName, said)
	s.content = fmt.Sprint(keys(f.Value), f.Range)
	s.in = func(types []ir.DType) ([]obligation, []equation.Equation) {
		obligations := f.obligations(append(types, ir.F64)[0])
		return obligations, equationsOf(obligations)
	}
	s.repair = func() string {
		meant := *f
		if meant.Exact = false; f.Exact && f.Types[0].IsFloat() && meant.statement(typeName).holds() {
			return dropExact
		}
		return "remove it, or say when it holds in a law"
	}
	return s
}

func (d *DeclaredSummary) statement() statement {
	s := statement{subject: "summary " + d.Name, span: d.Span, exact: d.Exact, types: d.Types, inductive: true}
	s.content = fmt.Sprint(d.Ordered, d.Inputs, d.State, keys(slices.Concat(d.Init, d.Step, d.Merge)...))
	s.in = func(types []ir.DType) ([]obligation, []equation.Equation) {
		restated := d
		for _, t := range types {
			restated = restated.For(t)
		}
		return restated.obligations(), restated.induction()
	}
	s.repair = func() string {
		meant := *d
		if meant.Exact = false; d.Exact && slices.ContainsFunc(d.Types, ir.DType.IsFloat) && meant.mergingEmpties().statement().holds() {
			return dropExact
		}
		if meant.Exact, meant.Ordered = d.Exact, true; !d.Ordered && meant.statement().holds() {
			return `it holds if pieces keep their order: write "ordered summary"`
		}
		return "merging the states of two pieces must give the state of both in a row"
	}
	return s
}
