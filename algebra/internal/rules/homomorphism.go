package rules

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Homomorphism is a law by which a function f passes through an operator:
//
//	f(Inner(a, b), c) = Outer(f(a, c), f(b, c))
//
// so that folding f(x, c) by Outer is f of folding x by Inner.
type Homomorphism struct {
	Rule
	Inner ir.Op
	side  int // which operand of From is Inner(a, b)
}

// Homomorphisms returns the laws by which e's operation, in its operand number side
// and any that is the same, passes through outer.
func (b *Book) Homomorphisms(e *ir.Expr, side int, outer ir.Op) []Homomorphism {
	var found []Homomorphism
	f, t := e.Op, OperandType(e)
	commutes := b.Is(f, t, properties.Commutative)
	for _, rule := range b.Rules(f, t) {
		// Read from right to left, a law may have lost the NaN of a partial function.
		if rule.To.Op != outer || rule.From != rule.Law.Left && (f.IsComposite() || f == ir.OpSqrt) {
			continue
		}
		for i, arg := range rule.From.Args {
			if (i == side || commutes) && isSquare(e) == isSquare(rule.From) && passes(rule, i, commutes) {
				found = append(found, Homomorphism{rule, arg.Op, i})
			}
		}
	}
	return found
}

// isSquare reports whether e's two operands are the same.
func isSquare(e *ir.Expr) bool { return len(e.Args) == 2 && e.Args[0].Key() == e.Args[1].Key() }

// passes reports whether the rule has the form of a homomorphism in operand side.
func passes(rule Rule, side int, commutes bool) bool {
	inner := rule.From.Args[side]
	isInner := func(e *ir.Expr) bool { return e.Key() == inner.Key() }
	leaves := slices.Concat(inner.Args, slices.DeleteFunc(slices.Clone(rule.From.Args), isInner))
	distinct := ir.LoopSet(variables(leaves...)).Len() == len(leaves)
	if len(inner.Args) != 2 || len(rule.To.Args) != 2 || !distinct ||
		slices.ContainsFunc(leaves, func(e *ir.Expr) bool { return e.Op != ir.OpParam }) {
		return false
	}
	for i, operand := range inner.Args {
		args := slices.Clone(rule.From.Args)
		for k := range args {
			if isInner(args[k]) {
				args[k] = operand
			}
		}
		straight := rule.From.WithArgs(slices.Clone(args)...)
		slices.Reverse(args)
		if key := rule.To.Args[i].Key(); key != straight.Key() && (!commutes || key != rule.From.WithArgs(args...).Key()) {
			return false
		}
	}
	return true
}

// Conditions returns the law's side conditions for a use at e, whose operand
// number side is the one that is folded.
func (p Homomorphism) Conditions(e *ir.Expr, side int) []*ir.Expr {
	args := slices.Clone(e.Args)
	if side != p.side {
		slices.Reverse(args)
	}
	values := make([]*ir.Expr, len(p.Law.Vars))
	for i, pattern := range p.From.Args {
		for id := range ir.LoopSet(variables(pattern)).All {
			values[id] = args[i]
		}
	}
	return p.Rule.Conditions(values)
}

// Conditions returns the law's side conditions for these values of its variables.
func (r Rule) Conditions(values []*ir.Expr) []*ir.Expr {
	conditions := make([]*ir.Expr, len(r.Law.When))
	for i, condition := range r.Law.When {
		conditions[i] = Bind(condition, values...)
	}
	return conditions
}

// Monotone returns the extreme of its operand at which e's function has its
// extreme outer, and the opposite one, if the function is declared monotone.
// Opposites are known by the law that passes a negation from one to the other.
func (b *Book) Monotone(e *ir.Expr, outer ir.Op, used *Citations) (inner, opposite ir.Op, ok bool) {
	if len(e.Args) != 1 || !e.Type.IsFloat() || !b.Is(outer, e.Type, properties.Increasing) {
		return 0, 0, false
	}
	rises := b.Is(e.Op, e.Type, properties.Increasing)
	negated := b.Homomorphisms(ir.Apply(ir.OpNeg, e), 0, outer)
	if len(negated) == 0 || !rises && !b.Is(e.Op, e.Type, properties.Decreasing) {
		return 0, 0, false
	}
	used.Facts(b, e.Op, e.Type, properties.Increasing, properties.Decreasing)
	if rises {
		return outer, negated[0].Inner, true
	}
	return negated[0].Inner, outer, true
}

// Distributes returns the law by which times distributes over plus without
// condition, or nil.
func (b *Book) Distributes(times, plus ir.Op, t ir.DType) *properties.Law {
	for _, p := range b.Homomorphisms(ir.Apply(times, ir.Param(t, 0), ir.Param(t, 1)), 0, plus) {
		if p.Inner == plus && len(p.Law.When) == 0 {
			return p.Law
		}
	}
	return nil
}
