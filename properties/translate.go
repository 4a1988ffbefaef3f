package properties

import (
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
)

// This file turns resolved laws, operators and summaries into expressions.

var (
	canonical = map[grammar.Kind]ir.DType{grammar.Float: ir.F64, grammar.Int: ir.I64, grammar.Bool: ir.I1}
	// typesNamed lists first the type in which a counterexample is looked for first.
	typesNamed = map[string][]ir.DType{
		"float": {ir.F32, ir.F64, ir.F16, ir.BF16}, "f16": {ir.F16}, "bf16": {ir.BF16}, "f32": {ir.F32}, "f64": {ir.F64},
		"int": {ir.I8, ir.I16, ir.I32, ir.I64}, "i8": {ir.I8}, "i16": {ir.I16}, "i32": {ir.I32}, "i64": {ir.I64},
		"bool": {ir.I1},
	}
)

// bindings gives the expression that each variable stands for.
type bindings map[string]*ir.Expr

func (b bindings) term(e *grammar.Expr) *ir.Expr {
	if c := b.constant(e, canonical[e.Kind]); c != nil {
		return c
	}
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = b.term(arg)
	}
	switch {
	case e.Form == grammar.Name && b[e.Word.Text] != nil:
		return b[e.Word.Text]
	case e.Form == grammar.Name: // pi, which no constant holds
		return ir.Apply(ir.OpAcos, ir.Number(ir.F64, -1))
	case e.Form == grammar.Brackets:
		return args[0]
	}
	return apply(e.Function, args...)
}

// apply applies a function of the law language, by its first name.
func apply(function string, args ...*ir.Expr) *ir.Expr {
	switch function {
	case "gt":
		return ir.Apply(ir.OpLt, args[1], args[0])
	case "ge":
		return ir.Apply(ir.OpLe, args[1], args[0])
	case "ne":
		return ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, args...))
	}
	return ir.Apply(ir.OpNamed(function), args...)
}

var namedConstants = map[string]uint64{
	"inf": math.Float64bits(math.Inf(1)), "nan": 0x7ff8 << 48,
	"lowest": 1 << 63, "highest": math.MaxInt64, "true": 1, "false": 0,
}

// constant returns a number or a named constant, perhaps negated, or else nil.
func (b bindings) constant(e *grammar.Expr, t ir.DType) *ir.Expr {
	switch bits, named := namedConstants[e.Word.Text]; {
	case e.Form == grammar.Name && named && b[e.Word.Text] == nil:
		return ir.Const(t, bits)
	case e.Form == grammar.Number && t.IsFloat():
		value, _ := strconv.ParseFloat(e.Word.Text, 64)
		return ir.Number(t, value)
	case e.Form == grammar.Number:
		value, _ := strconv.ParseInt(e.Word.Text, 10, 64)
		return ir.Const(t, t.FromInt(value))
	case e.Form != grammar.Negation || e.Args[0].Form == grammar.Negation:
		return nil
	}
	switch c := b.constant(e.Args[0], t); {
	case c != nil && t.IsFloat():
		return ir.Number(t, -t.Float(c.Bits))
	case c != nil && e.Args[0].Form == grammar.Number:
		return ir.Const(t, -c.Bits)
	}
	return nil
}

// A signature is the variables of a declaration, and the types that they range over.
type signature struct {
	vars  []Variable
	types []ir.DType
}

func (s *signature) add(typ grammar.Word, names ...grammar.Word) {
	for _, name := range names {
		s.vars = append(s.vars, Variable{name.Text, canonical[grammar.KindOf(typ.Text)]})
	}
	if types := typesNamed[typ.Text]; !slices.Contains(s.types, types[0]) {
		s.types = append(s.types, types...)
	}
	if len(s.types) > 1 { // truth values beside numbers are not a type that it holds for
		s.types = slices.DeleteFunc(s.types, func(t ir.DType) bool { return t == ir.I1 })
	}
}

func signatureOf(groups []*grammar.Group) signature {
	var s signature
	for _, g := range groups {
		s.add(g.Type, g.Names...)
	}
	return s
}

// bind makes each variable, after a prefix, stand for the leaf with its number.
func (b bindings) bind(prefix string, vars []Variable, leaf func(ir.DType, int) *ir.Expr) bindings {
	for i, v := range vars {
		b[prefix+v.Name] = leaf(v.Type, i)
	}
	return b
}

// hasFloats reports whether any of the expressions computes with floats.
func hasFloats(exprs ...*ir.Expr) bool {
	var has func(*ir.Expr) bool
	has = func(e *ir.Expr) bool { return e.Type.IsFloat() || slices.ContainsFunc(e.Args, has) }
	return slices.ContainsFunc(exprs, has)
}

