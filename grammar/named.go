package grammar

import (
	"maps"
	"slices"
)

// This file resolves named functions, their calls, and casts.

// casts gives the kind that each cast yields.
var casts = map[string]Kind{"float": Float, "int": Int}

func (r *resolver) namedFunction(f *Function) {
	name := f.Name.Text
	r.declare("function", f.Name)
	if functions()[name].name != "" || folds[name] != "" || KindOf(name) != 0 {
		r.errorf(r.Span(f.Name), "%q is built in", name).hint("choose another name")
	}
	r.groups(f.Params, true)
	for _, g := range f.Params {
		if kind := KindOf(g.Type.Text); kind != 0 && kind.String() != g.Type.Text {
			r.errorf(r.Span(g.Type), "a function works in the types of the declaration that calls it").hint("write %s", kind)
		}
		for _, size := range g.Shape {
			if size.Form != Name {
				r.errorf(r.ExprSpan(size), "a function takes an array of any shape").hint("write a name here, which then stands for the size")
			}
		}
	}
	r.want(r.agree([]*Expr{f.Body}, kindsOfLetter['a']), f.Body)
	if r.named[name] = f; r.failed {
		r.named[name] = nil
	}
}

// call resolves the call of a named function, which is nil if its declaration has an error.
func (r *resolver) call(e *Expr, f *Function) Kind {
	if f == nil {
		r.failed = true
		return faulty
	}
	var params []*Group
	for _, g := range f.Params {
		params = append(params, slices.Repeat([]*Group{g}, len(g.Names))...)
	}
	if len(params) != len(e.Args) {
		r.errorf(r.Span(e.Word), "the number of operands of %s is %d, not %d", f.Name.Text, len(params), len(e.Args)).hint("give one for each of its variables")
		return faulty
	}
	for i, arg := range e.Args {
		switch g, kind := params[i], KindOf(params[i].Type.Text); {
		case g.Type.Text == indexType:
			r.index(arg)
		case g.Shape == nil:
			r.typed(arg, kind)
		case arg.Form != Name || r.ranks[arg.Word.Text] != len(g.Shape) || r.vars[arg.Word.Text] != kind:
			r.errorf(r.ExprSpan(arg), "%s takes an array here, of type %s and rank %d", f.Name.Text, kind, len(g.Shape)).hint("write its name, without indices")
		}
	}
	e.Named = f
	return f.Body.Kind
}

func (r *resolver) cast(e *Expr) Kind {
	to := casts[e.Word.Text]
	if len(e.Args) != 1 {
		r.errorf(r.Span(e.Word), "a cast has one operand").hint("write %s(a)", to)
		return faulty
	}
	if e.Function = e.Word.Text; r.term(e.Args[0]) == 0 {
		r.want(to, e.Args[0])
	}
	return to
}

// unknownFunction reports the call of what is neither built in nor named.
func (r *resolver) unknownFunction(name Word) complaint {
	known := slices.Concat(sortedKeys(functions()), slices.Sorted(maps.Keys(r.named)))
	d := r.unknownName(name, "function", known)
	switch {
	case slices.ContainsFunc(r.later, func(d *Decl) bool { return d.Function != nil && d.Function.Name.Text == name.Text }):
		d.hint("declare it first; nothing can be defined by itself")
	case folds[name.Text] != "":
		d.hint("a fold has a range: write %s(i < n: x[i])", name.Text)
	case casts[KindOf(name.Text).String()] != 0:
		d.hint("a declaration has one type of each kind: the casts are float(a) and int(a)")
	}
	return d
}
