package mlir

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A Procedure is a function as compiled code calls it, with its effects on its arguments.
type Procedure struct {
	// Graph yields the function's results, and then the final contents of the Written arguments.
	Graph *ir.Graph
	// Written holds the positions of the memref arguments that may change.
	Written []int
	// These tell a scalar from a tensor or memref, for each argument and each result.
	ScalarArgs, ScalarResults []bool
}

// Procedure takes the same function and shapes as [File.Graph].
func (f *File) Procedure(entry string, shapes [][]int) (*Procedure, error) {
	found, err := f.find(entry, shapes)
	if err != nil {
		return nil, err
	}
	p := &Procedure{}
	if p.Graph, p.Written, err = translate.Procedure(f.parts()[found.part].Ops, found.op, shapes); err != nil {
		return nil, err
	}
	for _, arg := range found.op.Regions[0][0].Args {
		p.ScalarArgs = append(p.ScalarArgs, arg.Type.Elem == nil)
	}
	for _, t := range found.op.Attrs.Get("function_type").(*syntax.Type).Results {
		p.ScalarResults = append(p.ScalarResults, t.Elem == nil)
	}
	return p, nil
}
