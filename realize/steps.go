package realize

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A phase is a part of a plan. A step cannot follow one of a later phase.
type phase int

const (
	applyingLaws phase = iota
	choosingStorage
	formingKernels
)

// many stands for one or more names or loops.
const many = -1

// A verb is one kind of step. It acts on the schedule, or within the kernel of its first name.
type verb struct {
	form         string
	phase        phase
	names, loops int
	sized        bool
	onSchedule   func(*Schedule, Step) error
	onKernel     func(*Kernel, *Nest, Step) error
}

var verbs = map[string]verb{
	"online":      {"FOLD... d0", applyingLaws, many, 1, false, (*Schedule).online, nil},
	"replace":     {"FOLD FORM", applyingLaws, 2, 0, false, (*Schedule).replace, nil},
	"inline":      {"STAGE", choosingStorage, 1, 0, false, (*Schedule).inline, nil},
	"collect":     {"STAGE", choosingStorage, 1, 0, false, (*Schedule).collect, nil},
	"hoist":       {"STAGE", choosingStorage, 1, 0, false, (*Schedule).hoist, nil},
	"split":       {"FOLD d0=SIZE", choosingStorage, 1, 1, true, (*Schedule).split, nil},
	"layout":      {"TENSOR d0", choosingStorage, 1, 1, false, (*Schedule).layout, nil},
	"fuse":        {"STAGE...", formingKernels, many, 0, false, (*Schedule).fuse, nil},
	"join":        {"STAGE STAGE", formingKernels, 2, 0, false, nil, joinStep},
	"stream":      {"FOLD d0=SIZE", formingKernels, 1, 1, true, nil, streamStep},
	"tile":        {"STAGE d0=SIZE...", formingKernels, 1, many, true, nil, tileStep},
	"vectorize":   {"STAGE d0", formingKernels, 1, 1, false, nil, vectorizeStep},
	"unroll":      {"STAGE d0=COPIES...", formingKernels, 1, many, true, nil, unrollStep},
	"interchange": {"STAGE d0...", formingKernels, 1, many, false, nil, interchangeStep},
	"prefetch":    {"STAGE TENSOR", formingKernels, 2, 0, false, nil, prefetchStep},
	"spread":      {"FOLD d0=SIZE", formingKernels, 1, 1, true, nil, spreadStep},
	"skip":        {"FOLD", formingKernels, 1, 0, false, nil, func(k *Kernel, _ *Nest, _ Step) error { return k.Skip() }},
	"bypass":      {"STAGE", formingKernels, 1, 0, false, nil, func(k *Kernel, n *Nest, _ Step) error { return k.Bypass(n) }},
	"pack":        {"STAGE TENSOR", formingKernels, 2, 0, false, nil, packStep},
}

func (s Step) checkForm() error {
	v, known := verbs[s.Verb]
	if other, onStatements := nestVerbs[s.Verb]; !known && onStatements {
		return invalid("this step is written %q", s.Verb+" "+other.form)
	} else if !known {
		all := slices.Concat(slices.Collect(maps.Keys(verbs)), slices.Collect(maps.Keys(nestVerbs)))
		return invalid("unknown step %q; the steps are %s", s.Verb, strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ", "))
	}
	fits := func(count, want int) bool { return count == want || want == many && count > 0 }
	if !fits(len(s.Names), v.names) || !fits(len(s.Loops), v.loops) ||
		slices.ContainsFunc(s.Loops, func(c Cut) bool { return c.Loop < 0 || c.Size < 0 || (c.Size > 0) != v.sized }) {
		return invalid("this step is written %q", s.Verb+" "+v.form)
	}
	return nil
}

// Do takes one step, or says why it is not legal and changes nothing.
func (s *Schedule) Do(step Step) error {
	if len(step.Names) > 0 && s.nestNamed(step.Names[0]) != nil {
		return s.doInNest(s.nestNamed(step.Names[0]), step)
	}
	if err := step.checkForm(); err != nil && step.fitsNest() {
		return invalid("there is no statement %s", step.Names[0])
	} else if err != nil {
		return err
	}
	v := verbs[step.Verb]
	if v.phase < s.phase {
		return invalid("out of order: laws are applied first, then storage is chosen, then kernels are formed")
	}
	if v.onKernel != nil {
		return s.doInKernel(v, step)
	}
	if err := v.onSchedule(s, step); err != nil {
		return err
	}
	if s.phase = v.phase; v.phase < formingKernels {
		s.rewrites = append(s.rewrites, step)
	}
	return nil
}

// doInKernel takes a step on a copy of its kernel. A stage that no step has
// fused is a kernel by itself.
func (s *Schedule) doInKernel(v verb, step Step) error {
	k := s.kernelOf(step.Names[0])
	if k != nil {
		k = k.Clone()
	} else {
		node, err := s.node(step.Names[0])
		if err != nil {
			return err
		}
		if k, err = s.Group(node); err != nil {
			return err
		}
	}
	n := k.nestOf(step.Names[0])
	for _, c := range step.Loops {
		if c.Loop >= len(n.Extents) {
			return invalid("%s has %d loops, and no d%d", n.Name, len(n.Extents), c.Loop)
		}
	}
	if err := v.onKernel(k, n, step); err != nil {
		return err
	}
	s.Commit(k)
	return nil
}

func (s *Schedule) fuse(step Step) error {
	var nodes []*Node
	for _, name := range step.Names {
		node, err := s.node(name)
		if err != nil {
			return err
		}
		nodes = append(nodes, node)
	}
	k, err := s.groupNamed(nodes...)
	if err == nil {
		s.Commit(k)
	}
	return err
}

