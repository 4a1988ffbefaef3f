package lawloom

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

// A Port is an input or an output of a program.
type Port struct {
	// Name is that in an ONNX model, or an MLIR argument's without its %.
	// MLIR's results are result0, result1 and so on.
	Name  string
	Type  ir.DType
	Shape []int // -1 for a dynamic size
	// SizeNames has for each dimension what the model calls its dynamic size, or "".
	SizeNames []string
	// Unsigned says that the integers have no sign: a uint8 is an unsigned [ir.I8].
	Unsigned bool
}

// String returns text such as "input_ids: i64[batch, length]".
func (p Port) String() string {
	element := p.Type.String()
	if p.Unsigned {
		element = "u" + element
	}
	return fmt.Sprintf("%s: %s[%s]", p.Name, element, strings.Join(driver.SpellSizes(p.Shape, p.SizeNames), ", "))
}

func newPort(name string, p ir.Parameter) Port {
	port := Port{name, p.Type, slices.Clone(p.Shape), make([]string, len(p.Shape)), p.Unsigned}
	copy(port.SizeNames, p.SizeNames)
	return port
}

// Inputs lists the arguments that are neither weights nor state, in the order that [Program.Call] takes them.
func (p *Program) Inputs() []Port {
	own := driver.OwnNames(p.function.Args)
	ports := make([]Port, len(p.function.Passed()))
	for i, position := range p.function.Passed() {
		ports[i] = newPort(arrayfile.Name(position, own), p.function.Args[position])
	}
	return ports
}

// Outputs lists the results that are not state, in the order that [Program.Call] returns them. The shapes
// are as declared. Where an ONNX model does not even declare a rank, Shape is nil.
func (p *Program) Outputs() []Port {
	var ports []Port
	for _, output := range p.function.Outputs() {
		ports = append(ports, newPort(output.Name, output))
	}
	return ports
}

// CallNamed is [Program.Call] with the arrays under the names of [Program.Inputs] and [Program.Outputs].
func (p *Program) CallNamed(ctx context.Context, inputs map[string]*Array) (map[string]*Array, error) {
	return p.own.CallNamed(ctx, inputs)
}

// CallNamed is [Program.CallNamed] in this state.
func (s *State) CallNamed(ctx context.Context, inputs map[string]*Array) (map[string]*Array, error) {
	p, args := s.program, map[int]*Array{}
	if err := place(args, inputs, p.function.Signature); err != nil {
		return nil, err
	}
	list := make([]*Array, len(p.function.Passed()))
	for i, position := range p.function.Passed() {
		list[i] = args[position]
		delete(args, position)
	}
	if len(args) > 0 {
		extra, what := slices.Min(slices.Collect(maps.Keys(args))), "a weight"
		if slices.Contains(p.function.Kept(), extra) {
			what = "state"
		}
		return nil, fmt.Errorf("%s of @%s is %s, so a call leaves it out", p.function.ArgName(extra), p.function.Name, what)
	}
	results, err := s.Call(ctx, list...)
	if err != nil {
		return nil, err
	}
	named := make(map[string]*Array, len(results))
	for i, output := range p.function.Outputs() {
		named[output.Name] = results[i]
	}
	return named, nil
}

// place adds named arrays to those that are known by the positions of their arguments.
func place(args map[int]*Array, named map[string]*Array, s ir.Signature) error {
	own := driver.OwnNames(s.Args)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		position, ok := arrayfile.Position(name, own)
		if !ok || position >= len(own) {
			return fmt.Errorf("@%s has no argument %q: %s", s.Name, name, arrayfile.ListNames(own))
		} else if _, taken := args[position]; taken {
			return fmt.Errorf("%s of @%s is given twice", arrayfile.Name(position, own), s.Name)
		}
		args[position] = named[name]
	}
	return nil
}

// keep makes state of the arguments that [Options.State] names, in their order.
func keep(f *driver.Function, state map[string]string) error {
	own, patterns, used := driver.OwnNames(f.Args), slices.Sorted(maps.Keys(state)), map[string]bool{}
	for position := range own {
		for _, pattern := range patterns {
			before, after, wild := strings.Cut(pattern, "*")
			rest, begins := strings.CutPrefix(arrayfile.Name(position, own), before)
			middle, ends := strings.CutSuffix(rest, after)
			if named, ok := arrayfile.Position(pattern, own); ok && named == position || wild && begins && ends {
				if err := f.Keep(position, strings.Replace(state[pattern], "*", middle, 1)); err != nil {
					return err
				}
				used[pattern] = true
			}
		}
	}
	if i := slices.IndexFunc(patterns, func(pattern string) bool { return !used[pattern] }); i >= 0 {
		return fmt.Errorf("@%s has no argument %q: %s", f.Name, patterns[i], arrayfile.ListNames(own))
	}
	return nil
}
