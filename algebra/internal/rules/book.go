// Package rules puts questions to a theory: whether a type is a ring, which
// functions pass through which operators, and what range a value has. Every
// answer comes with the declarations that it rests on.
package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/indexed"
)

// A Book is a theory with the answers given so far. It is not safe for concurrent use.
type Book struct {
	Theory *properties.Theory

	facts  map[factQuery]*properties.Fact
	laws   map[lawQuery][]Rule
	values map[ir.Key]*ir.Expr
	nans   map[nanQuery]bool
	losses map[lossQuery]string
	misses map[ir.Span]miss
}

type factQuery struct {
	op   ir.Op
	t    ir.DType
	kind properties.FactKind
}

type lawQuery struct {
	op ir.Op
	t  ir.DType
}

// New returns the book of a theory.
func New(theory *properties.Theory) *Book {
	return &Book{theory, map[factQuery]*properties.Fact{}, map[lawQuery][]Rule{}, map[ir.Key]*ir.Expr{}, map[nanQuery]bool{}, map[lossQuery]string{}, map[ir.Span]miss{}}
}

// Fact is [properties.Theory.Fact].
func (b *Book) Fact(op ir.Op, t ir.DType, kind properties.FactKind) *properties.Fact {
	query := factQuery{op, t, kind}
	fact, ok := b.facts[query]
	if !ok {
		fact = b.Theory.Fact(op, t, kind)
		b.facts[query] = fact
	}
	return fact
}

// Is reports whether all these facts are declared of op in type t.
func (b *Book) Is(op ir.Op, t ir.DType, kinds ...properties.FactKind) bool {
	return !slices.ContainsFunc(kinds, func(kind properties.FactKind) bool { return b.Fact(op, t, kind) == nil })
}

// A Rule is a law read in one direction.
type Rule struct {
	Law      *properties.Law
	From, To *ir.Expr
}

// Rules returns the laws of type t that have a side headed by op, read from that side.
// Those that would match any use of op come last: sin(a) = sin(a + 2π) leads nowhere.
func (b *Book) Rules(op ir.Op, t ir.DType) []Rule {
	query := lawQuery{op, t}
	found, ok := b.laws[query]
	if ok {
		return found
	}
	for _, law := range b.Theory.Laws {
		if law.Left.Op != op && law.Right.Op != op {
			continue
		}
		if law = law.For(t); law == nil {
			continue
		}
		for _, rule := range []Rule{{law, law.Left, law.Right}, {law, law.Right, law.Left}} {
			if rule.From.Op == op && variables(rule.From) == variables(append(slices.Clip(law.When), law.Left, law.Right)...) {
				found = append(found, rule)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Rule) int { return cmp.Compare(b.Shape(), a.Shape()) })
	b.laws[query] = found
	return found
}

// ArithmeticRules returns the laws of type t that are read from a sum or a product.
func (b *Book) ArithmeticRules(t ir.DType) []Rule {
	query := lawQuery{ir.OpParam, t} // which heads no rule
	found, ok := b.laws[query]
	for i := 0; !ok && i < len(b.Theory.Laws); i++ {
		if law := b.Theory.Laws[i]; law.Arithmetic != [2]bool{} && law.For(t) != nil {
			law = law.For(t)
			for side, rule := range []Rule{{law, law.Left, law.Right}, {law, law.Right, law.Left}} {
				if law.Arithmetic[side] && rule.From.Type == t {
					found = append(found, rule)
				}
			}
		}
	}
	b.laws[query] = found
	return found
}

// Shape is 1 if the rule asks for some operation among the operands, and otherwise 0.
func (r Rule) Shape() int {
	if slices.ContainsFunc(r.From.Args, func(arg *ir.Expr) bool { return len(arg.Args) > 0 }) {
		return 1
	}
	return 0
}

// variables returns the set of placeholders in the expressions.
func variables(roots ...*ir.Expr) (set uint64) {
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpParam {
			set |= 1 << e.Bits
		}
	}, roots...)
	return set
}

