package grammar

import (
	"cmp"
	"slices"
	"strings"
)

// facts says what each fact about an operator requires.
var facts = map[string]struct {
	binary         bool   // two operands of the result's kind
	takes, example string // what follows it, if anything does
}{
	"associative": {binary: true}, "commutative": {binary: true}, "idempotent": {binary: true},
	"identity": {true, "a value", "0"}, "absorbing": {true, "a value", "0"},
	"increasing": {}, "decreasing": {}, "range": {false, "an interval", "[0, inf)"},
}

func (r *resolver) operator(o *Operator) {
	f, known := r.lookUp(o.Name)
	o.Function = f.name
	var kinds []Kind
	for _, typ := range o.Types {
		kind := r.kindOf(typ)
		kinds = append(kinds, kind)
		misfit := func(letter rune) bool { return !slices.Contains(kindsOfLetter[byte(letter)], kind) }
		if kind != 0 && known && (strings.ContainsFunc(f.signature, misfit) || strings.HasSuffix(f.signature, "B")) {
			r.errorf(r.Span(typ), "%s is not an operator on %s", o.Name.Text, typ.Text).
				hint("an operator's operands and result have one type; say anything else as a law")
		}
	}
	for _, fact := range o.Facts {
		needs, ok := facts[fact.Name.Text]
		switch {
		case !ok:
			r.unknownName(fact.Name, "property", sortedKeys(facts))
		case needs.binary && known && f.arity() != 2:
			r.errorf(r.Span(fact.Name), "%q is said of an operator with two operands, and %s has %d", fact.Name.Text, o.Name.Text, f.arity()).
				hint("say it as a law")
		case (fact.Range != nil) != (needs.takes == "an interval") || (fact.Value != nil) != (needs.takes == "a value"):
			r.errorf(r.Span(fact.Name), "%q takes %s", fact.Name.Text, cmp.Or(needs.takes, "no value")).
				hint("write it as %q, with a comma before the next fact", strings.TrimSpace(fact.Name.Text+" "+needs.example))
		case !needs.binary && slices.Contains(kinds, Bool):
			r.errorf(r.Span(fact.Name), "%q is said of numbers, not of bool", fact.Name.Text).hint("say it as a law")
		case fact.Range != nil:
			r.interval(fact.Range)
		case fact.Value != nil:
			r.constant(fact.Value, kinds...)
		}
	}
}

func (r *resolver) interval(i *Interval) {
	for _, end := range []*Expr{i.Lo, i.Hi} {
		r.constant(end, Float)
		end.walk(func(e *Expr) {
			if e.Word.Text == "nan" {
				r.errorf(r.ExprSpan(end), "an interval cannot end at nan").hint("write a number, inf or -inf")
			}
		})
	}
}

// constant requires a number or a named constant, perhaps negated, that each of the kinds has.
func (r *resolver) constant(e *Expr, kinds ...Kind) {
	inner := e
	if e.Form == Negation {
		inner = e.Args[0]
	}
	if inner.Form != Number && (inner.Form != Name || inner.Word.Text == "pi") || inner != e && constants[inner.Word.Text] == Int {
		r.errorf(r.ExprSpan(e), "this is not a plain constant").hint("write a number, inf, -inf, nan, lowest, highest, true or false")
		return
	}
	for _, kind := range kinds {
		before := r.errs.Len()
		e.Kind, inner.Kind = 0, 0
		if r.typed(e, kind); r.errs.Len() > before {
			return
		}
	}
}
