package mlir

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// A writer collects lines of MLIR, and names their results.
type writer struct {
	prefix string
	count  int
	wanted string // the name of the next result, if it is not to be a new one
	// The constants come first, where all the rest sees them.
	constants, text strings.Builder
	depth           int
	mark            string // the attributes of a loop that is inside no other

	named map[string]string // the pure ops in scope, by their text
	scope []string          // those that are not constants, oldest first
	bits  map[string]uint64 // of the constants that are one value

	vars, symbols map[int]string
	natural       map[int]bool // the variables that are never negative
}

func newWriter(prefix string) *writer {
	return &writer{
		prefix: prefix, named: map[string]string{}, bits: map[string]uint64{},
		vars: map[int]string{}, symbols: map[int]string{}, natural: map[int]bool{},
	}
}

func (w *writer) String() string { return w.constants.String() + w.text.String() }

func (w *writer) name() (name string) {
	if name, w.wanted = w.wanted, ""; name != "" {
		return name
	}
	w.count++
	return w.prefix + strconv.Itoa(w.count)
}

func (w *writer) line(format string, args ...any) {
	w.text.WriteString(strings.Repeat("  ", w.depth))
	fmt.Fprintf(&w.text, format+"\n", args...)
}

// op writes an op with one result, and returns its name.
func (w *writer) op(format string, args ...any) string {
	name := w.name()
	w.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

// pure is op, unless the same one is in scope.
func (w *writer) pure(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	return w.remember(text, func() string { return w.op("%s", text) })
}

// remember returns the value in scope that has a key, and writes it if there is none.
func (w *writer) remember(key string, write func() string) string {
	if w.named[key] == "" {
		name := write()
		w.named[key], w.scope = name, append(w.scope, key)
	}
	return w.named[key]
}

// inside writes the ops of a region, whose braces are the caller's.
func (w *writer) inside(body func()) {
	outer := len(w.scope)
	w.depth++
	body()
	w.depth--
	for _, text := range w.scope[outer:] {
		delete(w.named, text)
	}
	w.scope = w.scope[:outer]
}

// results returns the names of an op's n results, and the text that defines them.
func (w *writer) results(n int) (names []string, definition string) {
	if n == 0 {
		return nil, ""
	}
	for range n {
		names = append(names, w.name())
	}
	return names, list(names) + " = "
}

// loop writes an scf.for. The body takes the values that are carried, and returns their next ones.
func (w *writer) loop(lo, hi, step string, inits, types []string, body func(i string, states []string) []string) (finals []string) {
	i := w.name()
	states, _ := w.results(len(inits))
	finals, definition := w.results(len(inits))
	carried := ""
	if len(inits) > 0 {
		pairs := make([]string, len(inits))
		for k, init := range inits {
			pairs[k] = states[k] + " = " + init
		}
		carried = fmt.Sprintf(" iter_args(%s) -> (%s)", list(pairs), list(types))
	}
	w.line("%sscf.for %s = %s to %s step %s%s {", definition, i, lo, hi, step, carried)
	w.loopBody(func() { w.yield(body(i, states), types) })
	return finals
}

// loopBody writes the ops of a loop, and closes it.
func (w *writer) loopBody(body func()) {
	mark := w.mark
	w.mark = ""
	w.inside(body)
	w.mark = mark
	w.line("}%s", mark)
}

// branch writes an scf.if whose sides give values of some types. Without any, the second may be nil.
func (w *writer) branch(cond string, types []string, then, otherwise func() []string) []string {
	names, definition := w.results(len(types))
	if len(types) > 0 {
		cond += " -> (" + list(types) + ")"
	}
	w.line("%sscf.if %s {", definition, cond)
	w.inside(func() { w.yield(then(), types) })
	if otherwise != nil {
		w.line("} else {")
		w.inside(func() { w.yield(otherwise(), types) })
	}
	w.line("}")
	return names
}

func (w *writer) yield(values, types []string) {
	if len(values) > 0 {
		w.line("scf.yield %s : %s", list(values), list(types))
	}
}

func (w *writer) assert(cond, message string) {
	var quoted strings.Builder
	for _, c := range []byte(message) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&quoted, `\%02X`, c)
		} else {
			quoted.WriteByte(c)
		}
	}
	w.line(`cf.assert %s, "%s"`, cond, &quoted)
}

func list(items []string) string { return strings.Join(items, ", ") }

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// A typ is a vector, or a scalar if it has no lanes.
type typ struct {
	elem  ir.DType
	lanes int
}

func (t typ) String() string {
	if t.lanes == 0 {
		return t.elem.String()
	}
	return fmt.Sprintf("vector<%dx%s>", t.lanes, t.elem)
}

func (t typ) of(elem ir.DType) typ { return typ{elem, t.lanes} }

// A value is a name with its type.
type value struct {
	name string
	typ
}

func (v value) String() string { return v.name }

func (w *writer) constant(text string) string {
	if w.named[text] == "" {
		w.named[text] = w.name()
		fmt.Fprintf(&w.constants, "%s = arith.constant %s\n", w.named[text], text)
	}
	return w.named[text]
}

func (w *writer) splat(t typ, bits uint64) value {
	text := literal(t.elem, bits)
	switch {
	case t.lanes > 0:
		text = fmt.Sprintf("dense<%s> : %s", text, t)
	case t.elem != ir.I1:
		text += " : " + t.String()
	}
	name := w.constant(text)
	w.bits[name] = bits
	return value{name, t}
}

func (w *writer) integer(t typ, n int) value { return w.splat(t, t.elem.FromInt(int64(n))) }

// table returns the constant vector with these bits in its lanes.
func (w *writer) table(t typ, bits func(lane int) uint64) value {
	lanes := make([]string, t.lanes)
	for lane := range lanes {
		lanes[lane] = literal(t.elem, bits(lane))
	}
	return value{w.constant(fmt.Sprintf("dense<[%s]> : %s", list(lanes), t)), t}
}

// literal spells a value. MLIR reads a decimal as an f64 first, and has none for NaN and the infinities.
func literal(t ir.DType, bits uint64) string {
	if !t.IsFloat() {
		return t.Format(bits)
	}
	x := t.Float(bits)
	text := strconv.FormatFloat(x, 'g', -1, max(t.Bits(), 32))
	if read, _ := strconv.ParseFloat(text, 64); math.IsNaN(x) || math.IsInf(x, 0) || t.FromFloat(read) != bits {
		return fmt.Sprintf("0x%0*X", t.Bits()/4, bits)
	}
	if !strings.Contains(text, ".") {
		digits, exponent, _ := strings.Cut(text, "e")
		text = strings.TrimSuffix(digits+".0e"+exponent, "e")
	}
	return text
}
