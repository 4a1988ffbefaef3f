package splice

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// generic writes a linalg.generic with one output.
func (w *laneWriter) generic(name string, loops int, maps [][]ir.Affine, ins []*syntax.Value, out *syntax.Value, body string) string {
	var spelled, iterators, names, types []string
	for _, m := range maps {
		spelled = append(spelled, fmt.Sprintf("affine_map<(%s) -> (%s)>", indexText(ir.Vars(loops)), indexText(m)))
	}
	for id := range loops {
		if iterators = append(iterators, `"reduction"`); ir.LoopsOf(maps[len(ins)]...).Has(id) {
			iterators[id] = `"parallel"`
		}
	}
	for _, v := range ins {
		names, types = append(names, v.Name), append(types, v.Type.String())
	}
	return w.define(name, "linalg.generic {indexing_maps = [%s], iterator_types = [%s]} ins(%s : %s) outs(%s : %s) {\n%s} -> %[6]s",
		strings.Join(spelled, ", "), strings.Join(iterators, ", "), strings.Join(names, ", "), strings.Join(types, ", "), out.Name, out.Type, body)
}

func indexText(index []ir.Affine) string {
	list := make([]string, len(index))
	for i, a := range index {
		list[i] = a.String()
	}
	return strings.Join(list, ", ")
}

// bodyBy returns a block that applies an operator to the running value and an element.
func (w *laneWriter) bodyBy(operator ir.Op) string {
	return fmt.Sprintf("^bb0(%[1]s: %[4]s, %[2]s: %[4]s):\n  %[3]s = %[5]s %[2]s, %[1]s : %[4]s\n  linalg.yield %[3]s : %[4]s\n",
		w.fresh(), w.fresh(), w.fresh(), w.lanes.typ.Elem, translate.ArithName(operator, w.identity.Type))
}

var (
	valueName = regexp.MustCompile(`%[\w$.-]+`)
	promise   = regexp.MustCompile(`\b(fastmath|overflow)<[^>]*>`)
	lineStart = regexp.MustCompile(`\r?\n[ \t]*`)
)

// bodyOf returns the block of a Linalg op without flags. Its values get new names, since it may move past their namesakes.
func (w *laneWriter) bodyOf(r *reduction) string {
	block := r.op.Regions[0][0]
	if block.Args[0].Name == "" { // as in linalg.reduce { arith.addf }
		return w.bodyBy(translate.Operator(block.Ops[0].Name))
	}
	renamed := map[string]string{}
	rename := func(values []*syntax.Value) {
		for _, v := range values {
			group, _, _ := strings.Cut(v.Name, "#")
			renamed[group] = w.fresh()
		}
	}
	rename(block.Args)
	var args []string
	for _, v := range block.Args {
		args = append(args, v.Name+": "+v.Type.String())
	}
	text := "^bb0(" + strings.Join(args, ", ") + "):\n"
	for _, op := range block.Ops {
		for inner := range op.Tree {
			rename(inner.Results)
		}
		text += "  " + lineStart.ReplaceAllString(textOf(op.Span), "\n  ") + "\n"
	}
	return valueName.ReplaceAllStringFunc(promise.ReplaceAllString(text, "$1<none>"), func(name string) string {
		if renamed[name] != "" {
			return renamed[name]
		}
		return name
	})
}
