package grammar

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/internal/diag"
)

// A Scope is the names that a file gets from the prelude and from its imports.
type Scope struct {
	Classes, Patterns, Contracts []string
	Functions                    map[string]*Function
	// Incomplete says that an import failed, so that a missing name is no news.
	Incomplete bool
}

// Resolve binds the file's names, gives each term its kind, and marks the
// declarations that are valid. A name is declared before it is used. The error
// is a [multierror.Error] of everything that is wrong.
func (f *File) Resolve(outer Scope) error {
	r := &resolver{File: f, errs: new(multierror.Error), incomplete: outer.Incomplete,
		declared: map[string]Word{}, invalid: map[string]bool{}, classes: map[string]bool{}, contracts: map[string]bool{}}
	r.named = map[string]*Function{}
	maps.Copy(r.named, outer.Functions)
	for _, name := range slices.Concat(outer.Classes, outer.Patterns) {
		r.classes[name] = slices.Contains(outer.Patterns, name)
	}
	for _, name := range outer.Contracts {
		r.contracts[name] = true
	}
	for i, d := range f.Decls {
		if r.errs.Len() >= maxErrors {
			r.errs = multierror.Append(r.errs, f.tooManyErrors(d.Pos))
			break
		}
		r.failed, r.later = false, f.Decls[i:]
		r.decl(d)
		d.Valid, r.begun = !r.failed, r.begun || d.Version == nil && d.Import == nil
	}
	slices.SortStableFunc(r.errs.Errors, func(a, b error) int { return startOf(a) - startOf(b) })
	return r.errs.ErrorOrNil()
}

func startOf(err error) int {
	d, _ := errors.AsType[*diag.Diagnostic](err)
	return d.Span.Start
}

type resolver struct {
	*File
	errs       *multierror.Error
	incomplete bool
	begun      bool            // whether the version and the imports are past
	declared   map[string]Word // by the sort of declaration and the name
	invalid    map[string]bool // by the same
	classes    map[string]bool // whether each is a pattern
	contracts  map[string]bool
	named      map[string]*Function // nil for one with an error

	// These are about the declaration at hand.
	failed bool
	later  []*Decl         // it and those after it
	vars   map[string]Kind // 0 for a variable whose type is unknown
	ranks  map[string]int  // of those that are arrays
	types  map[Kind]Word   // the one type of each kind
}

// A complaint is an error that has been recorded.
type complaint struct{ d *diag.Diagnostic }

// hint sets the next step to offer, in place of any earlier one.
func (c complaint) hint(format string, args ...any) complaint {
	return complaint{c.d.WithHint(format, args...)}
}

func (r *resolver) errorf(at diag.Span, format string, args ...any) complaint {
	d := diag.Errorf(at, format, args...)
	r.errs, r.failed = multierror.Append(r.errs, d), true
	return complaint{d}
}

// unknownName reports a word that is none of the choices, and offers the nearest or all of them.
func (r *resolver) unknownName(w Word, what string, choices []string) complaint {
	d := r.errorf(r.Span(w), "unknown %s %q", what, w.Text)
	if near := nearest(w.Text, choices); near != "" {
		return d.hint("did you mean %q?", near)
	}
	const mostListed = 16
	if len(choices) == 0 || len(choices) > mostListed {
		return d.hint("see the reference, docs/reference/language.md")
	}
	return d.hint("write %s", list(choices, "or"))
}

func (r *resolver) decl(d *Decl) {
	r.vars, r.ranks, r.types = map[string]Kind{}, map[string]int{}, map[Kind]Word{}
	switch {
	case d.Version != nil && d != r.Decls[0]:
		r.errorf(r.Span(Word(*d.Version)), "the version is not the first declaration").hint("move it to the top of the file")
	case d.Import != nil && r.begun:
		r.errorf(r.Span(Word(d.Import.Quoted)), "an import follows another kind of declaration").hint("move it to the top of the file")
	case d.Law != nil:
		r.law(d.Law)
	case d.Function != nil:
		r.namedFunction(d.Function)
	case d.Operator != nil:
		r.operator(d.Operator)
	case d.Summary != nil:
		r.summary(d.Summary)
	case d.Class != nil:
		r.class(d.Class)
	case d.Contract != nil:
		r.contract(d.Contract)
	case d.Policy != nil:
		r.policy(d.Policy)
	}
}

// declare records a name, which must be new among those of its sort in this file.
func (r *resolver) declare(sort string, name Word) {
	r.plain(name)
	key := sort + " " + name.Text
	if first, ok := r.declared[key]; ok {
		r.errorf(r.Span(name), "%s %q is declared twice", sort, name.Text).
			hint("the first is on line %d: rename one of them", r.Span(first).Line())
		return
	}
	r.declared[key] = name
}

// plain refuses a dot in a new name.
func (r *resolver) plain(name Word) {
	if strings.Contains(name.Text, ".") {
		r.errorf(r.Span(name), "the name %q has a dot", name.Text).hint("write %q", strings.ReplaceAll(name.Text, ".", "_"))
	}
}

