package grammar

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file resolves what speaks of arrays: shapes, indices, elements and folds.

// indexType is the type of a size of a law, and of an index that a function takes.
const indexType = "index"

// largestIndex bounds a number in an index, so that a few products of them do not overflow.
const largestIndex = 1 << 20

// folds gives the function that each fold applies.
var folds = map[string]string{"sum": "add", "product": "mul", "max": "max", "min": "min", "all": "and", "any": "or"}

// groups brings a declaration's variables into scope. If it has sizes, the names in their shapes are those.
func (r *resolver) groups(groups []*Group, hasSizes bool) {
	for _, g := range groups {
		if g.Type.Text == indexType && hasSizes && g.Shape == nil {
			r.indices(g.Names...)
			continue
		}
		r.variables(g.Type, g.Names...)
		for _, name := range g.Names {
			r.ranks[name.Text] = len(g.Shape)
		}
	}
	for _, g := range groups {
		for _, size := range g.Shape {
			size.walk(func(e *Expr) {
				if _, known := r.vars[e.Word.Text]; e.Form == Name && !known && hasSizes {
					r.indices(e.Word)
				}
			})
			r.index(size)
		}
	}
}

func (r *resolver) indices(names ...Word) {
	for _, name := range names {
		r.variable(name, Index)
	}
}

// ranges brings into scope the index that each of i < n and i <= n starts with, if that name is new.
// The others are conditions on indices.
func (r *resolver) ranges(all []*Expr) {
	for i, e := range all {
		isBound := e.Form == Infix && (e.Word.Text == "<" || e.Word.Text == "<=") && e.Args[0].Form == Name
		switch {
		case isBound && r.vars[e.Args[0].Word.Text] != Index:
			r.index(e.Args[1])
			r.indices(e.Args[0].Word)
			e.Binds = true
		case i == 0:
			r.errorf(r.ExprSpan(e), "this is not the range of a new index").hint("write i < n, which runs from 0 to n - 1, with a name that is not in use")
			e.walk(func(e *Expr) {
				if _, known := r.vars[e.Word.Text]; e.Form == Name && !known {
					r.vars[e.Word.Text] = 0
				}
			})
		default:
			before := r.errs.Len()
			if r.typed(e, Bool); r.errs.Len() == before && !onIndices(e) {
				r.errorf(r.ExprSpan(e), "this condition is not on indices alone").hint("put one on values in the term, as select(condition, term, 0)")
			}
		}
	}
}

// onIndices reports whether a resolved condition only compares indices.
func onIndices(e *Expr) bool {
	return e.Kind == Index || e.Kind == Bool && len(e.Args) > 0 && e.Form != Element && e.Form != Fold && e.Named == nil &&
		!slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !onIndices(arg) })
}

func (r *resolver) fold(e *Expr) Kind {
	outer, last := maps.Clone(r.vars), len(e.Args)-1
	defer func() { r.vars = outer }()
	r.ranges(e.Args[:last])
	switch e.Function = folds[e.Word.Text]; e.Function {
	case "":
		r.unknownName(e.Word, "fold", sortedKeys(folds))
		r.term(e.Args[last])
		return faulty
	case "and", "or":
		r.typed(e.Args[last], Bool)
		return Bool
	}
	kind := r.agree(e.Args[last:], kindsOfLetter['n'])
	r.want(kind, e.Args[last])
	return kind
}

func (r *resolver) element(e *Expr) Kind {
	kind, name := r.name(e.Word), e.Word.Text
	for _, index := range e.Args {
		r.index(index)
	}
	switch rank := r.ranks[name]; {
	case kind == faulty || rank == len(e.Args):
		return kind
	case rank == 0:
		r.errorf(r.Span(e.Word), "%s is not an array", name).hint("an array is declared with its shape, as x: float[n]")
	default:
		r.errorf(r.ExprSpan(e), "the number of indices of %s is %d, not %d", name, rank, len(e.Args)).hint("give one for each size in its shape")
	}
	return faulty
}

// index resolves a term that must be an index.
func (r *resolver) index(e *Expr) {
	fault := r.notAffine(e)
	if fault == nil {
		e.walk(func(e *Expr) { e.Kind = Index })
		return
	}
	if kind, known := r.vars[fault.Word.Text]; fault.Form == Name && (!known && constants[fault.Word.Text] == 0 || known && kind == 0) {
		r.failed = r.name(fault.Word) == faulty || r.failed
		return
	}
	r.errorf(r.ExprSpan(fault), "this is not an affine index").
		hint("add indices, sizes and whole numbers up to %d; multiply by a number, or take floordiv or rem by one", largestIndex)
}

// notAffine returns the part of a term that keeps it from being an index, or nil.
func (r *resolver) notAffine(e *Expr) *Expr {
	word, fits := e.Word.Text, false
	switch e.Form {
	case Number:
		n, err := strconv.Atoi(word)
		fits = err == nil && n <= largestIndex
	case Name:
		fits = r.vars[word] == Index
	case Brackets, Negation:
		fits = true
	case Infix:
		fits = word == "+" || word == "-" || word == "*" && (e.Args[0].Form == Number || e.Args[1].Form == Number)
	case Call:
		fits = (word == "floordiv" || word == "rem") && len(e.Args) == 2 && e.Args[1].Form == Number && strings.Trim(e.Args[1].Word.Text, "0") != ""
	case Element, Fold:
	}
	if !fits {
		return e
	}
	for _, arg := range e.Args {
		if fault := r.notAffine(arg); fault != nil {
			return fault
		}
	}
	return nil
}

// areIndices reports whether some terms are all affine, and not just numbers.
func (r *resolver) areIndices(terms []*Expr) (named bool) {
	for _, e := range terms {
		if r.notAffine(e) != nil {
			return false
		}
		e.walk(func(e *Expr) { named = named || e.Form == Name })
	}
	return named
}
