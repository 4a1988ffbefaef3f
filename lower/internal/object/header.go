package object

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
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

var symbolName = regexp.MustCompile(`\(s(\d+)\)|\bs(\d+)`)

// spell writes sizes with the names of the entries' parameters.
func spell(sizes any) string { return symbolName.ReplaceAllString(fmt.Sprint(sizes), "size$1$2") }

// describe returns the array's type much as MLIR writes it, and its name.
func (p array) describe() string {
	var text strings.Builder
	for _, size := range p.Sizes {
		if size.IsFixed() {
			fmt.Fprintf(&text, "%sx", size)
		} else {
			fmt.Fprintf(&text, "[%s]x", spell(size))
		}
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

	Sizes   []declaration // the first parameters of the entries, if there are symbols
	Assumes []string
	Memory  int
	Params  []declaration // the other ones of the plain entry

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
		BaseBytes: w.baseBytes().Const, LaneBytes: w.laneBytes.Const, Memory: w.Memory, StackBytes: roundUp(w.stack+w.functionStack, 1024), Returns: "void",
	}
	h.Sizes, h.Assumes = w.sizeParams(), w.assumptions()
	if w.returnsStruct() {
		h.InterfaceParams = []string{w.prefix + "_results *results"}
	}
	for _, p := range w.args {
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
	for _, p := range w.results {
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

func (w *writer) sizeParams() (params []declaration) {
	for id := range w.Code.Symbols {
		arg, dim := w.origin(id)
		a := w.args[arg]
		comment := fmt.Sprintf("dimension %d of arg%d", dim, a.Position)
		if dim < len(a.SizeNames) && a.SizeNames[dim] != "" {
			comment += fmt.Sprintf(", %+q", a.SizeNames[dim])
		}
		params = append(params, declaration{"int64_t " + spell(ir.Symbol(id)), comment})
	}
	return params
}

// assumptions returns those that use only the symbols which a call gives, as inequalities without a minus.
func (w *writer) assumptions() (list []string) {
	for _, a := range w.Code.Assumes {
		given, more := true, ir.Fixed(max(a.Const, 0))
		a.EachSymbol(func(id int) { given = given && id < w.Code.Symbols })
		for _, t := range a.Terms {
			if t.Coef > 0 {
				more.Terms = append(more.Terms, t)
			}
		}
		if given && !a.IsFixed() {
			list = append(list, spell(more.Sub(a))+" <= "+spell(more))
		}
	}
	return list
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
func (h *header) descriptor(p array) string {
	d := descriptor{fmt.Sprintf("%s_memref%d_%s", h.Name, len(p.Sizes), p.Type), elementTypes[p.Type], len(p.Sizes)}
	if !slices.Contains(h.Descriptors, d) {
		h.Descriptors = append(h.Descriptors, d)
	}
	return d.Name
}
