package grammar

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kinds flow up from variables, and then down into the numbers beside them: in
// a + 1, the 1 takes the kind of a. A term of numbers alone is left without a
// kind, 0, until its context wants one.

// faulty is the kind of a term whose error has been reported.
const faulty Kind = math.MaxUint8

// typed resolves a term that must be of a kind, unless that is unknown.
func (r *resolver) typed(e *Expr, kind Kind) {
	r.term(e)
	r.want(kind, e)
}

// term resolves e as far as its own parts decide, and returns its kind.
func (r *resolver) term(e *Expr) Kind {
	switch e.Form {
	case Number:
	case Name:
		if e.Kind = r.name(e.Word); e.Kind == Index {
			e.Kind = 0
		} else if r.ranks[e.Word.Text] > 0 && e.Kind != faulty {
			r.errorf(r.Span(e.Word), "%s is an array", e.Word.Text).hint("name an element, as %s[i], inside a fold such as sum(i < n: ...)", e.Word.Text)
			e.Kind = faulty
		}
	case Element:
		e.Kind = r.element(e)
	case Fold:
		e.Kind = r.fold(e)
	case Brackets:
		e.Kind = r.term(e.Args[0])
	default:
		e.Kind = r.application(e)
	}
	return e.Kind
}

func (r *resolver) name(w Word) Kind {
	if kind, ok := r.vars[w.Text]; ok {
		if kind == 0 {
			return faulty
		}
		return kind
	}
	if kind, ok := constants[w.Text]; ok {
		return kind
	}
	known := slices.Concat(sortedKeys(r.vars), sortedKeys(constants))
	d := r.unknownName(w, "variable", known)
	_, isState := r.vars["left."+w.Text]
	switch {
	case isState:
		d.hint("a merge reads left.%s and right.%[1]s", w.Text)
	case functions()[w.Text].name != "":
		d.hint("it is a function: write %s(...)", w.Text)
	case nearest(w.Text, known) == "" && len(r.vars) > 0:
		d.hint("the variables here are %s", list(sortedKeys(r.vars), "and"))
	}
	return faulty
}

// function returns what a call or an operator applies, if it suits the operands' number.
func (r *resolver) function(e *Expr) (f function, ok bool) {
	name := e.Word.Text
	switch e.Form {
	case Negation:
		name = "neg"
	case Infix:
		if name = infixes[name].function; name == "" {
			r.errorf(r.Span(e.Word), "%q joins classes, not terms", e.Word.Text).hint(`conditions are joined by "and" and "or"`)
			return f, false
		}
	default:
	}
	if f, ok = r.lookUp(Word{e.Word.Pos, name}); ok && f.arity() != len(e.Args) {
		r.errorf(r.Span(e.Word), "the number of operands of %s is %d, not %d", name, f.arity(), len(e.Args)).
			hint("write %s(%s)", name, "a, b, c"[:3*f.arity()-2])
		return f, false
	}
	return f, ok
}

func (r *resolver) lookUp(name Word) (function, bool) {
	f, ok := functions()[name.Text]
	if !ok {
		d := r.unknownFunction(name)
		if bare := name.Text[strings.LastIndex(name.Text, ".")+1:]; functions()[bare].name != "" {
			d.hint("did you mean %q?", bare)
		} else if known := otherNames[name.Text]; known != "" {
			d.hint("did you mean %q?", known)
		}
	}
	return f, ok
}

// otherNames holds what other libraries call some functions.
var otherNames = map[string]string{"ln": "log", "maximum": "max", "minimum": "min", "fabs": "abs", "fmod": "rem", "power": "powf", "where": "select"}

