package splice

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
	"github.com/lawloom/lawloom/ir/normal"
)

// ScheduledMark is the attribute of the outermost loops of new code, which a later pass must not take for a nest.
const ScheduledMark = "lawloom.scheduled"

// isNest reports whether op is an outermost loop of scalar code over memrefs or tensors. An
// inner loop is never one: a region may write all of a memref, and on each trip.
func (x *index) isNest(op *syntax.Op) bool {
	if !op.IsLoop() || !mentions(op, isMemRef) && !mentions(op, isTensor) {
		return false
	}
	if around := x.enclosing(op, func(op *syntax.Op) bool { return !slices.Contains(branches, op.Name) }); around != nil && around.Name != "func.func" {
		return false
	}
	for inner := range op.Tree {
		if inner.IsLinalg() || inner.Dialect() == "vector" || inner.Attrs.Get(ScheduledMark) != nil {
			return false
		}
	}
	return true
}

// admitNest returns why a nest that has been read must stay all the same, or nil.
func (x *index) admitNest(op *syntax.Op, t *translate.Translation) error {
	const hazard = "and new code would store to elements that it leaves alone"
	for _, v := range t.Results {
		if !isMemRef(v) {
			continue
		}
		if user := x.stillUsing(x.root(v), op); user != nil {
			return fmt.Errorf("%s on line %d may still be using %s, %s", user.Name, user.Span.Line(), v.Name, hazard)
		}
		if x.rank(x.root(v)) == allocated {
			continue
		}
		if around := x.concurrentCaller(op, map[*syntax.Op]bool{}); around != nil {
			return fmt.Errorf("%s on line %d may run it on several threads, %s", around.Name, around.Span.Line(), hazard)
		}
	}
	return checkBounds(t.Graph)
}

// concurrentCaller returns an op that may run several calls of op's function at once, or nil.
func (x *index) concurrentCaller(op *syntax.Op, asked map[*syntax.Op]bool) *syntax.Op {
	around := x.enclosing(op, func(op *syntax.Op) bool {
		return !slices.Contains(branches, op.Name) && !slices.Contains(serialLoops, op.Name) && op.Name != "scf.execute_region"
	})
	if around == nil || around.Name != "func.func" {
		return around
	}
	if asked[around] {
		return nil
	}
	asked[around] = true
	if referrer := x.referrers[translate.Name(around)]; referrer != nil {
		return referrer
	}
	for _, call := range x.callsOf(around) {
		if found := x.concurrentCaller(call, asked); found != nil {
			return found
		}
	}
	return nil
}

// checkBounds returns an error if a graph keeps a nest whose points depend on a
// dynamic size. Those that are raised to maps and folds may have any.
func checkBounds(g *ir.Graph) error {
	if slices.ContainsFunc(g.Stages, hasDynamicPoints) && slices.ContainsFunc(normal.Form(g).Stages, hasDynamicPoints) {
		return errors.New("a bound or an index follows a dynamic size, and the loops cannot be raised to maps and folds")
	}
	return nil
}

func hasDynamicPoints(s *ir.Stage) (dynamic bool) {
	for _, st := range s.Statements {
		list := append(st.Domain(), st.Index...)
		ir.Walk(func(e *ir.Expr) { list = append(list, e.Index...) }, st.Exprs()...)
		for _, a := range list {
			a.EachSymbol(func(int) { dynamic = true })
		}
	}
	return dynamic
}

// mostCopied is how many elements of a memref a region with nests may copy for each point that it has.
// A copy moves a vector at a time, so that many cost about what one scalar point does.
const mostCopied = 8

// checkWorth returns an error if a region would mostly copy: it writes all of a memref to change a little.
func checkWorth(t *translate.Translation) error {
	points := 0.0
	for _, s := range t.Graph.Stages {
		if !s.IsNest() {
			points += mostPoints(s.Loops)
		}
		for _, st := range s.Statements {
			points += mostPoints(st.Loops)
		}
	}
	for _, v := range t.Results {
		if !v.Type.IsMemRef() {
			continue
		}
		elements := 1.0
		for _, size := range v.Type.Shape {
			elements *= float64(max(size, 1))
		}
		if elements > mostCopied*max(points, 1) {
			return fmt.Errorf("only a small part of %s changes, and new code would copy all of it", v.Name)
		}
	}
	return nil
}

// mostPoints returns the size of a box around some loops.
func mostPoints(loops []ir.Loop) float64 {
	points := 1.0
	for id := range loops {
		lo, hi, ok := (&ir.Statement{Loops: loops}).Bounds(id)
		if !ok {
			return math.Inf(1)
		}
		points *= float64(hi - lo + 1)
	}
	return points
}
