package properties

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/claim"
	"github.com/lawloom/lawloom/properties/internal/proof"
	"github.com/lawloom/lawloom/properties/internal/trial"
)

// A Status is how far a statement has been established.
type Status string

// The statuses.
const (
	Proved  Status = "proved"  // for every type that it is stated for
	Tested  Status = "tested"  // no counterexample was found
	Refuted Status = "refuted" // it is false, or says nothing
)

// A Verdict is what checking found of one law, operator fact or summary.
type Verdict struct {
	Subject string // such as "law exp_of_sum"
	Status  Status
	Detail  string // how it was proved or tested, or the counterexample
	// Guard is set by [Check] for a law over the reals: a point of IEEE
	// arithmetic at which only one side is finite, so that using it takes a guard.
	Guard string
	Span  diag.Span

	hint string
}

// Check says of each law, operator fact and summary of a file and its imports
// whether it holds. The error is that of [LoadText], and the verdicts are valid beside it.
func Check(base *Theory, name string, text []byte) ([]Verdict, error) {
	l := newLoader(base)
	l.root(name, text)
	verdicts := l.check(true)
	return verdicts, l.err()
}

// A statement is a law, a fact or a summary, ready to be checked.
type statement struct {
	subject string
	span    diag.Span
	exact   bool
	types   []ir.DType
	// in returns what to test, and what it is sufficient to prove, with each of
	// the types in place of the canonical one of its kind.
	in func(types []ir.DType) (obligations []obligation, sufficient []claim.Claim)
	// repair suggests how to make it true.
	repair func() string
	// inductive says that the obligations are only instances of it, which prove nothing.
	inductive bool
	law       *Law // if it is one
}

// check judges what the loader has added to its base, and reports what is refuted.
func (l *loader) check(guards bool) []Verdict {
	verdicts := make([]Verdict, len(l.statements))
	var wg sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, s := range l.statements {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			v := s.judge()
			switch {
			case v.Status == Refuted && v.hint == "":
				v.hint = s.repair()
			case v.Status != Refuted && guards && s.law != nil:
				v.Guard = s.law.guard()
			}
			verdicts[i] = v
		})
	}
	wg.Wait()
	for _, v := range verdicts {
		if v.Status == Refuted {
			l.report(diag.Errorf(v.Span, "%s %s", v.Subject, v.Detail).WithHint("%s", v.hint))
		}
	}
	return verdicts
}

// instances returns the types to check in: each of them once, with a float type
// and an integer type together if there are both. Over the reals, no float type matters.
func (s statement) instances() [][]ir.DType {
	floats := slices.DeleteFunc(slices.Clone(s.types), func(t ir.DType) bool { return !t.IsFloat() || !s.exact })
	others := slices.DeleteFunc(slices.Clone(s.types), ir.DType.IsFloat)
	all := make([][]ir.DType, max(len(floats), len(others), 1))
	for i := range all {
		for _, kind := range [][]ir.DType{floats, others} {
			if len(kind) > 0 {
				all[i] = append(all[i], kind[i%len(kind)])
			}
		}
	}
	return all
}

// glance is the effort for a claim that is proved: enough to find a point that it speaks of.
const glance = trial.Thorough / 30

func (s statement) judge() Verdict {
	v := Verdict{Subject: s.subject, Span: s.span, Status: Refuted}
	var e evidence
	var vacuous *obligation
	var best trial.Outcome
	for _, types := range s.instances() {
		obligations, sufficient := s.in(types)
		proved := !slices.ContainsFunc(sufficient, func(c claim.Claim) bool { return !proof.Holds(c) })
		coverage, points := trial.Cases, 0
		for _, o := range obligations {
			result := o.try(proved, len(obligations))
			if result.Outcome.Refutes() {
				v.Detail = o.refutation(result, types)
				return v
			}
			if best = max(best, result.Outcome); vacuous == nil {
				vacuous = &o
			}
			coverage, points = min(coverage, result.Coverage), points+result.Agreed
		}
		e.add(s, types, proved, coverage, points)
	}
	if best < trial.Agrees {
		v.Detail, v.hint = vacuous.vacuity(best)
		return v
	}
	v.Status, v.Detail = e.conclusion(s.exact)
	return v
}

// try tests one of a number of obligations, which share the effort.
func (o obligation) try(proved bool, among int) trial.Result {
	if proved {
		if result := trial.Run(o.Claim, glance); result.Outcome >= trial.Agrees {
			return result
		}
	}
	return trial.Run(o.Claim, trial.Thorough/trial.Effort(1+among/5))
}

// evidence gathers how a statement fared in each of its types.
type evidence struct {
	methods []string
	proved  []string // types
	tested  []string
	points  int
}

func (e *evidence) add(s statement, types []ir.DType, proved bool, coverage trial.Coverage, points int) {
	var method string
	switch {
	case proved && s.inductive:
		method = "by induction and normal forms"
	case proved:
		method = "by normal forms"
	case s.inductive || coverage == trial.Sampled: // all the short pieces are not all pieces
		e.tested, e.points = append(e.tested, typeList(types)), e.points+points
		return
	case coverage == trial.Exhaustive:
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
func (o obligation) refutation(r trial.Result, types []ir.DType) string {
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
	if r.Outcome == trial.RightUndefined {
		r.Right = "undefined"
	}
	sides := o.sides[r.Part]
	if sides[0] == r.Left { // a constant
		return fmt.Sprintf("%s%s: %s is %s", o.fault, where, sides[1], r.Right)
	}
	return fmt.Sprintf("%s%s: %s is %s, but %s is %s", o.fault, where, sides[0], r.Left, sides[1], r.Right)
}

// vacuity words why no point bore a claim out, given the most that any showed.
func (o obligation) vacuity(best trial.Outcome) (detail, hint string) {
	absurd := claim.Claim{Vars: o.Vars, When: o.When, Left: []*ir.Expr{isTrue}, Right: []*ir.Expr{ir.Const(ir.I1, 0)}, Exact: o.Exact}
	switch {
	case best == trial.Excluded && proof.Holds(absurd):
		return "has a condition that nothing satisfies", "it could never be used: correct the condition"
	case best == trial.Excluded:
		return "has a condition that nothing was found to satisfy", "correct the condition; if it is an equation, solve it and substitute"
	case best == trial.LeftUndefined:
		return "has a left side that is undefined wherever it was tried", "look for a zero divisor, or the root or logarithm of a negative number"
	}
	return "could not be evaluated precisely enough anywhere", "let it speak of values of a moderate size too"
}
