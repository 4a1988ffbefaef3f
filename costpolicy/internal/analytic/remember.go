package analytic

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A key is numbers, written so that they can index a map.
type key []byte

func (k *key) add(numbers ...int) {
	for _, n := range numbers {
		*k = binary.AppendVarint(*k, int64(n))
	}
}

func (k *key) addIndex(a ir.Affine) {
	k.add(a.Const, len(a.Terms))
	for _, t := range a.Terms {
		if k.add(int(t.Kind), t.Coef, t.ID, t.By); t.Of != nil {
			k.addIndex(*t.Of)
		}
	}
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// signature describes a nest and its lanes by all that the choice of a register tile depends on.
func (e *estimator) signature() string {
	var text key
	n := e.nest
	text.add(e.lane, e.lanes, int(n.Reductions), int(n.Selectors), int(e.aliased), n.Folds, n.Chain, bit(n.IsFallback()), bit(e.slidesOverMemory()), len(n.Tile), len(e.work))
	text.add(int(staticLoops(n)))
	text.add(n.Tile...)
	text.add(broadcastAlong(e.kernel, n, e.lane), bit(e.readsMemory()), bit(e.isThin()))
	for _, set := range e.work {
		text.add(int(set.loops), int(set.slots))
	}
	for i, a := range n.Accesses {
		text.add(int(a.Loops), bit(a.Write), bit(a.Guarded), int(e.patterns[i]), e.kernel.Operands[a.Operand].Tensor.Type.Size(), bit(isPanel(n, &a, e.lane) && e.isConstant(&a)), e.transposedAlong(a))
	}
	return string(text)
}

// signature describes a kernel that is not yet arranged by all that the model
// sees of it. A network repeats its layers, and each is searched only once.
func (p *planner) signature(k *kernel.Kernel) string {
	var text key
	for i, o := range k.Operands {
		sizes, _ := o.Tensor.Sizes()
		text.add(int(o.Scope), int(o.Tensor.Type), o.Inner, bit(k.IsKnown(i)), bit(o.Intermediate), len(sizes))
		text.add(sizes...)
	}
	if h := k.Hull; h != nil {
		text.add(h.Depth, int(h.Parallel))
		for _, o := range k.Operands {
			first, second := p.missed(k, o.Tensor)
			text.add(int(1024*first), int(1024*second))
		}
		text = fmt.Append(text, h.Diagonals)
	}
	for _, n := range k.Nests {
		text.add(-1, len(n.Extents), int(n.Reductions), int(n.Tileable()), int(n.Selectors), n.MaxLanes, n.Folds, n.Chain, n.StreamLoop, bit(n.IsFallback()), len(n.Work))
		text.add(slices.Concat(n.Extents, laneLoops(n))...)
		for _, size := range n.Sizes {
			text.add(len(size.Terms))
		}
		for _, w := range n.Work {
			text.add(int(w.Loops), int(w.Op), int(w.Type), w.Count)
		}
		for _, a := range n.Accesses {
			text.add(a.Operand, int(a.Loops), int(a.Row), bit(a.Write), bit(a.Guarded), len(a.Index))
			for _, index := range a.Index {
				text.addIndex(index)
			}
		}
	}
	return string(text)
}

// graphSignature describes each stage of a schedule that has no kernels yet.
func (p *planner) graphSignature(s *realize.Schedule) string {
	var text key
	for _, n := range s.Graph.Nodes() {
		text.add(p.kindOf(s, n))
	}
	return string(text)
}

// A setting is a stage, with what a kernel of it alone can tell of its surroundings.
type setting struct {
	stage *ir.Stage
	marks string
}

// kindOf returns a number that is equal for the stages with one signature. A stage is in the surroundings of many rewrites.
func (p *planner) kindOf(s *realize.Schedule, n *dataflow.Node) int {
	var marks key
	marks.add(bit(n.IsConstant()))
	for _, t := range n.Inputs {
		marks.add(bit(s.Graph.IsKnown(t)))
	}
	for _, out := range n.Stage.Outputs {
		marks.add(bit(s.Graph.Escapes(out.Tensor, nil)))
	}
	at := setting{n.Stage, string(marks)}
	if _, known := p.settings[at]; !known {
		text := ""
		if k, err := s.Kernels.Group(n); err == nil {
			text = p.signature(k)
		}
		if n.Stage.IsNest() {
			text += n.Stage.String()
		}
		if _, known := p.kinds[text]; !known {
			p.kinds[text] = len(p.kinds)
		}
		p.settings[at] = p.kinds[text]
	}
	return p.settings[at]
}

// stepSignature describes a rewrite among the stages of a schedule, alike for every layer that looks alike.
// Where a summary is among its rivals, it also says which stages feed which.
func stepSignature(s *realize.Schedule, step directive.Step, online bool) string {
	if !online {
		return step.Names[1]
	}
	var text key
	nodes := s.Graph.Nodes()
	for _, n := range nodes {
		text.add(-1, slices.Index(step.Names, n.Name))
		for _, p := range s.Graph.Producers(n) {
			text.add(slices.Index(nodes, p))
		}
	}
	if step.Verb == "online" {
		step.Names = nil
	} else {
		step.Names = step.Names[1:]
	}
	return string(text) + step.String()
}

// operandOf returns the place of a tensor among a kernel's operands.
func operandOf(k *kernel.Kernel, t *ir.Tensor) int {
	return slices.IndexFunc(k.Operands, func(o kernel.Operand) bool { return o.Tensor == t })
}