// Bind returns e with placeholder i replaced by values[i], where that is not nil.
func Bind(e *ir.Expr, values ...*ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpParam && e.Bits < uint64(len(values)) && values[e.Bits] != nil {
			return values[e.Bits]
		}
		return e
	})
}

// Replace is [ir.Expr.Rewrite] for an expression in which some parts have a known
// replacement, and are not looked into. What it works out is added to those. Change may be nil.
func Replace(e *ir.Expr, known map[ir.Key]*ir.Expr, change func(*ir.Expr) *ir.Expr) *ir.Expr {
	if known[e.Key()] == nil {
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = Replace(arg, known, change)
		}
		if known[e.Key()] = e.WithArgs(args...); change != nil {
			known[e.Key()] = change(known[e.Key()])
		}
	}
	return known[e.Key()]
}

// Instance returns the other side of a rule for these values of its variables.
// Constants simplify the law's own operations, and never those inside a value.
func (b *Book) Instance(rule Rule, values []*ir.Expr) *ir.Expr {
	constants := make([]*ir.Expr, len(values))
	for i, value := range values {
		if value != nil && value.Op == ir.OpConst {
			constants[i] = value
		}
	}
	return Bind(b.Simplify(Bind(rule.To, constants...)), values...)
}

// OperandType returns the type by which the laws of e's operation are stated.
func OperandType(e *ir.Expr) ir.DType {
	if e.Op.IsComparison() {
		return e.Args[0].Type
	}
	return e.Type
}

// Ring returns the declarations that make type t a commutative ring, if there are enough.
func (b *Book) Ring(t ir.DType) (Citations, bool) {
	var citations Citations
	for _, op := range []ir.Op{ir.OpAdd, ir.OpMul} {
		if !b.Is(op, t, properties.Associative, properties.Commutative) {
			return nil, false
		}
		citations.Facts(b, op, t, properties.Associative, properties.Commutative)
	}
	law := b.Distributes(ir.OpMul, ir.OpAdd, t)
	if law == nil {
		return nil, false
	}
	citations.Law(law)
	return citations, true
}

// Simplify evaluates the operations on constants in e, and drops those that a
// constant makes trivial over the reals.
func (b *Book) Simplify(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op < ir.OpAdd:
			return e
		case !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op != ir.OpConst }):
			return b.evaluate(e)
		}
		for _, trivial := range trivialOperands {
			if e.Op == trivial.op && IsConstant(e.Args[trivial.side], trivial.value) {
				return e.Args[trivial.result]
			}
		}
		if e.Op == ir.OpSub && IsConstant(e.Args[0], 0) {
			return ir.Apply(ir.OpNeg, e.Args[1])
		}
		if e.Op == ir.OpNeg && e.Args[0].Op == ir.OpSub {
			return ir.Apply(ir.OpSub, e.Args[0].Args[1], e.Args[0].Args[0])
		}
		return e
	})
}

// trivialOperands lists the constants at which an operation yields one of its operands.
var trivialOperands = []struct {
	op           ir.Op
	value        float64
	side, result int
}{
	{ir.OpAdd, 0, 0, 1}, {ir.OpAdd, 0, 1, 0}, {ir.OpSub, 0, 1, 0},
	{ir.OpMul, 1, 0, 1}, {ir.OpMul, 1, 1, 0}, {ir.OpDiv, 1, 1, 0},
	{ir.OpMul, 0, 0, 0}, {ir.OpMul, 0, 1, 1}, {ir.OpDiv, 0, 0, 0},
	{ir.OpAnd, -1, 0, 1}, {ir.OpAnd, -1, 1, 0}, {ir.OpOr, -1, 0, 0}, {ir.OpOr, -1, 1, 1},
	{ir.OpAnd, 0, 0, 0}, {ir.OpAnd, 0, 1, 1}, {ir.OpOr, 0, 0, 1}, {ir.OpOr, 0, 1, 0},
}

// evaluate returns the constant that an operation on constants yields, or e if it fails.
func (b *Book) evaluate(e *ir.Expr) *ir.Expr {
	value, ok := b.values[e.Key()]
	if !ok {
		value = e
		if bits, err := interp.Eval(e); err == nil {
			value = ir.Const(e.Type, bits)
		}
		b.values[e.Key()] = value
	}
	return value
}

