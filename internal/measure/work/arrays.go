package work

import (
	"maps"
	"slices"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// Open returns the function with its weights, and an array for each of its
// inputs, or without files of them a nil for each.
func (s Spec) Open(file *mlir.File) (*driver.Function, []*ir.Array, error) {
	_, args, err := file.Signature(s.Entry)
	if err != nil {
		return nil, nil, err
	}
	weights, given, err := s.readArrays(driver.OwnNames(args))
	if err != nil {
		return nil, nil, err
	}
	function, err := driver.Open(file, s.Entry, weights)
	if err != nil {
		return nil, nil, err
	}
	inputs := make([]*ir.Array, len(function.Inputs))
	if len(s.Inputs) == 0 {
		return function, inputs, nil
	}
	if err := function.CheckArgs(given); err != nil {
		return nil, nil, err
	}
	for i, position := range function.Inputs {
		inputs[i] = given[position]
	}
	return function, inputs, function.CheckInputs(inputs)
}

// readArrays reads the files of both kinds together, in the order in which they were typed.
func (s Spec) readArrays(own []string) (weights, inputs map[int]*ir.Array, err error) {
	weights, inputs = map[int]*ir.Array{}, map[int]*ir.Array{}
	paths, into := slices.Clone(s.Inputs), slices.Repeat([]map[int]*ir.Array{inputs}, len(s.Inputs))
	for i, path := range s.Weights {
		at := i
		if i < len(s.InputsBefore) {
			at += min(max(s.InputsBefore[i], 0), len(s.Inputs))
		}
		paths, into = slices.Insert(paths, at, path), slices.Insert(into, at, weights)
	}
	sets, err := arrayfile.ReadArgs(paths, own)
	for i, set := range sets {
		maps.Copy(into[i], set)
	}
	return weights, inputs, err
}
