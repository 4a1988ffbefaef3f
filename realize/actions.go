package realize

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// What the verbs do in a kernel: each turns the names and loops of a step into a call.

func fuse(s *kernel.Set, step directive.Step) error {
	var nodes []*dataflow.Node
	for _, name := range step.Names {
		node, err := s.Graph.Find(name)
		if err != nil {
			return err
		}
		nodes = append(nodes, node)
	}
	k, err := s.GroupNamed(nodes...)
	if err == nil {
		s.Commit(k)
	}
	return err
}

var errStageLoop = directive.Invalid("on a stage, this step takes no loop")

func joinNest(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	switch other := k.NestOf(step.Names[1]); {
	case len(step.Loops) > 0:
		return errStageLoop
	case other == nil:
		return fmt.Errorf("%s is not in the kernel of %s", step.Names[1], n.Name)
	default:
		return k.Join(n, other)
	}
}

func stream(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	return k.Stream(n, step.Loops[0].Loop, step.Loops[0].Size)
}

func splitK(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	if step.Loops[0].Loop != n.StreamLoop {
		return fmt.Errorf("d%d of %s is not streamed", step.Loops[0].Loop, n.Name)
	}
	return k.SplitK(step.Loops[0].Size)
}

func tileNest(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	if root := k.Root(); n != root {
		return fmt.Errorf("a kernel is tiled by the loops of its last stage, which is %s", root.Name)
	}
	return k.Tile(step.Loops)
}

// reshaping makes a step of an edit of a nest's shape.
func reshaping(edit func(*kernel.Shape, []directive.Cut)) func(*kernel.Kernel, *kernel.Nest, directive.Step) error {
	return func(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
		shape := n.Shape
		edit(&shape, step.Loops)
		return k.Reshape(n, shape)
	}
}

func interchange(shape *kernel.Shape, cuts []directive.Cut) { shape.Order = loopsOf(cuts) }

func vectorize(shape *kernel.Shape, cuts []directive.Cut) { shape.Lane = cuts[0].Loop }

func unroll(shape *kernel.Shape, cuts []directive.Cut) {
	shape.Unroll = slices.Repeat([]int{1}, len(shape.Unroll))
	for _, c := range cuts {
		shape.Unroll[c.Loop] = c.Size
	}
}

func loopsOf(cuts []directive.Cut) (loops []int) {
	for _, c := range cuts {
		loops = append(loops, c.Loop)
	}
	return loops
}

func packNest(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	if len(step.Loops) > 0 {
		return errStageLoop
	}
	for _, a := range n.Accesses {
		if !a.Write && k.Operands[a.Operand].Tensor.Name == step.Names[1] {
			return k.Pack(n, a.Operand)
		}
	}
	return directive.Invalid("%s does not read %s", n.Name, step.Names[1])
}

func prefetch(k *kernel.Kernel, n *kernel.Nest, step directive.Step) error {
	operand := slices.IndexFunc(k.Operands, func(o kernel.Operand) bool { return o.Tensor.Name == step.Names[1] })
	if operand < 0 {
		return directive.Invalid("the kernel does not touch %s", step.Names[1])
	}
	return k.Prefetch(n, operand)
}

func onLoop(do func(*polyhedral.Schedule, *polyhedral.Statement, int) (*polyhedral.Schedule, error)) kernel.Transformation {
	return func(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
		return do(n, s, step.Loops[0].Loop)
	}
}

func joinStatement(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	switch other := n.Find(step.Names[1]); {
	case other == nil:
		return nil, directive.Invalid("there is no statement %s beside %s", step.Names[1], s.Name)
	case len(step.Loops) == 0:
		return n.Join(s, other, poly.Shared(s.Place, other.Place))
	default:
		return n.Join(s, other, step.Loops[0].Loop)
	}
}

func shift(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Shift(s, step.Loops[0].Loop, step.Loops[0].Size)
}

func skew(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Skew(s, step.Loops[0].Loop, step.Loops[1].Loop, step.Loops[1].Size)
}

func tileStatement(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Tile(s, step.Loops)
}

func interchangeStatement(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Interchange(s, loopsOf(step.Loops))
}

func unrollStatement(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Unroll(s, step.Loops)
}

func packStatement(n *polyhedral.Schedule, s *polyhedral.Statement, step directive.Step) (*polyhedral.Schedule, error) {
	return n.Pack(s, step.Names[1], append(loopsOf(step.Loops), s.Band())[0])
}