func (r *resolver) application(e *Expr) Kind {
	switch named, isNamed := r.named[e.Word.Text]; {
	case e.Form != Call:
	case isNamed:
		return r.call(e, named)
	case casts[e.Word.Text] != 0:
		return r.cast(e)
	}
	f, ok := r.function(e)
	if !ok {
		for _, arg := range e.Args {
			r.term(arg)
		}
		return faulty
	}
	if e.Function = f.name; e.Form == Infix && strings.HasSuffix(f.signature, "B") && r.areIndices(e.Args) {
		r.index(e.Args[0])
		r.index(e.Args[1])
		return Bool
	}
	var alike []*Expr // the operands that share one of several kinds
	var choices []Kind
	for i, arg := range e.Args {
		if kinds := kindsOfLetter[f.signature[i]]; len(kinds) == 1 {
			r.typed(arg, kinds[0])
		} else {
			alike, choices = append(alike, arg), kinds
		}
	}
	result := kindsOfLetter[f.signature[f.arity()]]
	switch {
	case alike == nil:
		return result[0]
	case len(result) == 1:
		r.want(r.agree(alike, choices), alike...)
		return result[0]
	}
	kind := r.shared(alike, choices)
	r.want(kind, alike...)
	return kind
}

// shared resolves terms that must be of one of the kinds, all the same, and
// returns it: 0 if they are only numbers.
func (r *resolver) shared(terms []*Expr, choices []Kind) Kind {
	var kind Kind
	for _, e := range terms {
		switch k := r.term(e); {
		case k == faulty:
			kind = faulty
		case k != 0 && !slices.Contains(choices, k):
			r.mismatch(e, choices...)
			kind = faulty
		case kind == 0:
			kind = k
		}
	}
	if kind == 0 && !slices.Contains(choices, Float) {
		return choices[0]
	}
	return kind
}

// agree is shared for terms whose context has no kind to give. Numbers alone
// are floats, unless the declaration has integers and no floats.
func (r *resolver) agree(terms []*Expr, choices []Kind) Kind {
	if kind := r.shared(terms, choices); kind != 0 {
		return kind
	}
	if r.types[Int].Text != "" && r.types[Float].Text == "" {
		return Int
	}
	return Float
}

// want requires resolved terms to be of a kind, and gives it to those without one.
func (r *resolver) want(kind Kind, terms ...*Expr) {
	for _, e := range terms {
		switch {
		case kind == 0 || kind == faulty || e.Kind == faulty:
		case e.Kind == 0 && kind != Bool:
			e.Kind = kind
			if e.Form == Number {
				r.number(e.Word, kind)
			}
			r.want(kind, slices.DeleteFunc(slices.Clone(e.Args), func(arg *Expr) bool { return arg.Kind != 0 })...)
		case e.Kind != kind:
			r.mismatch(e, kind)
		}
	}
}

func (r *resolver) mismatch(e *Expr, wanted ...Kind) {
	names := make([]string, len(wanted))
	for i, kind := range wanted {
		names[i] = kind.String()
	}
	hint := "cast it by float(...) or int(...), or change a variable's type"
	switch {
	case e.Kind == Bool:
		hint = `select(condition, 1, 0) makes a number of it, and "and" joins two comparisons`
	case wanted[0] == Bool:
		hint = "compare it, as in a != 0"
	}
	r.errorf(r.ExprSpan(e), "this is of type %s, where %s is needed", e.Kind, list(names, "or")).hint("%s", hint)
}

// number checks that a number is decimal, and one that the kind has.
func (r *resolver) number(w Word, kind Kind) {
	value, err := strconv.ParseFloat(w.Text, 64)
	digits, _, _ := strings.Cut(strings.ToLower(w.Text), "e")
	whole, wholeErr := strconv.ParseInt(w.Text, 10, 64)
	switch {
	case strings.Trim(w.Text, "0123456789.eE+-") != "" || err != nil && !math.IsInf(value, 0):
		r.errorf(r.Span(w), "%q is not a number", w.Text).hint("numbers are decimal, like 2, 0.5 and 1e-5, and a product needs its *")
	case kind == Float && (err != nil || value == 0 && strings.Trim(digits, "0.") != ""):
		r.errorf(r.Span(w), "%s is out of the range of f64", w.Text).hint("write inf or 0, if that is meant")
	case kind == Int && strings.ContainsAny(w.Text, ".eE"):
		r.errorf(r.Span(w), "%s is not an integer", w.Text).hint("write it in digits alone, or make the variables float")
	case kind == Int && (wholeErr != nil || whole == math.MaxInt64):
		r.errorf(r.Span(w), "%s is too large", w.Text).hint("the ends of an integer type are lowest and highest")
	}
}
