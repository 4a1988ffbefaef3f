package driver

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Keep makes state of the input at a position, which the output of a name replaces after each call.
func (f *Function) Keep(position int, output string) error {
	outputs := f.allOutputs()
	input, result := slices.Index(f.Passed(), position), slices.IndexFunc(outputs, func(p ir.Parameter) bool { return p.Name == output })
	switch {
	case f.weights[position] != nil:
		return f.argErrorf(position, "is a weight, so it cannot be state")
	case input < 0:
		return f.argErrorf(position, "is replaced by two results")
	case result < 0:
		return f.argErrorf(position, "is to be replaced by %q, and there is no such result", output)
	case slices.Contains(f.replacing, result):
		return f.argErrorf(position, "is to be replaced by %s, which replaces another argument", output)
	}
	arg, by := f.Args[position], outputs[result]
	agree := func(a, b int) bool { return a == b || a < 0 || b < 0 }
	if by.Shape != nil && (by.Type != arg.Type || !slices.EqualFunc(by.Shape, arg.Shape, agree)) {
		return f.argErrorf(position, "is %s, so %s, which is %s, cannot replace it", describe(arg), output, describe(by))
	}
	f.Inputs, f.replacing = append(slices.Delete(f.Inputs, input, input+1), position), append(f.replacing, result)
	return nil
}

// Passed returns the first of the Inputs: those that are not state.
func (f *Function) Passed() []int { return f.Inputs[:len(f.Inputs)-len(f.replacing)] }

// Kept returns the rest of the Inputs.
func (f *Function) Kept() []int { return f.Inputs[len(f.Inputs)-len(f.replacing):] }

// returned drops from a list those results that replace an argument.
func returned[T any](f *Function, all []T) (rest []T) {
	for i, result := range all {
		if !slices.Contains(f.replacing, i) {
			rest = append(rest, result)
		}
	}
	return rest
}

// moveReplacing puts those results of a graph last, and checks that each can be the next call's argument.
func (f *Function) moveReplacing(g *ir.Graph) error {
	all := g.Results
	g.Results, g.Replaced = returned(f, all), len(f.replacing)
	for i, position := range f.Kept() {
		arg, port := f.Args[position], all[f.replacing[i]]
		fits := func(size ir.Affine, want int) bool { return want < 0 || size.Equal(ir.Fixed(want)) }
		if port.Tensor.Type != arg.Type || !slices.EqualFunc(port.Shape, arg.Shape, fits) {
			name := f.allOutputs()[f.replacing[i]].Name
			return f.argErrorf(position, "is %s, so %s, which is %s%v, cannot replace it", describe(arg), name, port.Tensor.Type, port.Shape)
		}
		g.Results = append(g.Results, port)
	}
	return nil
}
