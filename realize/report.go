package realize

import (
	"fmt"
	"slices"
	"strings"
)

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
	for _, k := range s.Kernels() {
		if k.statements != nil {
			fmt.Fprintf(&out, "kernel %s: a loop nest\n%s", k.label(), k.statements)
			continue
		}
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
