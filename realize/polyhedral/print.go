package polyhedral

import (
	"fmt"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// String writes the loops as they now are, with each statement's name.
func (n *Schedule) String() string {
	var out strings.Builder
	n.print(&out, n.Inside(nil, -1), 0, nil)
	return out.String()
}

func (n *Schedule) print(out *strings.Builder, statements []*Statement, depth int, known poly.Set) {
	indent := strings.Repeat("  ", depth+1)
	for _, child := range Children(statements, depth) {
		s := child[0]
		if s.Depth() == depth {
			store := s.source.Element().Subst(s.origin)
			fmt.Fprintf(out, "%s%s: %s = %s", indent, s.Name, store, s.source.Value.Subst(s.origin))
			if conditions := s.Untested(depth, known); len(conditions) > 0 {
				fmt.Fprintf(out, " where %s >= 0", list("min", conditions))
			}
			out.WriteString("\n")
			continue
		}
		e := ExtentOf(child, depth, depth, known)
		fmt.Fprintf(out, "%sfor d%d from %s to %s%s\n", indent, depth, list("max", e.Lower), list("min", e.Upper), s.Marks[depth])
		n.print(out, child, depth+1, known.And(e.Conditions...))
	}
}

func list(function string, items []ir.Affine) string {
	texts := make([]string, len(items))
	for i, a := range items {
		texts[i] = a.String()
	}
	if len(items) == 1 {
		return texts[0]
	}
	return function + "(" + strings.Join(texts, ", ") + ")"
}

// String returns the words that follow a loop's bounds.
func (m Mark) String() (text string) {
	if m.Parallel {
		text += ", in parallel"
	}
	if m.Lanes {
		text += ", in lanes"
	}
	if m.Copies > 1 {
		text += fmt.Sprintf(", %d at a time", m.Copies)
	}
	for _, t := range m.Packs {
		text += ", with " + t.Name + " packed"
	}
	return text
}