func joinStep(k *Kernel, n *Nest, step Step) error {
	other := k.nestOf(step.Names[1])
	if other == nil {
		return fmt.Errorf("%s is not in the kernel of %s", step.Names[1], n.Name)
	}
	return k.Join(n, other)
}

func streamStep(k *Kernel, n *Nest, step Step) error {
	return k.Stream(n, step.Loops[0].Loop, step.Loops[0].Size)
}

func spreadStep(k *Kernel, n *Nest, step Step) error {
	if step.Loops[0].Loop != n.StreamLoop {
		return fmt.Errorf("d%d of %s is not streamed", step.Loops[0].Loop, n.Name)
	}
	return k.Spread(step.Loops[0].Size)
}

func tileStep(k *Kernel, n *Nest, step Step) error {
	if root := k.Root(); n != root {
		return fmt.Errorf("a kernel is tiled by the loops of its last stage, which is %s", root.Name)
	}
	return k.Tile(step.Loops)
}

func vectorizeStep(k *Kernel, n *Nest, step Step) error {
	shape := n.Shape
	shape.Lane = step.Loops[0].Loop
	return k.Reshape(n, shape)
}

func unrollStep(k *Kernel, n *Nest, step Step) error {
	shape := n.Shape
	shape.Unroll = slices.Repeat([]int{1}, len(n.Extents))
	for _, c := range step.Loops {
		shape.Unroll[c.Loop] = c.Size
	}
	return k.Reshape(n, shape)
}

func interchangeStep(k *Kernel, n *Nest, step Step) error {
	shape := n.Shape
	shape.Order = nil
	for _, c := range step.Loops {
		shape.Order = append(shape.Order, c.Loop)
	}
	return k.Reshape(n, shape)
}

func packStep(k *Kernel, n *Nest, step Step) error {
	for _, a := range n.Accesses {
		if !a.Write && k.Operands[a.Operand].Tensor.Name == step.Names[1] {
			return k.Pack(n, a.Operand)
		}
	}
	return invalid("%s does not read %s", n.Name, step.Names[1])
}

func prefetchStep(k *Kernel, n *Nest, step Step) error {
	operand := slices.IndexFunc(k.Operands, func(o Operand) bool { return o.Tensor.Name == step.Names[1] })
	if operand < 0 {
		return invalid("the kernel does not touch %s", step.Names[1])
	}
	return k.Prefetch(n, operand)
}

// Plan returns the steps that lead to the schedule.
func (s *Schedule) Plan() Plan {
	plan := slices.Clone(s.rewrites)
	for _, k := range s.Kernels() {
		plan = append(plan, k.steps()...)
	}
	return plan
}

// steps returns the steps that form the kernel.
func (k *Kernel) steps() []Step {
	fuse := Step{Verb: "fuse"}
	for _, node := range k.nodes {
		if node.role == ordinary || node == node.rewrite.nodes[0] {
			fuse.Names = append(fuse.Names, node.Name)
		}
	}
	steps := slices.Concat([]Step{fuse}, k.joins, k.transforms)
	if n := k.Streamed(); n != nil {
		steps = append(steps, Step{Verb: "stream", Names: []string{n.Name}, Loops: []Cut{{n.StreamLoop, k.Block}}})
	}
	if len(k.Grid) > 0 {
		steps = append(steps, Step{Verb: "tile", Names: []string{k.Root().Name}, Loops: k.Grid})
	}
	if n := k.Streamed(); k.Parts() > 1 {
		steps = append(steps, Step{Verb: "spread", Names: []string{n.Name}, Loops: []Cut{{n.StreamLoop, k.PartSize()}}})
	}
	if k.skips {
		steps = append(steps, Step{Verb: "skip", Names: []string{k.Streamed().Name}})
	}
	var copies []Step
	for _, n := range k.Nests {
		if n.IsCopy() {
			copies = append(copies, n.shapeSteps()...)
			continue
		}
		steps = append(steps, n.shapeSteps()...)
		for _, p := range n.packs {
			steps = append(steps, Step{Verb: "pack", Names: []string{n.Name, p.from.Name}})
		}
		steps, copies = append(steps, copies...), nil
	}
	for _, n := range k.Nests {
		if n.bypass {
			steps = append(steps, Step{Verb: "bypass", Names: []string{n.Name}})
		}
		for _, t := range n.prefetches {
			steps = append(steps, Step{Verb: "prefetch", Names: []string{n.Name, t.Name}})
		}
	}
	return steps
}

// shapeSteps returns the steps that give a nest its shape.
func (n *Nest) shapeSteps() []Step {
	var steps []Step
	add := func(verb string, loops []Cut) {
		if len(loops) > 0 {
			steps = append(steps, Step{Verb: verb, Names: []string{n.Name}, Loops: loops})
		}
	}
	var order, lane, unroll []Cut
	if !slices.Equal(n.Order, n.plainShape().Order) {
		for _, l := range n.Order {
			order = append(order, Cut{Loop: l})
		}
	}
	if n.Lane >= 0 {
		lane = []Cut{{Loop: n.Lane}}
	}
	for l, copies := range n.Unroll {
		if copies > 1 {
			unroll = append(unroll, Cut{l, copies})
		}
	}
	add("interchange", order)
	add("vectorize", lane)
	add("unroll", unroll)
	return steps
}