func translateLaw(f *grammar.File, d *grammar.Decl) *Law {
	sig := signatureOf(d.Law.Vars)
	b := bindings{}.bind("", sig.vars, ir.Param)
	law := &Law{Name: d.Law.Name.Text, Vars: sig.vars, Left: b.term(d.Law.Left), Right: ir.Const(ir.I1, 1), Span: f.Span(d.Law.Name)}
	if d.Law.Right != nil {
		law.Right = b.term(d.Law.Right)
	}
	for _, condition := range d.Law.When {
		law.When = append(law.When, conjuncts(b.term(condition))...)
	}
	floats := hasFloats(law.Left, law.Right) || hasFloats(law.When...)
	switch {
	case floats && !slices.ContainsFunc(sig.types, ir.DType.IsFloat):
		sig.add(grammar.Word{Text: "float"})
	case law.Left.Type == ir.I64 && !slices.ContainsFunc(sig.vars, func(v Variable) bool { return v.Type == ir.I64 }):
		sig.add(grammar.Word{Text: "int"})
	case len(sig.types) == 0:
		sig.add(grammar.Word{Text: "bool"})
	}
	law.Exact, law.Types = d.Exact || !floats, holding(sig.types, append([]*ir.Expr{law.Left, law.Right}, law.When...))
	return law
}

func conjuncts(condition *ir.Expr) []*ir.Expr {
	if condition.Op == ir.OpAnd {
		return append(conjuncts(condition.Args[0]), conjuncts(condition.Args[1])...)
	}
	return []*ir.Expr{condition}
}

func translateFact(f *grammar.File, o *grammar.Operator, typ grammar.Word, said *grammar.Fact) *Fact {
	t := canonical[grammar.KindOf(typ.Text)]
	fact := &Fact{Op: ir.OpNamed(o.Function), Kind: FactKind(said.Name.Text), Exact: said.Exact || !t.IsFloat(), Span: f.Span(said.Name)}
	if said.Value != nil {
		fact.Value = bindings{}.constant(said.Value, t)
	}
	if r := said.Range; r != nil {
		end := func(e *grammar.Expr) float64 { return ir.F64.Float(bindings{}.constant(e, ir.F64).Bits) }
		fact.Range = Interval{end(r.Lo), end(r.Hi), r.Opening == "(", r.Closing == ")"}
	}
	fact.Types = holding(typesNamed[typ.Text], []*ir.Expr{fact.Value})
	return fact
}

func translateSummary(f *grammar.File, d *grammar.Decl) *DeclaredSummary {
	sig := signatureOf(d.Summary.Inputs)
	inputs := len(sig.vars)
	s := &DeclaredSummary{Name: d.Summary.Name.Text, Ordered: d.Summary.Ordered, Span: f.Span(d.Summary.Name)}
	for _, state := range d.Summary.State {
		sig.add(*state.Type, state.Name)
		s.Init = append(s.Init, bindings{}.term(state.Init))
	}
	s.Inputs, s.State, s.Types = sig.vars[:inputs:inputs], sig.vars[inputs:], sig.types
	inOrder := func(assignments []*grammar.Assignment, b bindings) []*ir.Expr {
		values := make([]*ir.Expr, len(s.State))
		for _, a := range assignments {
			values[slices.IndexFunc(s.State, func(v Variable) bool { return v.Name == a.Name.Text })] = b.term(a.Value)
		}
		return values
	}
	s.Step = inOrder(d.Summary.Step, bindings{}.bind("", s.State, ir.Acc).bind("", s.Inputs, ir.Param))
	s.Merge = inOrder(d.Summary.Merge, bindings{}.bind("left.", s.State, ir.Acc).bind("right.", s.State, ir.Param))
	all := slices.Concat(s.Init, s.Step, s.Merge)
	s.Exact, s.Types = d.Exact || !hasFloats(all...), holding(s.Types, all)
	return s.mergingEmpties()
}

// holding returns the types in which no constant of the expressions wraps,
// overflows or vanishes, or nil if that leaves none of some kind.
func holding(types []ir.DType, exprs []*ir.Expr) []ir.DType {
	kept := slices.Clone(types)
	ir.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpConst {
			kept = slices.DeleteFunc(kept, func(t ir.DType) bool { return restateType(e.Type, t) == t && !fits(e, t) })
		}
	}, exprs...)
	for _, t := range types {
		if !slices.ContainsFunc(kept, func(k ir.DType) bool { return k.IsFloat() == t.IsFloat() }) {
			return nil
		}
	}
	return kept
}

func fits(c *ir.Expr, t ir.DType) bool {
	if t.IsFloat() {
		v := c.Type.Float(c.Bits)
		rounded := t.Float(t.FromFloat(v))
		return (rounded == 0) == (v == 0) && math.IsInf(rounded, 0) == math.IsInf(v, 0)
	}
	n := c.Type.Int(c.Bits)
	return t == c.Type || n == math.MinInt64 || n == math.MaxInt64 || t.Int(t.FromInt(n)) == n
}
