package properties

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/claim"
	"github.com/lawloom/lawloom/properties/internal/trial"
)

func claimsOf(obligations []obligation) []claim.Claim {
	claims := make([]claim.Claim, len(obligations))
	for i, o := range obligations {
		claims[i] = o.Claim
	}
	return claims
}

func (s statement) holds() bool { return s.judge().Status != Refuted }

const dropExact = `it holds over the reals: leave out "exact"`

func (l *Law) statement() statement {
	s := statement{subject: "law " + l.Name, span: l.Span, exact: l.Exact, types: l.Types, repair: l.repair, law: l}
	s.in = func(types []ir.DType) ([]obligation, []claim.Claim) {
		restated := l
		for _, t := range types {
			restated = restated.For(t)
		}
		o := restated.obligation()
		return []obligation{o}, []claim.Claim{o.Claim}
	}
	return s
}

// repair looks for the law that was meant: the same over the reals, or with
// the sign of one variable or of all of them restricted.
func (l *Law) repair() string {
	meant := *l
	if meant.Exact = false; l.Exact && slices.ContainsFunc(l.Types, ir.DType.IsFloat) && meant.statement().holds() {
		return dropExact
	}
	meant.Exact = l.Exact
	const mostVars = 4
	var sets [][]int
	var all []int
	for i, v := range l.Vars {
		if v.Type != ir.I1 && len(l.Vars) <= mostVars {
			sets, all = append(sets, []int{i}), append(all, i)
		}
	}
	if len(all) > 1 {
		sets = append(sets, all)
	}
	for _, set := range sets {
		for _, relation := range []string{"!=", ">=", ">"} {
			var words []string
			meant.When = slices.Clone(l.When)
			for _, i := range set {
				t := l.Vars[i].Type
				meant.When = append(meant.When, apply(map[string]string{"!=": "ne", ">=": "ge", ">": "gt"}[relation], ir.Param(t, i), ir.Const(t, 0)))
				words = append(words, l.Vars[i].Name+" "+relation+" 0")
			}
			if meant.statement().holds() {
				return "it holds when " + joined(words)
			}
		}
	}
	return ""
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
	r := trial.Run(o.Claim, trial.Thorough/4)
	if r.Outcome != trial.Differs || len(l.Vars) == 0 {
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
	s.in = func(types []ir.DType) ([]obligation, []claim.Claim) {
		obligations := f.obligations(append(types, ir.F64)[0])
		return obligations, claimsOf(obligations)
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
	s.in = func(types []ir.DType) ([]obligation, []claim.Claim) {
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
