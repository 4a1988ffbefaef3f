package upstream

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
)

// A Type is the type of an argument or a result.
type Type struct {
	Elem   ir.DType
	Shape  []int // -1 for a dynamic size
	Scalar bool
}

// A Signature is the type of a function.
type Signature struct{ Args, Results []Type }

var (
	functionHeader = regexp.MustCompile(`function_type = \((.*?)\) -> (\(.*?\)|\S+), .*?sym_name = "([^"]*)"`)
	boundaryType   = regexp.MustCompile(`^(?:(tensor|memref)<((?:[\d?]+x)*))?(\w+)>?$`)
)

// Signatures returns the functions of a module that [Run] can call, by name.
func Signatures(t testing.TB, text string) map[string]Signature {
	t.Helper()
	generic, err := Opt(t, text, "--mlir-print-op-generic", "--mlir-print-local-scope")
	must(t, err)
	signatures := map[string]Signature{}
	for _, header := range functionHeader.FindAllStringSubmatch(generic, -1) {
		args, argsOK := parseTypes(header[1])
		results, resultsOK := parseTypes(strings.Trim(header[2], "()"))
		if argsOK && resultsOK {
			signatures[header[3]] = Signature{args, results}
		}
	}
	return signatures
}

func parseTypes(list string) (types []Type, ok bool) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		match := boundaryType.FindStringSubmatch(word)
		if match == nil || elementTypes[match[3]].elem == 0 {
			return nil, false
		}
		t := Type{Elem: elementTypes[match[3]].elem, Scalar: match[1] == ""}
		for size := range strings.FieldsSeq(strings.ReplaceAll(match[2], "x", " ")) {
			n, err := strconv.Atoi(size)
			if err != nil {
				n = -1
			}
			t.Shape = append(t.Shape, n)
		}
		types = append(types, t)
	}
	return types, true
}

var elementTypes = map[string]struct {
	elem ir.DType
	c    string
}{
	"i1": {ir.I1, "int8_t"}, "i8": {ir.I8, "int8_t"}, "i16": {ir.I16, "int16_t"}, "i32": {ir.I32, "int32_t"},
	"i64": {ir.I64, "int64_t"}, "index": {ir.I64, "int64_t"},
	"f16": {ir.F16, "_Float16"}, "bf16": {ir.BF16, "__bf16"}, "f32": {ir.F32, "float"}, "f64": {ir.F64, "double"},
}

// c returns the C type of a scalar, or of a memref's descriptor.
func (t Type) c() string {
	if t.Scalar {
		return elementTypes[t.Elem.String()].c
	}
	return fmt.Sprintf("struct { char *base, *data; int64_t offset, dims[%d]; }", 2*len(t.Shape))
}

func (t Type) admits(a *ir.Array) bool {
	if a.Type != t.Elem || len(a.Shape) != len(t.Shape) {
		return false
	}
	for d, size := range t.Shape {
		if size >= 0 && size != a.Shape[d] {
			return false
		}
	}
	return true
}
