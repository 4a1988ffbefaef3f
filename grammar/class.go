package grammar

import (
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// The words of a formula, and the values of settings.
var (
	properties   = []string{"preserve", "mergeable", "streamable", "reconstructable", "bounded_equiv", "tile_localizable", "reorderable"}
	atoms        = slices.Concat(properties, []string{"elementwise", "reduction", "contraction", "sparse"})
	bounds       = []string{"state", "working_set"}
	savings      = []string{"order", "separation", "scan", "support", "passes", "storage"}
	preferences  = []string{"recompute", "store", "latency", "memory"} // in opposed pairs
	drifts       = []string{"exact", "reorder"}
	realizations = []string{"one_pass", "factorable", "scannable", "restricted_support", "linear_work", "nothing_stored"}
)

func (r *resolver) class(c *Class) {
	r.formula(c.Formula, c.Pattern)
	r.declare("class", c.Name)
	if slices.Contains(properties, c.Name.Text) {
		r.errorf(r.Span(c.Name), "%q is the name of a property", c.Name.Text).hint("choose another name")
		return
	}
	r.classes[c.Name.Text] = c.Pattern
	r.invalid["class "+c.Name.Text] = r.failed
}

func (r *resolver) formula(e *Expr, pattern bool) {
	op := e.Word.Text
	switch {
	case e.Form == Name:
		if _, declared := r.classes[op]; declared || !slices.Contains(atoms, op) {
			r.className(e.Word, "property or class", atoms)
		}
		if r.classes[op] && !pattern {
			r.errorf(r.Span(e.Word), "a class cannot use the pattern %q", op).hint(`declare it with "pattern"`)
		}
	case e.Form == Call:
		r.predicate(e)
	case e.Form == Brackets:
		r.formula(e.Args[0], pattern)
	case e.Form == Infix && infixes[op].function == "":
		if op != "&" && op != "|" && !pattern {
			r.errorf(r.Span(e.Word), "%q relates two computations, and a class is about one", op).hint(`declare it with "pattern"`)
		}
		r.formula(e.Args[0], pattern)
		r.formula(e.Args[1], pattern)
	default:
		r.errorf(r.Span(e.Word), "%q has no meaning in a class or pattern", op).hint("join names with &, |, then, beside or within")
	}
}

// className requires the name of a valid class or pattern.
func (r *resolver) className(w Word, what string, others []string) {
	if _, ok := r.classes[w.Text]; ok {
		r.failed = r.failed || r.invalid["class "+w.Text]
		return
	}
	r.undeclared(w, what, others, r.classes, func(d *Decl) bool { return d.Class != nil && d.Class.Name.Text == w.Text })
}

// undeclared reports a name that is missing, unless another error may be why.
func (r *resolver) undeclared(w Word, what string, builtIn []string, declared map[string]bool, declares func(*Decl) bool) {
	switch {
	case r.incomplete || r.unread[w.Text]:
		r.failed = true
	case slices.ContainsFunc(r.later, declares):
		r.errorf(r.Span(w), "%q is used before it is declared", w.Text).hint("declare it first; nothing can be defined by itself")
	default:
		r.unknownName(w, what, slices.Concat(builtIn, sortedKeys(declared)))
	}
}

// predicate resolves bounded(...), cheaper(...) and folds(...).
func (r *resolver) predicate(e *Expr) {
	most, ok := map[string]int{"bounded": 1, "cheaper": 1, "folds": 2}[e.Word.Text]
	switch {
	case e.Word.Text == "not":
		r.errorf(r.Span(e.Word), "a class cannot be negated").hint("a property that was not derived is unknown, not false")
	case !ok:
		r.unknownName(e.Word, "predicate", []string{"bounded", "cheaper", "folds"})
	case len(e.Args) > most || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Form != Name }):
		r.errorf(r.ExprSpan(e), "wrong operands for %s", e.Word.Text).hint("write bounded(state), bounded(working_set), folds(max) or folds(min, add)")
	case e.Word.Text == "folds":
		for _, arg := range e.Args {
			f, _ := r.lookUp(arg.Word)
			if arg.Function = f.name; slices.Contains([]string{"ne", "gt", "ge"}, f.name) {
				r.errorf(r.Span(arg.Word), "programs have no operation %s", f.name).hint("they compare with eq, lt and le")
			}
		}
	case e.Word.Text == "cheaper":
		if !slices.Contains(savings, e.Args[0].Word.Text) {
			r.unknownName(e.Args[0].Word, "saving", savings)
		}
	case !slices.Contains(bounds, e.Args[0].Word.Text):
		r.unknownName(e.Args[0].Word, "bound", bounds)
	}
}

func (r *resolver) contract(c *Contract) {
	r.drift(Word(c.Drift))
	r.declare("contract", c.Name)
	if slices.Contains(drifts, c.Name.Text) {
		r.errorf(r.Span(c.Name), "%q is the name of a built-in contract", c.Name.Text).hint("choose another name")
		return
	}
	r.contracts[c.Name.Text], r.invalid["contract "+c.Name.Text] = true, r.failed
}

func (r *resolver) drift(w Word) {
	switch {
	case r.contracts[w.Text] || slices.Contains(drifts, w.Text):
		r.failed = r.failed || r.invalid["contract "+w.Text]
	case isLetter(w.Text[0]):
		r.undeclared(w, "contract", drifts, r.contracts, func(d *Decl) bool { return d.Contract != nil && d.Contract.Name.Text == w.Text })
	default:
		r.number(w, Float)
	}
}

// selector requires a name that a report can list.
func (r *resolver) selector(w Word) {
	if _, declared := r.classes[w.Text]; declared || !slices.Contains(atoms, w.Text) {
		r.className(w, "class or pattern", nil)
		return
	}
	r.errorf(r.Span(w), "a policy selects by a class or pattern, and %q is only a condition", w.Text).hint("give it a name: class chosen = %s", w.Text)
}

func (r *resolver) policy(p *Policy) {
	r.declare("policy", p.Name)
	if p.For != nil {
		r.selector(*p.For)
	}
	given := map[string]bool{}
	for _, s := range p.Settings {
		value, topic := Word(s.Value), s.Name.Text
		switch s.Name.Text {
		case "memory":
			s.Bytes = r.size(value)
		case "drift":
			r.drift(value)
		case "prefer":
			i := slices.Index(preferences, value.Text)
			if i < 0 {
				r.unknownName(value, "preference", preferences)
				continue
			}
			topic = preferences[i&^1] + " against " + preferences[i|1]
		case "require":
			if topic = value.Text; !slices.Contains(realizations, value.Text) {
				r.unknownName(value, "realization", realizations)
			} else if p.For == nil {
				r.errorf(r.Span(s.Name), "a policy can require only of a class or pattern").hint("write policy %s for NAME { ... }", p.Name.Text)
			}
		default:
			r.unknownName(s.Name, "setting", []string{"memory", "drift", "prefer", "require"})
			continue
		}
		if given[topic] {
			r.errorf(r.Span(s.Name), "the policy settles %s twice", topic).hint("keep one")
		}
		given[topic] = true
	}
}

func (r *resolver) size(w Word) int {
	bytes, err := humanize.ParseBytes(w.Text)
	if err != nil || bytes == 0 || bytes > math.MaxInt {
		r.errorf(r.Span(w), "%s is not a size", strconv.Quote(w.Text)).hint("write at least one byte, as in 65536, 512KiB or 4MiB")
		return 0
	}
	return int(bytes)
}
