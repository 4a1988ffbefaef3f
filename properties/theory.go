package properties

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// A Theory is what a set of law files declares, the prelude's declarations
// first. The zero Theory is valid and knows nothing. A theory must not be
// changed once it is in use.
//
// Its expressions are stated in [ir.F64] for every float type, in [ir.I64] for
// every integer type, and in [ir.I1] for truth values.
type Theory struct {
	Laws      []*Law
	Indexed   []*indexed.Law
	Facts     []*Fact
	Summaries []*DeclaredSummary
	Classes   []*Class // classes and patterns, each after those that it names
	Contracts []*NamedContract
	Policies  []*Policy
}

// A Variable is a name in a law or a summary.
type Variable struct {
	Name string
	Type ir.DType
}

// A Law says that two expressions are equal. In them, ir.Param(i) is Vars[i].
//
// Wherever the conditions hold and Left is defined, Right is defined and equal
// to it. The converse is not promised: Right may be defined in more places.
type Law struct {
	Name        string
	Vars        []Variable
	Left, Right *ir.Expr
	// When holds the side conditions, of type I1, which must all be true.
	// a > b is written b < a, and a != b is not(a == b).
	When []*ir.Expr
	// Exact says that the sides agree bit for bit, NaN payloads aside. Otherwise
	// they agree over the reals. A law without floats is always exact.
	Exact bool
	Types []ir.DType // the types that it holds for
	Span  ir.Span
	// Arithmetic says of Left and of Right whether it is matched as a sum or a product, since no side is as a call.
	Arithmetic [2]bool
	// Note says why its form keeps the compiler from using it, and is usually empty.
	Note string
}

// For returns the law restated in type t, or nil if it does not hold for t.
// Of a law over both floats and integers, only t's kind is restated.
func (l *Law) For(t ir.DType) *Law {
	if !slices.Contains(l.Types, t) {
		return nil
	}
	next := *l
	next.Vars, next.When = restateVars(l.Vars, t), restateAll(l.When, t)
	next.Left, next.Right = restate(l.Left, t), restate(l.Right, t)
	return &next
}

// A FactKind is something that can be said of an operator.
type FactKind string

// The facts about an operator f, as a law file spells them.
const (
	Associative FactKind = "associative" // f(f(a, b), c) = f(a, f(b, c))
	Commutative FactKind = "commutative" // f(a, b) = f(b, a)
	Idempotent  FactKind = "idempotent"  // f(a, a) = a
	Identity    FactKind = "identity"    // f(Value, a) = f(a, Value) = a
	Absorbing   FactKind = "absorbing"   // f(Value, a) = f(a, Value) = Value
	Increasing  FactKind = "increasing"  // where f is defined, it never falls as any operand rises
	Decreasing  FactKind = "decreasing"  // where f is defined, it never rises as any operand rises
	Range       FactKind = "range"       // where f is defined, its result is in Range
)

// A Fact is one thing that is true of an operator.
type Fact struct {
	Op    ir.Op
	Kind  FactKind
	Value *ir.Expr // the constant of an Identity or Absorbing fact
	Range Interval // of a Range fact
	// Exact says that the fact holds of the rounded operator, at infinities too.
	// Otherwise it holds over the reals. A fact without floats is always exact.
	Exact bool
	Types []ir.DType // the types that it holds for
	Span  ir.Span
}

// An Interval is the numbers between two ends, which may be infinite.
type Interval struct {
	Lo, Hi         float64
	LoOpen, HiOpen bool // whether that end is left out
}

// Fact returns the fact of that kind about op in type t, with its Value in t,
// or nil if there is none. An exact fact is preferred.
func (th *Theory) Fact(op ir.Op, t ir.DType, kind FactKind) *Fact {
	var best *Fact
	for _, f := range th.Facts {
		if f.Op == op && f.Kind == kind && slices.Contains(f.Types, t) && (best == nil || f.Exact && !best.Exact) {
			best = f
		}
	}
	if best == nil {
		return nil
	}
	found := *best
	found.Value = restate(best.Value, t)
	return &found
}

// A DeclaredSummary is a fold together with a merge that someone supplied for
// it. The merge is associative and has Init as its identity, on the states
// that steps can reach, and merging the states of two pieces in order gives
// the state of the whole. Init, Step and Merge have an entry for each of State.
type DeclaredSummary struct {
	Name   string
	Inputs []Variable // one element of the axis
	State  []Variable
	Init   []*ir.Expr // constants
	Step   []*ir.Expr // ir.Acc(i) is State[i], and ir.Param(i) is Inputs[i]
	Merge  []*ir.Expr // ir.Acc(i) is State[i] of the earlier piece, and ir.Param(i) that of the later
	// Ordered says that the merge is not commutative: pieces must keep their order.
	Ordered bool
	// Exact says that all this holds bit for bit, NaN payloads aside, for any
	// inputs. Otherwise it holds over the reals, so for finite inputs.
	Exact bool
	Types []ir.DType // the types that it holds for
	Span  ir.Span
}

// For returns the summary restated in type t, or nil if it does not hold for t.
// Of a summary over both floats and integers, only t's kind is restated.
func (s *DeclaredSummary) For(t ir.DType) *DeclaredSummary {
	if !slices.Contains(s.Types, t) {
		return nil
	}
	next := *s
	next.Inputs, next.State = restateVars(s.Inputs, t), restateVars(s.State, t)
	next.Init, next.Step, next.Merge = restateAll(s.Init, t), restateAll(s.Step, t), restateAll(s.Merge, t)
	return &next
}

// restateType returns t if from is of the same kind, and otherwise from.
func restateType(from, t ir.DType) ir.DType {
	if from == ir.I1 || t == ir.I1 || from.IsFloat() != t.IsFloat() {
		return from
	}
	return t
}

// restate returns e with t in place of the type of the same kind. The lowest
// and highest integers become t's own.
func restate(e *ir.Expr, t ir.DType) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		to := restateType(e.Type, t)
		switch {
		case to == e.Type:
			return e
		case e.Op.IsCast():
			return ir.Cast(e.Op, to, e.Args[0])
		case e.Op == ir.OpParam:
			return ir.Param(to, int(e.Bits))
		case e.Op == ir.OpAcc:
			return ir.Acc(to, int(e.Bits))
		case e.Op != ir.OpConst:
			return ir.Apply(e.Op, e.Args...)
		case to.IsFloat():
			return ir.Number(to, e.Type.Float(e.Bits))
		}
		value := e.Type.Int(e.Bits)
		if value == math.MinInt64 || value == math.MaxInt64 {
			value >>= 64 - to.Bits()
		}
		return ir.Const(to, to.FromInt(value))
	})
}

func restateAll(all []*ir.Expr, t ir.DType) []*ir.Expr {
	out := make([]*ir.Expr, len(all))
	for i, e := range all {
		out[i] = restate(e, t)
	}
	return out
}

func restateVars(vars []Variable, t ir.DType) []Variable {
	out := slices.Clone(vars)
	for i, v := range vars {
		out[i].Type = restateType(v.Type, t)
	}
	return out
}
