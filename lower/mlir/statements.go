package mlir

import "github.com/lawloom/lawloom/ir"

// siblings writes the loops and statements of a nest at a depth, as loops that carry its outputs.
func (t *tensors) siblings(statements []ir.Statement, depth int, outputs []*ir.Tensor) []string {
	for group := range ir.Siblings(statements, depth) {
		st, before := &group[0], t.names(outputs)
		switch {
		case len(st.Loops) > depth:
			l := st.Loops[depth]
			t.rename(outputs, t.loop(t.index(l.Lo), t.index(l.Hi), t.number(1), before, t.types(outputs), func(i string, states []string) []string {
				t.vars[depth] = i
				t.rename(outputs, states)
				return t.siblings(group, depth+1, outputs)
			}))
		case len(st.Where) > 0:
			stored := func() []string { t.statement(st); return t.names(outputs) }
			t.rename(outputs, t.branch(t.holds(st.Where, ""), t.types(outputs), stored, func() []string { return before }))
		default:
			t.statement(st)
		}
	}
	return t.names(outputs)
}

func (t *tensors) statement(st *ir.Statement) {
	t.stages++ // what an earlier statement read may have changed
	at, a := &point{stage: t.stages}, t.current[st.Tensor]
	index := each(st.Index, t.index)
	if st.Scatter != nil {
		index = each(st.Scatter.Args, func(i *ir.Expr) string { return t.respell(t.eval(i, at).name, "i64", "index") })
	}
	t.rename([]*ir.Tensor{st.Tensor}, []string{t.op("tensor.insert %s into %s[%s] : %s", t.eval(st.Value, at).name, a, list(index), a.typ())})
}
