package programs

import (
	"fmt"
	"strings"
)

// A nest writes programs whose loops are no plain map or fold.
type nest struct {
	name  string
	write func(drawer) string
}

var nests = []nest{{"triangle", drawer.triangle}, {"sweeps", drawer.sweeps}}

// inArrays returns a function of some arrays of one shape. In its body, M stands for their type and T for that of an element.
func (d drawer) inArrays(body string, names []string, shape ...int) string {
	element := []string{"f32", "f64"}[d.IntN(2)]
	array := fmt.Sprintf("memref<%sx%s>", strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "x"), element)
	text := fmt.Sprintf("func.func @main(%s: M) {\n%s\nreturn\n}\n", strings.Join(names, ": M, "), body)
	return strings.NewReplacer(": M", ": "+array, ": T", ": "+element).Replace(text)
}

// triangle updates a part of a matrix that a diagonal bounds, by products or by the least of sums.
func (d drawer) triangle() string {
	n := d.size(24, 700)
	upTo, from := func(v string) string { return "0 to affine_map<(i) -> (i)>(" + v + ")" }, func(v string) string { return fmt.Sprintf("affine_map<(i) -> (i)>(%s) to %d", v, n) }
	whole := fmt.Sprint("0 to ", n)
	bounds := [][2]string{{upTo("%i"), whole}, {from("%i"), whole}, {whole, upTo("%i")}, {upTo("%i"), upTo("%j")}, {whole, from("%j")}}[d.IntN(5)]
	ops := [][2]string{{"mulf", "addf"}, {"mulf", "subf"}, {"addf", "minimumf"}}[d.IntN(3)]
	left, right := []string{"%i, %k", "%k, %i"}[d.IntN(2)], []string{"%k, %j", "%j, %k"}[d.IntN(2)]
	return d.inArrays(fmt.Sprintf(`affine.for %%i = %s {
affine.for %%j = %s {
affine.for %%k = %s {
%%x = affine.load %%a[%s] : M
%%y = affine.load %%b[%s] : M
%%old = affine.load %%c[%%i, %%j] : M
%%term = arith.%s %%x, %%y : T
%%new = arith.%s %%old, %%term : T
affine.store %%new, %%c[%%i, %%j] : M
} } }`, whole, bounds[0], bounds[1], left, right, ops[0], ops[1]), []string{"%a", "%b", "%c"}, n, n)
}

// sweeps replaces each element by the mean of some neighbours, from one array to the other and back, several times.
func (d drawer) sweeps() string {
	shape, count := make([]int, 1+d.IntN(3)), 2+d.IntN(6)
	for i := range shape {
		shape[i] = d.size([]int{512, 16, 8}[len(shape)-1], []int{1 << 18, 1500, 160}[len(shape)-1])
	}
	var body strings.Builder
	fmt.Fprintf(&body, "%%weight = arith.constant %f : T\naffine.for %%t = 0 to %d {\n", 1/float64(count), d.size(2, 24))
	for _, arrays := range [][2]string{{"%a", "%b"}, {"%b", "%a"}} {
		index := func(reach int) string {
			var terms []string
			for l := range shape {
				terms = append(terms, fmt.Sprintf("%%i%d + %d", l, d.IntN(2*reach+1)-reach))
			}
			return strings.Join(terms, ", ")
		}
		for l, size := range shape {
			fmt.Fprintf(&body, "affine.for %%i%d = 1 to %d {\n", l, size-1)
		}
		fmt.Fprintf(&body, "%%s0 = affine.load %s[%s] : M\n", arrays[0], index(0))
		for i := 1; i < count; i++ {
			fmt.Fprintf(&body, "%%x%[1]d = affine.load %[2]s[%[3]s] : M\n%%s%[1]d = arith.addf %%s%[4]d, %%x%[1]d : T\n", i, arrays[0], index(1), i-1)
		}
		fmt.Fprintf(&body, "%%mean = arith.mulf %%s%d, %%weight : T\naffine.store %%mean, %s[%s] : M\n%s\n", count-1, arrays[1], index(0), strings.Repeat("}", len(shape)))
	}
	return d.inArrays(body.String()+"}", []string{"%a", "%b"}, shape...)
}
