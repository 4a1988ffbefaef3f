package mlir

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	reader "github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
	"github.com/lawloom/lawloom/lower/mlir/internal/splice"
)

// A Region is some ops of one block, taken for a function.
type Region struct {
	Graph *ir.Graph
	// Args and Results have a value for each port of the graph. A result that is
	// a memref is also an argument, and is to be overwritten; no other two overlap
	// if one is written. The other results are to be defined.
	Args, Results []Value
	// Sizes defines the graph's symbols that the source computes, from other
	// symbols and the arguments. Each of the rest is a dimension of an argument.
	Sizes map[int]*ir.Expr
	// Prefix, followed by a number, is a name that is free for new code.
	Prefix string
	// Rewritten says that some of the ops have the attribute [splice.RewrittenMark].
	Rewritten bool
}

// A Value is a name and a type in the text.
type Value struct {
	Name  string
	Kind  string // "tensor", "memref", or "" for a scalar
	Elem  string // as it is spelled, such as index or ui8
	Shape []int  // -1 for a dynamic size
	// Layout is that of a memref, such as strided<[8, 1], offset: ?>, or "" for the plain one.
	Layout string
	// Dense says that the elements follow each other in row-major order, from some offset.
	Dense bool
}

// Type returns the value's type as text.
func (v Value) Type() string {
	if v.Kind == "" {
		return v.Elem
	}
	var sizes strings.Builder
	for _, size := range v.Shape {
		sizes.WriteString(strings.Replace(strconv.Itoa(size), "-1", "?", 1) + "x")
	}
	return v.Kind + "<" + sizes.String() + strings.TrimSuffix(v.Elem+", "+v.Layout, ", ") + ">"
}

// Code is lines of MLIR that replace a region. Setup and Cleanup use no value
// from elsewhere, and are moved out of the serial loops around the region.
type Code struct{ Setup, Body, Cleanup string }

// Replace returns the file's text with new code for its regions, or for those
// inside the function named entry. Every Linalg op is in one region or one remark.
// An error from generate leaves a region as it is, and becomes a remark.
//
// Definitions that only the replaced ops used go too. All other text stays,
// byte for byte, and so do the parts that could not be read.
func Replace(file *reader.File, entry string, generate func(*Region) (Code, error)) (text []byte, remarks []reader.Remark, err error) {
	f := (*syntax.File)(file)
	editor, entry, err := newEditor(f, entry)
	if err != nil {
		return nil, nil, err
	}
	stem := "%ll"
	for strings.Contains(f.Text(), stem) {
		stem += "l"
	}
	for i, found := range editor.Regions(entry) {
		var code Code
		if found.Err == nil {
			r, regroup := describe(found, fmt.Sprintf("%s%d_", stem, i))
			code, found.Err = generate(r)
			code.Body += regroup
		}
		if found.Err != nil {
			remarks = append(remarks, leftAlone(found))
		} else {
			editor.Replace(found, code.Setup, code.Body, code.Cleanup)
		}
	}
	return f.WithLineEnds(editor.Text()), remarks, nil
}

func newEditor(f *syntax.File, entry string) (*splice.Editor, string, error) {
	entry = strings.TrimPrefix(entry, "@")
	if entry != "" && !slices.ContainsFunc(f.Parts(), func(p *syntax.Part) bool {
		return slices.ContainsFunc(translate.Functions(p.Ops), func(op *syntax.Op) bool { return translate.Name(op) == entry })
	}) {
		return nil, "", fmt.Errorf("%s has no function @%s", f.Name(), entry)
	}
	return splice.NewEditor(f.Text(), f.Parts()), entry, nil
}

func leftAlone(r *splice.Region) reader.Remark {
	ops := slices.DeleteFunc(slices.Clone(r.Ops), func(op *syntax.Op) bool { return !op.IsLinalg() && !op.IsLoop() })
	what, why := ops[0].Name+" is", r.Err.Error()
	if len(ops) > 1 {
		kind := "Linalg ops"
		if slices.ContainsFunc(ops, (*syntax.Op).IsLoop) {
			kind = "ops"
		}
		what = fmt.Sprintf("the %d %s from here to line %d are", len(ops), kind, ops[len(ops)-1].Span.Line())
	}
	if d, ok := errors.AsType[*diag.Diagnostic](r.Err); ok {
		if why = strings.TrimPrefix(d.Message, ops[0].Name+": "); d.Span.File != nil && d.Span.Line() != ops[0].Span.Line() {
			why = fmt.Sprintf("line %d: %s", d.Span.Line(), d.Message)
		}
	}
	return reader.Remark{Span: ops[0].NameSpan, Message: what + " left alone: " + why}
}