// Contains reports whether a subexpression of e is of some kind.
func Contains(e *ir.Expr, is func(*ir.Expr) bool) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || is(e) }, e)
	return found
}

// IsConstant reports whether e is the number v. True is -1.
func IsConstant(e *ir.Expr, v float64) bool { return e.Op == ir.OpConst && e.Type.Float(e.Bits) == v }

// Citations are the declarations that a derivation has used, each once.
type Citations []Citation

// A Citation is a law, a fact or a summary.
type Citation struct {
	summary *properties.DeclaredSummary
	law     *properties.Law
	indexed *indexed.Law
	fact    *properties.Fact
}

// Law adds a law to them.
func (all *Citations) Law(law *properties.Law) { all.Add(Citation{law: law}) }

// Indexed adds a law about arrays to them.
func (all *Citations) Indexed(law *indexed.Law) { all.Add(Citation{indexed: law}) }

// Summary adds a declared summary to them.
func (all *Citations) Summary(summary *properties.DeclaredSummary) {
	all.Add(Citation{summary: summary})
}

// Facts adds those of the facts that are declared.
func (all *Citations) Facts(b *Book, op ir.Op, of ir.DType, kinds ...properties.FactKind) {
	for _, kind := range kinds {
		if fact := b.Fact(op, of, kind); fact != nil {
			all.Add(Citation{fact: fact})
		}
	}
}

// Add adds the citations that are new.
func (all *Citations) Add(citations ...Citation) {
	for _, c := range citations {
		if !slices.ContainsFunc(*all, c.same) {
			*all = append(*all, c)
		}
	}
}

func (c Citation) same(other Citation) bool {
	if c.law != nil && other.law != nil {
		return c.law.Span == other.law.Span && c.law.Name == other.law.Name
	}
	if c.fact != nil && other.fact != nil {
		return c.fact.Op == other.fact.Op && c.fact.Kind == other.fact.Kind
	}
	return c == other
}

// Derivations returns a leaf for each citation.
func (all Citations) Derivations() []*properties.Derivation {
	leaves := make([]*properties.Derivation, len(all))
	for i, c := range all {
		switch {
		case c.law != nil:
			leaves[i] = &properties.Derivation{Claim: describeLaw(c.law), Span: c.law.Span}
		case c.indexed != nil:
			claim := fmt.Sprintf("law %s: %s = %s", c.indexed.Name, c.indexed.Format(c.indexed.Left), c.indexed.Format(c.indexed.Right))
			leaves[i] = &properties.Derivation{Claim: claim, Span: c.indexed.Span}
		case c.summary != nil:
			leaves[i] = &properties.Derivation{Claim: "summary " + c.summary.Name, Span: c.summary.Span}
		default:
			leaves[i] = &properties.Derivation{Claim: describeFact(c.fact), Span: c.fact.Span}
		}
	}
	return leaves
}

func describeLaw(law *properties.Law) string {
	name := func(e *ir.Expr) string {
		if e.Op == ir.OpParam {
			return law.Vars[e.Bits].Name
		}
		return ""
	}
	text, joint := fmt.Sprintf("law %s: %s = %s", law.Name, law.Left.Format(name), law.Right.Format(name)), " when "
	for _, condition := range law.When {
		text, joint = text+joint+condition.Format(name), ", "
	}
	return text
}

func describeFact(fact *properties.Fact) string {
	switch {
	case fact.Value != nil:
		return fmt.Sprintf("%s has the %s element %s", fact.Op, fact.Kind, fact.Value)
	case fact.Kind == properties.Range:
		return fmt.Sprintf("%s lies in [%g, %g]", fact.Op, fact.Range.Lo, fact.Range.Hi)
	}
	return fmt.Sprintf("%s is %s", fact.Op, fact.Kind)
}

// Plus adds two expressions, of which nil stands for 0.
func Plus(a, b *ir.Expr) *ir.Expr {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case b.Op == ir.OpNeg:
		return ir.Apply(ir.OpSub, a, b.Args[0])
	}
	return ir.Apply(ir.OpAdd, a, b)
}
