package mlir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/mlir/planar"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A function is one that has a body.
type function struct {
	op   *syntax.Op
	part *syntax.Part
	ops  []*syntax.Op // of that, without complex numbers
}

// find returns the entry function. The shapes are those of its arguments, or nil.
func (f *File) find(entry string, shapes [][]int) (function, error) {
	if err := f.unconverted(); err != nil {
		return function{}, err
	}
	var all []function
	for _, part := range f.parts() {
		ops := planar.Ops(part.Ops)
		for _, op := range translate.Functions(ops) {
			all = append(all, function{op, part, ops})
		}
	}
	name := strings.TrimPrefix(entry, "@")
	if name == "" {
		name = defaultEntry(all)
	}
	named := slices.DeleteFunc(slices.Clone(all), func(fn function) bool { return translate.Name(fn.op) != name })
	switch {
	case f.Err() != nil && (len(named) == 0 || entry == "" && name != "main"): // the function may be in there
		return function{}, f.Err()
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return f.choose(named, shapes)
	case len(all) == 0:
		return function{}, fmt.Errorf("%s has no func.func with a body", f.name())
	case entry != "":
		return function{}, diag.Errorf(diag.Span{}, "%s has no function @%s", f.name(), name).WithHint("it has %s", names(all))
	}
	return function{}, diag.Errorf(diag.Span{}, "%s has neither a @main nor just one public function", f.name()).
		WithHint("choose the entry among %s", names(all))
}

// defaultEntry returns the name of the only public function, unless there is a main.
func defaultEntry(all []function) string {
	var public []string
	for _, fn := range all {
		name := translate.Name(fn.op)
		if name == "main" {
			return name
		}
		if fn.op.Attrs.Word("sym_visibility") != "private" {
			public = append(public, name)
		}
	}
	if len(slices.Compact(public)) != 1 {
		return "main"
	}
	return public[0]
}

// choose picks among functions of one name. The parts of a log are all one
// program, so the first of those that can be run will do. If none can, the one
// with the most Linalg ops has the most telling error.
func (f *File) choose(named []function, shapes [][]int) (function, error) {
	logged := slices.DeleteFunc(slices.Clone(named), func(fn function) bool { return fn.part.Title == "" })
	if len(logged) == 0 {
		return function{}, f.ambiguous(named[0], named[1])
	}
	for _, fn := range logged {
		if _, err := translate.Strict(fn.ops, fn.op, shapes); err == nil {
			return fn, nil
		}
	}
	return slices.MaxFunc(logged, func(a, b function) int { return cmp.Compare(a.linalgOps(), b.linalgOps()) }), nil
}

func (fn function) linalgOps() (count int) {
	for op := range fn.op.Tree {
		if op.Dialect() == "linalg" {
			count++
		}
	}
	return count
}

func (f *File) ambiguous(first, second function) error {
	d := diag.Errorf(second.op.NameSpan, "@%s is also defined on line %d", translate.Name(second.op), first.op.Span.Line())
	if first.part == second.part {
		return d
	}
	return d.WithHint("choose one of the file's %d parts: these two are in parts %d and %d", len(f.parts()),
		slices.Index(f.parts(), first.part)+1, slices.Index(f.parts(), second.part)+1)
}

// names lists the first few functions.
func names(functions []function) string {
	const few = 8
	var list []string
	for _, f := range functions {
		if name := "@" + translate.Name(f.op); len(list) == few {
			return strings.Join(list, ", ") + " and more"
		} else if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return strings.Join(list, ", ")
}
