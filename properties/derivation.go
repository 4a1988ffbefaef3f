package properties

import (
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// A Derivation is a claim with its grounds. Its leaves are declarations of the
// theory, which have a Span, and what can be read off the program.
type Derivation struct {
	Claim   string
	Span    ir.Span
	Because []*Derivation
}

// String writes the tree with a line for each claim, grounds indented below it.
func (d *Derivation) String() string {
	var out strings.Builder
	d.write(&out, "")
	return out.String()
}

func (d *Derivation) write(out *strings.Builder, indent string) {
	out.WriteString(indent + d.Claim)
	if d.Span.File != nil {
		out.WriteString("  (" + d.Span.String() + ")")
	}
	out.WriteString("\n")
	for _, ground := range d.Because {
		ground.write(out, indent+"  ")
	}
}
