package properties

import (
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
)

// This file turns resolved laws and operators into expressions.

var (
	canonical = map[grammar.Kind]ir.DType{grammar.Float: ir.F64, grammar.Int: ir.I64, grammar.Bool: ir.I1}
	// typesNamed lists first the type in which a counterexample is looked for first.
	typesNamed = map[string][]ir.DType{
		"float": {ir.F32, ir.F64, ir.F16, ir.BF16}, "f16": {ir.F16}, "bf16": {ir.BF16}, "f32": {ir.F32}, "f64": {ir.F64},
		"int": {ir.I8, ir.I16, ir.I32, ir.I64}, "i8": {ir.I8}, "i16": {ir.I16}, "i32": {ir.I32}, "i64": {ir.I64},
		"bool": {ir.I1},
	}
)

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
	case e.Form == grammar.Name && named && !b.has(e.Word.Text):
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
		if grammar.KindOf(g.Type.Text) != 0 { // and not a size
			s.add(g.Type, g.Names...)
		}
	}
	return s
}

// cover adds the types of the kinds that a law computes with, if none of its variables has them.
func (s *signature) cover(left ir.DType, floats bool) {
	switch {
	case floats && !slices.ContainsFunc(s.types, ir.DType.IsFloat):
		s.add(grammar.Word{Text: "float"})
	case left == ir.I64 && !slices.ContainsFunc(s.vars, func(v Variable) bool { return v.Type == ir.I64 }):
		s.add(grammar.Word{Text: "int"})
	case len(s.types) == 0:
		s.add(grammar.Word{Text: "bool"})
	}
}

// hasFloats reports whether any of the expressions computes with floats.
func hasFloats(exprs ...*ir.Expr) (found bool) {
	ir.Walk(func(e *ir.Expr) { found = found || e.Type.IsFloat() }, exprs...)
	return found
}

// sides returns those of a law, and then its conditions.
func (b bindings) sides(l *grammar.Law) []*ir.Expr {
	all := []*ir.Expr{b.term(l.Left), isTrue}
	if l.Right != nil {
		all[1] = b.term(l.Right)
	}
	for _, condition := range l.When {
		all = append(all, conjuncts(b.term(condition))...)
	}
	return all
}

func translateLaw(f *grammar.File, d *grammar.Decl) (*Law, error) {
	sig, b := signatureOf(d.Law.Vars), newBindings()
	for i, v := range sig.vars {
		b.names[v.Name] = binding{value: ir.Param(v.Type, i)}
	}
	law := &Law{Name: d.Law.Name.Text, Vars: sig.vars, Span: f.Span(d.Law.Name)}
	all, err := b.scalars(b.sides(d.Law))
	if err != nil {
		return law, err
	}
	sig.cover(all[0].Type, hasFloats(all...))
	law.Left, law.Right, law.When = all[0], all[1], append(law.When, all[2:]...)
	law.Exact, law.Types = d.Exact || !hasFloats(all...), holding(sig.types, all)
	return law, nil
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
