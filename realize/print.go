package realize

import (
	"fmt"
	"strings"

	"github.com/lawloom/lawloom/realize/kernel"
)

var phaseNames = [...]string{
	kernel.BeforeBlocks: "", kernel.EachBlock: "each block: ", kernel.AfterBlocks: "finish: ", kernel.OnFailure: "if the guard fails: ", kernel.Lastly: "",
}

// String lists the kernels, and in each the nests with their ranges and what they compute.
func (s *Schedule) String() string {
	var out strings.Builder
	for _, k := range s.Kernels.InOrder() {
		fmt.Fprintf(&out, "kernel %s: %s", k.Label(), Describe(k))
	}
	return out.String()
}

// Describe returns what [Schedule.String] says of one kernel.
func Describe(k *kernel.Kernel) string {
	if k.Statements != nil {
		return fmt.Sprintf("a loop nest\n%s", k.Statements)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%d tiles, %d blocks, %d private bytes", k.Tasks(), k.Pieces(kernel.StreamAxis), k.PrivateBytes())
	if k.Parts() > 1 {
		fmt.Fprintf(&out, ", in %d parts", k.Parts())
	}
	if k.IsTrimmed() {
		out.WriteString(", trimmed")
	}
	if k.Nodes()[0].IsConstant() {
		out.WriteString(", at compile time")
	}
	for _, n := range k.InRunningOrder() {
		when := phaseNames[n.Phase]
		if n.IsFallback() {
			when = phaseNames[kernel.OnFailure]
		}
		fmt.Fprintf(&out, "\n  %s%s", when, describeLoops(n))
		for _, m := range n.Members {
			_, statements, _ := strings.Cut(strings.TrimSpace(m.Stage.String()), "\n")
			out.WriteString(strings.ReplaceAll("\n"+statements, "\n", "\n  "))
		}
	}
	return out.String() + "\n"
}

// describeLoops writes each loop with its range in a tile, and its share of the register tile.
func describeLoops(n *kernel.Nest) string {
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
