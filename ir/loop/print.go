package loop

import (
	"fmt"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

var bufferKinds = [...]string{
	Argument: "argument", Result: "result", Constant: "constant", Packed: "packed", Shared: "shared", Private: "private",
}

// String returns the kind's name in a listing.
func (k BufferKind) String() string { return bufferKinds[k] }

// String returns a name such as f32x16.
func (t Type) String() string { return fmt.Sprintf("%sx%d", t.Elem, t.Lanes) }

// String lists the program's buffers and statements. Values are numbered from
// %0 in each kernel, and index variable n is written dn.
func (p *Program) String() string {
	var out printer
	out.line("program %s  # %d shared bytes, %d private", p.Name, p.SharedBytes, p.PrivateBytes)
	for i, size := range p.Derived {
		out.line("s%d = %s(%s)", p.Symbols+i, size.Op, list(size.Of, ir.Affine.String))
	}
	if p.Symbols > 0 {
		out.line("needs %s shared bytes and %s private, and assumes [%s] >= 0", p.SharedEnd, p.PrivateEnd, list(p.Assumes, ir.Affine.String))
	}
	for _, b := range p.Buffers {
		place := ""
		if b.Kind != Constant && b.Kind != Packed {
			place = fmt.Sprintf(" at %d", b.Place)
		}
		if b.Shape != nil {
			if b.Kind == Shared || b.Kind == Private {
				place = " at " + b.Start.String()
			}
			out.line("%s %s: (%s)x%s%s", b.Kind, b.Name, list(b.Shape, ir.Affine.String), b.Type, place)
		} else {
			out.line("%s %s: %dx%s%s", b.Kind, b.Name, b.Len, b.Type, place)
		}
	}
	out.kernels("prologue", p.Prologue)
	out.kernels("body", p.Body)
	return out.String()
}

type printer struct {
	strings.Builder
	depth   int
	numbers map[*Value]int
}

func (p *printer) line(format string, args ...any) {
	p.WriteString(strings.Repeat("  ", p.depth))
	fmt.Fprintf(p, format+"\n", args...)
}

func (p *printer) kernels(title string, kernels Block) {
	if len(kernels) == 0 {
		return
	}
	p.line("%s:", title)
	for _, kernel := range kernels {
		p.numbers = map[*Value]int{}
		p.block(Block{kernel})
	}
}

func (p *printer) block(b Block) {
	p.depth++
	for _, s := range b {
		p.stmt(s)
	}
	p.depth--
}

func (p *printer) stmt(s Stmt) {
	switch s := s.(type) {
	case *Value:
		p.line("%s: %s = %s", p.name(s), s.Type, p.formula(s))
	case *Let:
		if s.From != nil {
			p.line("let d%d = %s", s.Var, p.name(s.From))
		} else {
			p.line("let d%d = %s(%s)", s.Var, s.Op, list(s.Of, ir.Affine.String))
		}
	case *Store:
		p.line("%s %s = %s", either(s.Streaming, "stream", "store"), p.access(s.Access), p.name(s.Value))
	case *Prefetch:
		p.line("%s %s[%s]", either(s.Far, "prefetch far", "prefetch"), s.Buffer.Name, s.Offset)
	case *For:
		p.loop(s)
	case *If:
		p.branch(s)
	case *Twin:
		p.line("%s, as %s", s.Label, Label(s.Of))
	case *Fail:
		p.line("fail %q", s.Message)
	}
}

func (p *printer) loop(f *For) {
	head := fmt.Sprintf("for d%d = %s .. %s", f.Var, f.Lo, f.Hi)
	if f.Parallel {
		head = "parallel " + head
	}
	if len(f.Carries) > 0 {
		head += " carrying " + list(f.Carries, func(c Carry) string { return p.name(c.State) + " = " + p.name(c.Init) })
	}
	if f.Label != "" {
		head += "  # " + f.Label
	}
	p.line("%s", head)
	p.block(f.Body)
	if len(f.Carries) > 0 {
		p.line("  next %s", list(f.Carries, func(c Carry) string { return p.name(c.Next) }))
	}
}

func (p *printer) branch(s *If) {
	var conds []string
	for _, c := range s.Conds {
		conds = append(conds, c.String()+" >= 0")
	}
	if s.Any != nil {
		conds = append(conds, "any "+p.name(s.Any))
	}
	if len(conds) == 0 {
		conds = []string{"true"}
	}
	p.line("if %s", strings.Join(conds, " and "))
	p.block(s.Then)
	if len(s.Else) > 0 {
		p.line("else")
		p.block(s.Else)
	}
}

func (p *printer) formula(v *Value) string {
	switch v.Kind {
	case Splat:
		return "splat " + v.Type.Elem.Format(v.Bits)
	case Ramp:
		return fmt.Sprintf("ramp %s by %d", v.Offset, v.Stride)
	case Prefix:
		return "prefix " + v.Offset.String()
	case Load:
		return "load " + p.access(v.Access)
	case Gather:
		return fmt.Sprintf("gather %s[%s, plus %s]%s", v.Buffer.Name, v.Offset, list(v.Args, p.name), p.mask(v.Mask))
	case Apply:
		return v.Op.String() + " " + list(v.Args, p.name)
	case Shuffle:
		return fmt.Sprintf("shuffle %s %v", list(v.Args, p.name), v.Pick)
	default:
		return "carried"
	}
}

func (p *printer) access(a Access) string {
	position := a.Offset.String() + either(a.Stride == 1, "", fmt.Sprintf(" by %d", a.Stride))
	for _, s := range a.Scaled {
		position += fmt.Sprintf(", plus %s by %d times (%s)", s.Offset, s.Stride, list(s.By, ir.Affine.String))
	}
	return fmt.Sprintf("%s[%s]%s", a.Buffer.Name, position, p.mask(a.Mask))
}

func (p *printer) mask(m *Value) string {
	if m == nil {
		return ""
	}
	return " where " + p.name(m)
}

func (p *printer) name(v *Value) string {
	n, ok := p.numbers[v]
	if !ok {
		n = len(p.numbers)
		p.numbers[v] = n
	}
	return fmt.Sprintf("%%%d", n)
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func list[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}
