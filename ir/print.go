package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns the tensor's name and type.
func (t *Tensor) String() string {
	var sizes strings.Builder
	for _, size := range t.Shape {
		fmt.Fprintf(&sizes, "%sx", size)
	}
	return fmt.Sprintf("%s: %s%s", t.Name, &sizes, t.Type)
}

// String lists the graph's arguments, stages and results.
func (g *Graph) String() string {
	ports := func(ports []Port) string { return join(ports, func(p Port) string { return p.Tensor.String() }) }
	var out strings.Builder
	fmt.Fprintf(&out, "graph %s(%s) -> (%s)\n", g.Name, ports(g.Args), ports(g.Results))
	if len(g.Assumes) > 0 {
		fmt.Fprintf(&out, "assumes [%s] >= 0\n", join(g.Assumes, Affine.String))
	}
	for _, s := range g.Stages {
		out.WriteString(s.String())
	}
	return out.String()
}

// String returns the stage's domain, and a line for each output and check.
func (s *Stage) String() string {
	if s.IsNest() {
		return s.nestString()
	}
	var out strings.Builder
	out.WriteString("for")
	for i, l := range s.Loops {
		fmt.Fprintf(&out, " d%d=%s..%s", i, l.Lo, l.Hi)
	}
	if line := s.Span().Line(); line > 0 {
		fmt.Fprintf(&out, "  # line %d", line)
	}
	for _, check := range s.Checks {
		fmt.Fprintf(&out, "\n  check %s %q", check.Cond, check.Message)
	}
	for _, o := range s.Outputs {
		fmt.Fprintf(&out, "\n  %s[%s] = %s", o.Tensor.Name, join(o.Index, Affine.String), o.Value)
		if o.Init != nil {
			fmt.Fprintf(&out, " from %s", o.Init)
		}
	}
	return out.String() + "\n"
}

var infix = map[Op]struct {
	symbol string
	binds  int
}{
	OpEq: {"==", 1}, OpLt: {"<", 1}, OpLe: {"<=", 1}, OpAdd: {"+", 2}, OpSub: {"-", 2}, OpMul: {"*", 3}, OpDiv: {"/", 3},
}

// longestFormula bounds a printed expression, since shared operands are written out each time.
const longestFormula = 2000

// String writes e as a formula.
func (e *Expr) String() string { return e.Format(nil) }

// Format writes e as a formula. If name is not nil, it is asked about each
// subexpression, and an answer other than "" is written in its place.
func (e *Expr) Format(name func(*Expr) string) string {
	p := printer{name: name}
	p.write(e, 0)
	return p.String()
}

type printer struct {
	strings.Builder
	name func(*Expr) string
}

func (p *printer) write(e *Expr, binds int) {
	if text := p.leaf(e); text != "" {
		p.WriteString(text)
		return
	}
	if op, ok := infix[e.Op]; ok {
		if op.binds < binds {
			p.WriteString("(")
			defer p.WriteString(")")
		}
		p.write(e.Args[0], op.binds)
		p.WriteString(" " + op.symbol + " ")
		p.write(e.Args[1], op.binds+1)
		return
	}
	opening, closing := e.Op.String()+"(", ")"
	switch e.Op {
	case OpGather:
		opening, closing = e.Tensor.Name+"[", "]"
	case OpGuard:
		opening += "[" + join(e.Index, Affine.String) + "] >= 0, "
	case OpConvert, OpConvertU, OpBitcast:
		closing = ", " + e.Type.String() + ")"
	default:
	}
	p.WriteString(opening)
	for i, arg := range e.Args {
		if i > 0 {
			p.WriteString(", ")
		}
		p.write(arg, 0)
	}
	p.WriteString(closing)
}

// leaf returns the text of e if it is written without its operands.
func (p *printer) leaf(e *Expr) string {
	if p.Len() > longestFormula {
		return "..."
	}
	if p.name != nil {
		if name := p.name(e); name != "" {
			return name
		}
	}
	switch e.Op {
	case OpConst:
		return e.Type.Format(e.Bits)
	case OpIndex:
		return "index(" + e.Index[0].String() + ")"
	case OpRead:
		return e.Tensor.Name + "[" + join(e.Index, Affine.String) + "]"
	case OpPrevious:
		return "previous " + e.Tensor.Name + "[" + join(e.Index, Affine.String) + "]"
	case OpAcc, OpParam:
		return e.Op.String() + strconv.FormatUint(e.Bits, 10)
	case OpFirstBlock:
		return e.Op.String()
	default:
		return ""
	}
}

// Format writes a value with the fewest digits that read back as the same bits.
func (t DType) Format(bits uint64) string {
	switch {
	case t == I1:
		return strconv.FormatBool(bits != 0)
	case t.IsFloat():
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(t.Float(bits), 'g', -1, max(t.Bits(), 32)), "+"))
	}
	return strconv.FormatInt(t.Int(bits), 10)
}

func join[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}
