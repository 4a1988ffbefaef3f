package format

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// A listing is the text that stands for a model in messages and reports.
type listing struct {
	text strings.Builder
	file *diag.File
}

// list sets the spans of a model's inputs, nodes and outputs.
func list(name string, m *Model) {
	l := &listing{file: &diag.File{Name: name}}
	l.graph("", m.Graph)
	for _, f := range m.functions {
		l.line("", "function "+f.String())
		l.graph("  ", &f.Graph)
	}
	l.file.Text = l.text.String()
}

// line adds one, whatever characters its names have.
func (l *listing) line(indent, text string) ir.Span {
	start := l.text.Len() + len(indent)
	l.text.WriteString(indent + Printable(text) + "\n")
	return l.file.Span(start, l.text.Len()-1)
}

// Printable returns text from a file without the characters that a terminal would act on.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

func (l *listing) graph(indent string, g *Graph) {
	for _, v := range g.Inputs {
		v.Span = l.line(indent, "input "+v.String())
	}
	for _, n := range g.Nodes {
		n.Span = l.line(indent, n.String())
		for _, a := range n.Attributes {
			if a.Graph != nil {
				l.line(indent+"  ", a.Name+":")
				l.graph(indent+"    ", a.Graph)
			}
		}
	}
	for _, v := range g.Outputs {
		v.Span = l.line(indent, "output "+v.String())
	}
}

func (v *Value) String() string {
	if v.Shape == nil {
		return v.Name
	}
	sizes := make([]string, len(v.Shape))
	for d, size := range v.Shape {
		if sizes[d] = strconv.Itoa(size); size < 0 {
			sizes[d] = cmp.Or(v.SizeNames[d], "?")
		}
	}
	return fmt.Sprintf("%s: %s[%s]", v.Name, v.Type, strings.Join(sizes, ", "))
}

func (n *Node) String() string {
	operands := append([]string{}, n.Inputs...)
	for _, a := range n.Attributes {
		if a.Graph == nil {
			operands = append(operands, a.Name+"="+a.String())
		}
	}
	text := fmt.Sprintf("%s = %s(%s)", strings.Join(n.Outputs, ", "), n.Operator, strings.Join(operands, ", "))
	if n.Name != "" {
		text += "  # " + n.Name
	}
	return text
}

func (a *Attribute) String() string {
	switch {
	case a.Reference != "":
		return "@" + a.Reference
	case a.Tensor != nil && a.Tensor.Array != nil:
		return fmt.Sprint(a.Tensor.Type, a.Tensor.Array.Shape)
	case a.Floats != nil:
		return abridged(a.Floats, "%.6g")
	case a.Strings != nil:
		return abridged(a.Strings, "%.40q")
	}
	return abridged(a.Ints, "%d")
}

func abridged[T any](list []T, verb string) string {
	const shown = 8 // the pads of four dimensions
	switch {
	case len(list) == 1:
		return fmt.Sprintf(verb, list[0])
	case len(list) > shown:
		return fmt.Sprintf(verb+"...", list[:shown])
	}
	return fmt.Sprintf(verb, list)
}
