package properties

import (
	"context"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/falsify"
	"github.com/lawloom/lawloom/properties/internal/proof"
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
	// Losses is set by [Check] for a law over the reals: each direction in which it
	// loses accuracy in floats, with a witness. No plan takes one unguarded.
	Losses []string
	// Note is set by [Check] to that of a true [Law].
	Note string
	Span ir.Span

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
	content string // whatever else its verdict depends on
	// in returns what to test, and what it is sufficient to prove, with each of
	// the types in place of the canonical one of its kind.
	in func(types []ir.DType) (obligations []obligation, sufficient []equation.Equation)
	// repair suggests how to make it true.
	repair func() string
	// inductive says that the obligations are only instances of it, which prove nothing.
	inductive bool
	law       *Law         // if it is one
	indexed   *indexed.Law // the same
}

// check judges what the loader has added to its base, and reports what is refuted.
func (l *loader) check(guards bool) []Verdict {
	return new(Checker).judge(context.Background(), l, guards)
}

// verdict judges a statement, and adds what to do about it. The verdict has no Span.
func (s statement) verdict(guards bool) Verdict {
	v := s.judge()
	switch {
	case v.Status == Refuted && v.hint == "":
		v.hint = s.repair()
	case v.Status != Refuted && guards && s.law != nil:
		v.Guard, v.Losses, v.Note = s.law.guard(), s.law.losses(), s.law.Note
	}
	return v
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

// glance is the effort for an equation that is proved: enough to find a point that it speaks of.
const glance = falsify.Thorough / 30

func (s statement) judge() Verdict {
	if s.indexed != nil {
		return s.atSmallSizes()
	}
	return s.judgeInstances()
}

func (s statement) judgeInstances() Verdict {
	v := Verdict{Subject: s.subject, Status: Refuted}
	var e evidence
	var vacuous *obligation
	var best falsify.Outcome
	for _, types := range s.instances() {
		obligations, sufficient := s.in(types)
		proved := !slices.ContainsFunc(sufficient, func(c equation.Equation) bool { return !proof.Holds(c) })
		coverage, points := falsify.Cases, 0
		for _, o := range obligations {
			result := o.try(proved, len(obligations))
			if result.Outcome.Refutes() {
				v.Detail = o.refutation(result, types)
				return v
			}
			if !proved && result.Outcome == falsify.Agrees && o.neverHolds() {
				v.Detail = o.fault + " wherever it applies, although by too little to show"
				return v
			}
			if best = max(best, result.Outcome); vacuous == nil {
				vacuous = &o
			}
			coverage, points = min(coverage, result.Coverage), points+result.Agreed
		}
		e.add(s, types, proved, coverage, points)
	}
	if best < falsify.Undecided || best == falsify.Undecided && len(e.tested) > 0 {
		v.Detail, v.hint = vacuous.vacuity(best)
		return v
	}
	v.Status, v.Detail = e.conclusion(s.exact)
	return v
}

// try tests one of a number of obligations, which share the effort.
func (o obligation) try(proved bool, among int) falsify.Result {
	if proved {
		if result := falsify.Run(o.Equation, glance); result.Outcome >= falsify.Agrees {
			return result
		}
	}
	const unshared = 5 // so many have the effort each; a law or a fact has fewer, and a summary more
	return falsify.Run(o.Equation, falsify.Thorough/falsify.Effort(1+among/unshared))
}

// neverHolds reports whether it can prove that two sides over the reals always differ.
func (o obligation) neverHolds() bool {
	if o.Exact || len(o.Left) != 1 {
		return false
	}
	o.Left, o.Right = []*ir.Expr{apply("ne", o.Left[0], o.Right[0])}, []*ir.Expr{isTrue}
	return proof.Holds(o.Equation)
}
