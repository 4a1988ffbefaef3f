// Package mlir reads MLIR text, as versions 16 to 22 write it, into stage graphs.
//
// [Parse] reads a file. [File.Graph] gives one function for running, and
// refuses whatever it cannot give the meaning of. [File.Graphs] gives all the
// Linalg in the file for classifying, and steps over the rest. In both, each op
// is a stage of its own; package normal simplifies that.
package mlir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// MaxFileBytes is the size of the largest text that [Parse] accepts.
const MaxFileBytes = 1<<31 - 1

// A File is parsed MLIR, and an [ir.Module]. It is safe for concurrent use.
//
// A file has several parts if it is split by "// -----" lines, or is a log of
// the IR after each pass.
type File syntax.File

func (f *File) name() string          { return (*syntax.File)(f).Name() }
func (f *File) parts() []*syntax.Part { return (*syntax.File)(f).Parts() }

// Parse reads MLIR text; name is for messages. It fails only if no part can be
// read: [File.Err] tells of the others.
func Parse(name string, text []byte) (*File, error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 2 GiB", name)
	}
	if err := otherFormat(name, text); err != nil {
		return nil, err
	}
	f := (*File)(syntax.NewFile(name, string(text)))
	if len(f.parts()) > 0 && !slices.ContainsFunc(f.parts(), func(p *syntax.Part) bool { return p.Err == nil }) {
		return nil, f.Err()
	}
	return f, nil
}

// Read is [Parse], as the driver calls each reader.
func Read(in ir.Input) (ir.Module, error) {
	f, err := Parse(in.Name, in.Data)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Err returns the syntax errors of the parts that could not be read, or nil.
// After [File.Graphs], it also tells of the parts whose calls pass their limit.
func (f *File) Err() error {
	var all *multierror.Error
	for _, part := range f.parts() {
		if part.Err != nil {
			all = multierror.Append(all, part.Err)
		} else if refusal := part.Refusal.Load(); refusal != nil {
			all = multierror.Append(all, refusal)
		}
	}
	if all != nil && all.Len() == 1 {
		return all.Errors[0]
	}
	return all.ErrorOrNil()
}

// unconverted returns an error that says how to convert the file to Linalg, if
// it has none, but has the ops of a front end's dialect.
func (f *File) unconverted() error {
	var ops []*syntax.Op
	for _, part := range f.parts() {
		ops = append(ops, part.Ops...)
	}
	return translate.Unconverted(ops)
}

// Parts describes each part by its first line, and by the pass that a log names.
func (f *File) Parts() []string {
	var parts []string
	for _, part := range f.parts() {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("line %d: %s", part.Span.Line(), part.Title), ": "))
	}
	return parts
}

// Part returns the file with only its part number n, counted from 1. Positions
// stay those of the whole text.
func (f *File) Part(n int) (*File, error) {
	if n < 1 || n > len(f.parts()) {
		return nil, fmt.Errorf("%s has no part %d: its parts are numbered 1 to %d", f.name(), n, len(f.parts()))
	}
	if err := f.parts()[n-1].Err; err != nil {
		return nil, err
	}
	return (*File)((*syntax.File)(f).Only(n - 1)), nil
}

// Graphs returns graphs in which every Linalg op of the file's readable parts is
// the first source of exactly one stage or skipped entry. There is one for each
// function, with calls followed where they can be. What a skipped op gives is a
// further argument, and what it takes is a further result.
func (f *File) Graphs() (graphs []*ir.Graph) {
	for _, part := range f.parts() {
		graphs = append(graphs, translate.Tolerant(part)...)
	}
	return graphs
}

// Survey returns [File.Graphs], or those of the functions of one name, with all that they call.
func (f *File) Survey(entry string) (*ir.Survey, error) {
	var graphs []*ir.Graph
	if entry = strings.TrimPrefix(entry, "@"); entry == "" {
		graphs = f.Graphs()
	} else {
		for _, part := range f.parts() {
			graphs = append(graphs, translate.TolerantOf(part, entry)...)
		}
		if len(graphs) == 0 {
			return nil, multierror.Append(f.Err(), f.unconverted(), fmt.Errorf("there is no function @%s with Linalg ops", entry))
		}
	}
	return &ir.Survey{Graphs: graphs, Unread: f.Err(), Advice: f.unconverted()}, nil
}

// Graph returns the graph of the function named entry: by default main, or else
// the only public one. The shapes, one for each argument, fix its dynamic sizes;
// if they are nil, those are symbols, and a size of -1 is open as in an [ir.Binding]. In place of the empty shape of an integer
// may stand its value, as a list of one: see [ir.Parameter.Bounds].
//
// No stage of the graph indexes out of range, other than by a gather. A function
// without results yields the final contents of its arguments. Each call returns
// new tensors, but the arrays of constants are shared and must not be changed.
func (f *File) Graph(entry string, shapes [][]int) (*ir.Graph, error) {
	found, err := f.find(entry, shapes)
	if err != nil {
		return nil, err
	}
	return translate.Strict(found.ops, found.op, shapes)
}
