package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// SpellSizes returns each size of a shape as a number, a name or a question mark. The names may be nil.
func SpellSizes(shape []int, names []string) []string {
	sizes := make([]string, len(shape))
	for d, size := range shape {
		switch {
		case size >= 0:
			sizes[d] = strconv.Itoa(size)
		case d < len(names) && names[d] != "":
			sizes[d] = names[d]
		default:
			sizes[d] = "?"
		}
	}
	return sizes
}

// SizeNames returns the names of the arguments' sizes, each once.
func (f *Function) SizeNames() (names []string) {
	for _, arg := range f.Args {
		for _, name := range arg.SizeNames {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// FixSize gives a number to the arguments' sizes of a name.
func (f *Function) FixSize(name string, size int) error {
	for position, arg := range f.Args {
		shape := slices.Clone(arg.Shape)
		for d := range arg.SizeNames {
			if arg.SizeNames[d] == name {
				shape[d] = size
			}
		}
		if err := f.FixShape(position, shape); err != nil {
			return err
		}
	}
	return nil
}

// FixShape narrows the type of an argument to a shape, in which -1 leaves a size open.
func (f *Function) FixShape(position int, shape []int) error {
	if position >= len(f.Args) {
		return f.noSuchArg(position)
	}
	arg := &f.Args[position]
	if !slices.EqualFunc(shape, arg.Shape, func(n, want int) bool { return want < 0 || n == want }) {
		return f.argErrorf(position, "is %s, which cannot have the shape %v", describe(*arg), shape)
	}
	arg.Shape = shape
	if weight := f.weights[position]; weight != nil {
		return f.checkArg(position, weight)
	}
	return nil
}

// shapeHint returns a flag that would fix the dynamic sizes of some bindings.
func (f *Function) shapeHint(args []ir.Binding) string {
	var entries []string
	for position, arg := range args {
		if !isDynamic(arg) {
			continue
		}
		sizes, needed := SpellSizes(arg.Shape, f.Args[position].SizeNames), []string{}
		for d, size := range arg.Shape {
			if size < 0 {
				needed, sizes[d] = append(needed, sizes[d]+"=N"), "N"
			}
		}
		if slices.Contains(needed, "?=N") {
			needed = []string{strings.TrimPrefix(f.ArgName(position), "%") + "=" + strings.Join(sizes, "x")}
		}
		for _, entry := range needed {
			if !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
	}
	list := strings.Join(entries, ",")
	if strings.ContainsAny(list, " *()") { // as in a size called "past + 1"
		list = strconv.Quote(list)
	}
	return "--shape " + list
}

// unequalSizes returns an error if some bindings give two numbers to the sizes of one name. That
// only explains why they have no graph: exporters also reuse a name for sizes that may differ.
func (f *Function) unequalSizes(args []ir.Binding) error {
	type use struct{ position, size int }
	firsts := map[string]*use{}
	for position, arg := range f.Args {
		for d, name := range arg.SizeNames {
			this := &use{position, args[position].Shape[d]}
			first := cmp.Or(firsts[name], this)
			if firsts[name] = first; name != "" && first.size != this.size {
				return f.argErrorf(position, "has %s = %d, but %s has %d", name, this.size, f.ArgName(first.position), first.size)
			}
		}
	}
	return nil
}

func (f *Function) noSuchArg(position int) error {
	return fmt.Errorf("there is no arg%d: @%s takes %d", position, f.Name, len(f.Args))
}

// argErrorf returns an error at an argument, which is the subject of the sentence.
func (f *Function) argErrorf(position int, format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(f.Args[position].Span, "%s of @%s %s", f.ArgName(position), f.Name, fmt.Sprintf(format, args...))
}