// describe returns a region for a generator, and the lines that must follow its
// code. A name such as %4:2 has to be defined by one op, so its values first get others.
func describe(found *splice.Region, prefix string) (r *Region, regroup string) {
	r = &Region{Graph: found.Graph, Sizes: found.Sizes, Prefix: prefix}
	r.Rewritten = slices.ContainsFunc(found.Ops, func(op *syntax.Op) bool { return op.Attrs.Get(splice.RewrittenMark) != nil })
	for _, v := range found.Args {
		r.Args = append(r.Args, valueOf(v))
	}
	var names, types []string
	for i, v := range found.Results {
		value := valueOf(v)
		group, _, grouped := strings.Cut(v.Name, "#")
		if grouped = grouped && value.Kind != "memref"; grouped || v.Name == "" {
			value.Name = prefix + "result" + strconv.Itoa(i)
		}
		r.Results = append(r.Results, value)
		if outs := found.Carried[v]; outs != nil {
			r.Results[i].Name = prefix + "next" + strconv.Itoa(i)
			regroup += fmt.Sprintf("%s = bufferization.materialize_in_destination %s in %s : (%s, %[4]s) -> %[4]s\n", value.Name, r.Results[i].Name, outs.Name, value.Type())
		}
		if !grouped {
			continue
		}
		if names, types = append(names, value.Name), append(types, value.Type()); i+1 == len(found.Results) || found.Results[i+1].Span != v.Span {
			regroup += fmt.Sprintf("%s:%d = scf.execute_region -> (%s) {\n  scf.yield %s : %[3]s\n}\n", group, len(names), strings.Join(types, ", "), strings.Join(names, ", "))
			names, types = nil, nil
		}
	}
	return r, regroup
}

func valueOf(v *syntax.Value) Value {
	t := v.Type
	if t == nil {
		return Value{Name: v.Name, Elem: "index"}
	}
	value := Value{Name: v.Name, Elem: t.Element().Name, Dense: true}
	if t.Elem != nil {
		value.Kind = t.Name
	}
	for _, size := range t.Shape {
		value.Shape = append(value.Shape, max(size, -1))
	}
	if layout, ok := t.Layout.(*syntax.Strided); ok {
		spell := func(n int) string { return strings.Replace(strconv.Itoa(n), strconv.Itoa(syntax.Dynamic), "?", 1) }
		strides, want := make([]string, len(layout.Strides)), 1
		for d, stride := range slices.Backward(layout.Strides) {
			strides[d] = spell(stride)
			if d < len(value.Shape) && value.Shape[d] != 1 {
				value.Dense = value.Dense && want > 0 && stride == want
				want = max(want*value.Shape[d], 0)
			}
		}
		value.Layout = fmt.Sprintf("strided<[%s], offset: %s>", strings.Join(strides, ", "), spell(layout.Offset))
	}
	return value
}

// Annotate returns the file's text with attributes on its Linalg ops, or on those
// inside the function named entry. It asks for each op in the order of the text,
// and leaves one alone if the answer is an error. The attributes must be lists whose
// names start with "lawloom.", and replace any such that the op has.
func Annotate(file *reader.File, entry string, attributes func(ir.Source) (string, error)) (text []byte, remarks []reader.Remark, err error) {
	f := (*syntax.File)(file)
	editor, entry, err := newEditor(f, entry)
	if err != nil {
		return nil, nil, err
	}
	var visit func(*syntax.Op) bool
	visit = func(op *syntax.Op) bool {
		if !op.IsLinalg() {
			op.Children(visit)
		} else if editor.IsIn(op, entry) {
			list, err := attributes(ir.Source{Op: op.Name, Span: op.Span})
			if err == nil && !editor.Annotate(op, list) {
				err = errors.New("its form is not known")
			}
			if err != nil {
				remarks = append(remarks, leftAlone(&splice.Region{Ops: []*syntax.Op{op}, Err: err}))
			}
		}
		return true
	}
	for _, part := range f.Parts() {
		slices.Values(part.Ops)(visit)
	}
	return f.WithLineEnds(editor.Text()), remarks, nil
}
