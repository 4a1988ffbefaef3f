// Package onnx reads ONNX models into stage graphs.
//
// [Read] gives an [ir.Module] with one function, main, whose arguments and results
// are the model's inputs and outputs under their own names. Each node becomes the
// stages of its definition. Positions are lines of a listing that has one for each node.
//
// Under internal, format decodes the file, translate holds the table of ops, and
// tensor is the arithmetic in which those are defined.
package onnx

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/translate"
)

// Claims reports whether an input is named as a model, or starts as one does: with the tag of its version, which is no text.
func Claims(in ir.Input) bool {
	return strings.EqualFold(filepath.Ext(in.Name), ".onnx") || bytes.HasPrefix(in.Data, []byte{0x08})
}

// Read decodes a model, and maps the external data in its folder. The weights
// are not copied, so neither the input's data nor those files may change.
func Read(in ir.Input) (ir.Module, error) {
	if bytes.HasPrefix(in.Data, []byte("version https://git-lfs")) {
		return nil, diag.Errorf(diag.Span{}, "%s is a Git LFS pointer, not the model", in.Name).WithHint("fetch the model: git lfs pull")
	}
	m, err := format.Decode(in)
	if err != nil {
		return nil, err
	}
	return module{m, in.Data}, nil
}

// ExternalFiles returns the names of the files that hold a model's external data, or nil if the input is no sound model.
func ExternalFiles(in ir.Input) []string {
	if !Claims(in) {
		return nil
	}
	m, err := format.Decode(in)
	if err != nil {
		return nil
	}
	return m.Files
}

type module struct {
	model *format.Model
	data  []byte
}

func (m module) find(name string) error {
	if name = strings.TrimPrefix(name, "@"); name != "" && name != translate.Name && name != m.model.Graph.Name {
		return fmt.Errorf("there is no function @%s: that of an ONNX model is %s", name, translate.Name)
	}
	return nil
}

func (m module) Function(name string) (ir.Function, error) {
	if err := m.find(name); err != nil {
		return nil, err
	}
	if err := ram.Unchanged(m.data); err != nil {
		return nil, err
	}
	if err := translate.Unsupported(m.model); err != nil {
		return nil, err
	}
	f := &function{m, ir.Signature{Name: translate.Name}}
	if err := checkPorts(translate.Arguments(m.model), m.model.Graph.Outputs); err != nil {
		return nil, err
	}
	sizing := translate.Sizing(m.model)
	for _, v := range translate.Arguments(m.model) {
		arg := parameter(v)
		arg.Bounds = sizing[v.Name] && holdsSizes(v)
		f.signature.Args = append(f.signature.Args, arg)
	}
	for _, v := range m.model.Graph.Outputs {
		f.signature.Results = append(f.signature.Results, parameter(v))
	}
	return f, nil
}

func (m module) Survey(name string) (*ir.Survey, error) {
	if err := m.find(name); err != nil {
		return nil, err
	}
	if err := cmp.Or(ram.Unchanged(m.data), checkPorts(translate.Arguments(m.model), nil)); err != nil {
		return &ir.Survey{Unread: err}, nil
	}
	g, err := translate.Survey(m.model)
	if err != nil {
		return &ir.Survey{Unread: err}, nil
	}
	return &ir.Survey{Graphs: []*ir.Graph{g}}, nil
}

// checkPorts returns an error unless arrays can stand for the inputs and outputs.
func checkPorts(inputs, outputs []*format.Value) error {
	for i, v := range slices.Concat(inputs, outputs) {
		switch {
		case v.Type == format.Undefined:
			return diag.Errorf(v.Span, "an input or output must be declared as a tensor")
		case v.Type.DType() == 0 || v.Type.Bits() == 4:
			return diag.Errorf(v.Span, "an input or output of %s is not supported", v.Type)
		case v.Shape == nil && i < len(inputs):
			return diag.Errorf(v.Span, "an input must be declared with its rank")
		}
	}
	return nil
}

func parameter(v *format.Value) ir.Parameter {
	return ir.Parameter{Name: v.Name, Type: v.Type.DType(), Shape: v.Shape, SizeNames: v.SizeNames,
		Unsigned: v.Type.IsUnsigned() && v.Type != format.Bool, Span: v.Span}
}

// holdsSizes reports whether an input is a few integers. Code for each value of anything else would never be used twice.
func holdsSizes(v *format.Value) bool {
	return !v.Type.IsFloat() && (len(v.Shape) == 0 || len(v.Shape) == 1 && 0 <= v.Shape[0] && v.Shape[0] <= 2*build.MaxRank)
}

type function struct {
	module
	signature ir.Signature
}

func (f *function) Signature() ir.Signature { return f.signature }

func (f *function) Graph(args []ir.Binding) (*ir.Graph, error) {
	if args == nil {
		for _, arg := range f.signature.Args {
			args = append(args, ir.Binding{Shape: arg.Shape})
		}
	}
	if len(args) != len(f.signature.Args) {
		return nil, fmt.Errorf("the model takes %d inputs, and was given %d", len(f.signature.Args), len(args))
	}
	if err := ram.Unchanged(f.data); err != nil {
		return nil, err
	}
	return translate.Graph(f.model, f.signature.Args, args)
}
