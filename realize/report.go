package realize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// A Drift is what a schedule has spent of the drift budget on one op of the source.
type Drift struct {
	Source ir.Source
	Bound  float64
}

// Drifts lists the reductions that were rewritten by laws. The others have
// drift 0: no order of the same terms has a worse bound than their sequence.
func (s *Schedule) Drifts() []Drift {
	drifts := slices.Clone(s.spent)
	for _, k := range s.ordered() {
		for _, r := range k.rewrites() {
			for _, fold := range r.folds {
				drifts = append(drifts, Drift{sourceOf(fold), r.drift(fold, k.Pieces(StreamAxis), k.Parts())})
			}
		}
	}
	return drifts
}

func sourceOf(s *ir.Stage) ir.Source {
	if len(s.Sources) == 0 {
		return ir.Source{}
	}
	return s.Sources[0]
}

// Work returns what a call has to do at the least: the floating-point
// operations of the program as written, an elementary function counting as one,
// and the bytes of its arguments, constants and results.
func (s *Schedule) Work() (flops, bytes float64) {
	g, counted := s.space.graph, map[*ir.Tensor]bool{}
	producers, _ := s.space.edges()
	for _, stage := range g.Stages {
		points := 1.0
		for l := range stage.Loops {
			lo, hi, _ := stage.Bounds(l)
			points *= float64(hi - lo + 1)
		}
		for _, out := range stage.Outputs {
			ir.Walk(func(e *ir.Expr) {
				if e.Type.IsFloat() && e.Op >= ir.OpAdd && e.Op != ir.OpSelect {
					flops += points
				}
			}, out.Value)
		}
		for _, t := range stage.Inputs() {
			if producers[t] == nil && !counted[t] {
				counted[t], bytes = true, bytes+float64(elements(t)*t.Type.Size())
			}
		}
	}
	for _, port := range g.Results {
		bytes += float64(elements(port.Tensor) * port.Tensor.Type.Size())
	}
	return flops, bytes
}

// label names a kernel by its last stage and its lines in the source.
func (k *Kernel) label() string {
	var lines []int
	for _, n := range k.nodes {
		if line := n.Stage.Span().Line(); line > 0 {
			lines = append(lines, line)
		}
	}
	switch name := k.Root().Name; {
	case len(lines) == 0:
		return name
	case slices.Min(lines) == slices.Max(lines):
		return fmt.Sprintf("%s (line %d)", name, lines[0])
	default:
		return fmt.Sprintf("%s (lines %d-%d)", name, slices.Min(lines), slices.Max(lines))
	}
}

var phaseNames = [...]string{
	beforeBlocks: "", eachBlock: "each block: ", afterBlocks: "finish: ", onFailure: "if the guard fails: ", lastly: "",
}

// String lists the kernels, and in each the nests with their ranges and what they compute.
func (s *Schedule) String() string {
	var out strings.Builder
	for _, k := range s.ordered() {
		fmt.Fprintf(&out, "kernel %s: %d tiles, %d blocks, %d private bytes", k.label(), k.Tasks(), k.Pieces(StreamAxis), k.PrivateBytes())
		if k.Parts() > 1 {
			fmt.Fprintf(&out, ", in %d parts", k.Parts())
		}
		if k.nodes[0].constant {
			out.WriteString(", at compile time")
		}
		for _, n := range k.inRunningOrder() {
			when := phaseNames[n.phase]
			if n.IsFallback() {
				when = phaseNames[onFailure]
			}
			fmt.Fprintf(&out, "\n  %s%s", when, n.describeLoops())
			for _, m := range n.members {
				_, statements, _ := strings.Cut(strings.TrimSpace(m.Stage.String()), "\n")
				out.WriteString(strings.ReplaceAll("\n"+statements, "\n", "\n  "))
			}
		}
		out.WriteString("\n")
	}
	return out.String()
}

// describeLoops writes each loop with its range in a tile, and its share of the register tile.
func (n *Nest) describeLoops() string {
	text := n.Name
	if n.IsCopy() {
		text = "pack " + text
	}
	for _, l := range n.Order {
		text += fmt.Sprintf(" d%d<%d", l, n.Tile[l])
		if l == n.Lane {
			text += fmt.Sprintf("[%dx%d lanes]", n.Unroll[l], n.Lanes(l))
		} else if n.Unroll[l] > 1 {
			text += fmt.Sprintf("[%d]", n.Unroll[l])
		}
	}
	return text
}