func (r *resolver) kindOf(typ Word) Kind {
	kind := KindOf(typ.Text)
	if kind == 0 {
		r.unknownName(typ, "type", sortedKeys(typeKinds))
	}
	return kind
}

// variables brings variables of one type into scope.
func (r *resolver) variables(typ Word, names ...Word) {
	kind := r.kindOf(typ)
	if first, ok := r.types[kind]; !ok {
		r.types[kind] = typ
	} else if kind != 0 && first.Text != typ.Text {
		r.errorf(r.Span(typ), "%s and %s are mixed in one declaration", first.Text, typ.Text).hint("give all its %s variables one type", kind)
	}
	for _, name := range names {
		r.variable(name, kind)
	}
}

func (r *resolver) variable(name Word, kind Kind) {
	r.plain(name)
	if _, ok := r.vars[name.Text]; ok {
		r.errorf(r.Span(name), "variable %q is declared twice", name.Text).hint("rename one of them")
	}
	r.vars[name.Text] = kind
}

func (r *resolver) law(l *Law) {
	r.declare("law", l.Name)
	r.groups(l.Vars, true)
	outer := maps.Clone(r.vars)
	r.ranges(l.For)
	if i := slices.IndexFunc(l.For, func(e *Expr) bool { return !e.Binds }); i > 0 {
		r.errorf(r.ExprSpan(l.For[i]), "this is not the range of a new index").hint("put a condition in both sides, as select(condition, a, b)")
	}
	if l.Right != nil {
		r.want(r.agree([]*Expr{l.Left, l.Right}, kindsOfLetter['a']), l.Left, l.Right)
	} else if kind := r.term(l.Left); l.Left.Function == "eq" && l.Left.Form == Infix {
		r.errorf(r.Span(l.Left.Word), `the sides of a law are joined by "=="`).hint(`write "="`)
	} else if kind != Bool && kind != faulty {
		r.errorf(r.ExprSpan(l.Left), "the law has only one side").hint("write an equation, or a comparison such as exp(a) > 0")
	}
	r.vars = outer
	for _, condition := range l.When {
		r.typed(condition, Bool)
	}
}

func (r *resolver) summary(s *Summary) {
	r.declare("summary", s.Name)
	for _, state := range s.State {
		if state.Type == nil {
			state.Type = &s.Inputs[0].Type
		}
		r.initial(state)
	}
	r.groups(s.Inputs, false)
	kinds, pieces := map[string]Kind{}, map[string]Kind{}
	for _, state := range s.State {
		name, kind := state.Name.Text, KindOf(state.Type.Text)
		if kind != 0 || state.Type != &s.Inputs[0].Type {
			r.variables(*state.Type, state.Name)
		}
		r.vars[name], kinds[name], pieces["left."+name], pieces["right."+name] = kind, kind, kind, kind
		r.ranks[name], r.ranks["left."+name], r.ranks["right."+name] = len(state.Ranges), len(state.Ranges), len(state.Ranges)
	}
	r.assignments("step", s.Step, s.State, kinds)
	r.vars = pieces
	r.assignments("merge", s.Merge, s.State, kinds)
}

// initial resolves the shape and the initial value of a part of the state. That of an array may use its indices.
func (r *resolver) initial(state *State) {
	if state.Ranges == nil {
		r.constant(state.Init, KindOf(state.Type.Text))
		return
	}
	r.ranges(state.Ranges)
	for i, e := range state.Ranges {
		if e.Binds && e.Args[1].Form != Number || !e.Binds && i > 0 {
			r.errorf(r.ExprSpan(e), "the state has a fixed size").hint("write a range such as k < 4")
		}
	}
	r.typed(state.Init, KindOf(state.Type.Text))
	clear(r.vars)
}

// assignments requires one assignment to each part of the state.
func (r *resolver) assignments(section string, all []*Assignment, state []*State, kinds map[string]Kind) {
	assigned, stray := map[string]bool{}, false
	for _, a := range all {
		kind, ok := kinds[a.Name.Text]
		switch {
		case !ok:
			stray = true
			r.unknownName(a.Name, "state", sortedKeys(kinds))
		case assigned[a.Name.Text]:
			r.errorf(r.Span(a.Name), "the %s assigns %q twice", section, a.Name.Text).hint("assignments are simultaneous: keep one")
		case len(a.Indices) != r.ranks[a.Name.Text]:
			r.errorf(r.Span(a.Name), "the number of indices of %s is %d, not %d", a.Name.Text, r.ranks[a.Name.Text], len(a.Indices)).
				hint("an array is assigned as a whole, with a new name for each index")
		}
		assigned[a.Name.Text] = true
		outer := maps.Clone(r.vars)
		r.indices(a.Indices...)
		r.typed(a.Value, kind)
		r.vars = outer
	}
	for _, s := range state {
		if !assigned[s.Name.Text] && !stray {
			r.errorf(r.Span(s.Name), "the %s does not assign %q", section, s.Name.Text).hint("add %s = ... to it", s.Name.Text)
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
