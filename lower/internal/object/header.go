package object

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/lawloom/lawloom/ir"
)

//go:embed header.tmpl
var headerTemplate string

// elementTypes are those in memory. C has no portable 16-bit floats, so they are bits.
var elementTypes = map[ir.DType]string{
	ir.I1: "bool", ir.I8: "int8_t", ir.I16: "int16_t", ir.I32: "int32_t", ir.I64: "int64_t",
	ir.F16: "uint16_t", ir.BF16: "uint16_t", ir.F32: "float", ir.F64: "double",
}

// halves are the types that pass a 16-bit float by value, and how to tell that a compiler has them.
var halves = map[ir.DType]struct{ name, condition string }{
	ir.F16:  {"_Float16", "defined(__FLT16_MAX__)"},
	ir.BF16: {"__bf16", "(defined(__BFLT16_MAX__) || (defined(__clang__) && __clang_major__ >= 17))"},
}

// describe returns the port's type much as MLIR writes it, and its name.
func (p Port) describe() string {
	var text strings.Builder
	for _, n := range p.Shape {
		fmt.Fprintf(&text, "%dx", n)
	}
	if text.WriteString(p.Type.String()); p.Written {
		text.WriteString(", updated in place")
	}
	if p.Name != "" {
		fmt.Fprintf(&text, ", %+q", p.Name)
	}
	return text.String()
}

// A header is what the template is filled with. Whatever comes from the input
// is an identifier here, or a quoted string at the end of a line comment.
type header struct {
	Name, Macro, Source string
	Notes               []string
	ISA                 ir.ISA
	Threads, MaxThreads int
	HasState            bool

	BaseBytes, LaneBytes, StackBytes int

	Params []declaration // of the plain entry

	// The rest is for MLIR's C interface.
	Descriptors     []descriptor
	Fields          []string // of the struct of results
	Returns         string
	InterfaceParams []string
	Conditions      []string
}

type declaration struct{ Text, Comment string }

type descriptor struct {
	Name, Element string
	Rank          int
}

func (w *writer) header() []byte {
	h := &header{
		Name: w.prefix, Macro: strings.ToUpper(w.prefix), Source: w.Name, Notes: w.Notes,
		ISA: w.Target.ISA, Threads: max(w.Target.Threads, 1), MaxThreads: maxThreads, HasState: len(w.State) > 0,
		BaseBytes: w.baseBytes(), LaneBytes: w.laneBytes, StackBytes: roundUp(w.stack+w.functionStack, 1024), Returns: "void",
	}
	if w.returnsStruct() {
		h.InterfaceParams = []string{w.prefix + "_results *results"}
	}
	for _, p := range w.Args {
		name, access := fmt.Sprint("arg", p.Position), "const "
		if p.Written {
			access = ""
		}
		h.Params = append(h.Params, declaration{access + elementTypes[p.Type] + " *" + name, p.describe()})
		if p.Scalar {
			h.InterfaceParams = append(h.InterfaceParams, h.byValue(p.Type)+" "+name)
		} else {
			h.InterfaceParams = append(h.InterfaceParams, "const "+h.descriptor(p)+" *"+name)
		}
	}
	for _, p := range w.Results {
		name := fmt.Sprint("result", p.Position)
		h.Params = append(h.Params, declaration{elementTypes[p.Type] + " *" + name, p.describe()})
		switch {
		case w.returnsScalar():
			h.Returns = h.byValue(p.Type)
		case p.Scalar:
			h.Fields = append(h.Fields, elementTypes[p.Type]+" "+name)
		default:
			h.Fields = append(h.Fields, h.descriptor(p)+" "+name)
		}
	}
	var out bytes.Buffer
	functions := template.FuncMap{"join": strings.Join, "quote": strconv.QuoteToASCII}
	if err := template.Must(template.New("").Funcs(functions).Parse(headerTemplate)).Execute(&out, h); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// byValue returns the C type of a scalar in a register.
func (h *header) byValue(t ir.DType) string {
	half, ok := halves[t]
	if !ok {
		return elementTypes[t]
	}
	if !slices.Contains(h.Conditions, half.condition) {
		h.Conditions = append(h.Conditions, half.condition)
	}
	return half.name
}

// descriptor returns the name of the struct for a memref, and sees to it that it is declared.
func (h *header) descriptor(p Port) string {
	d := descriptor{fmt.Sprintf("%s_memref%d_%s", h.Name, len(p.Shape), p.Type), elementTypes[p.Type], len(p.Shape)}
	if !slices.Contains(h.Descriptors, d) {
		h.Descriptors = append(h.Descriptors, d)
	}
	return d.Name
}
