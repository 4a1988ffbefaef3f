package online

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Formulas is a summary written for people, without its guards.
type Formulas struct{ Inputs, State, Merge, Finish []string }

// A Namer writes expressions with a letter for each tensor, and without indices.
type Namer struct {
	names  map[*ir.Tensor]string
	inputs []*ir.Tensor
}

// NewNamer returns a namer that calls the outputs of the folds r1, r2 and so on.
func NewNamer(folds ...*ir.Stage) *Namer {
	n := &Namer{names: map[*ir.Tensor]string{}}
	for _, s := range folds {
		for _, out := range s.Outputs {
			n.names[out.Tensor] = fmt.Sprintf("r%d", len(n.names)+1)
		}
	}
	return n
}

func (n *Namer) name(t *ir.Tensor) string {
	const letters = "xyzuvw"
	if n.names[t] == "" {
		i := len(n.inputs)
		n.names[t] = string(letters[i%len(letters)]) + strings.Repeat("'", i/len(letters))
		n.inputs = append(n.inputs, t)
	}
	return n.names[t]
}

// Write returns e as a formula.
func (n *Namer) Write(e *ir.Expr) string { return n.write(e, "", nil) }

// write marks the values that the last block left by a prefix, and calls the
// accumulators and placeholders after the outputs of a step.
func (n *Namer) write(e *ir.Expr, earlier string, step *ir.Stage) string {
	return e.Format(func(e *ir.Expr) string {
		switch {
		case e.Op == ir.OpRead:
			return n.name(e.Tensor)
		case e.Op == ir.OpPrevious:
			return earlier + n.name(e.Tensor)
		case e.Op == ir.OpAcc && step != nil:
			return earlier + n.name(step.Outputs[e.Bits].Tensor)
		case e.Op == ir.OpParam && step != nil:
			return "right." + n.name(step.Outputs[e.Bits].Tensor)
		case e.Op == ir.OpConvert && (e.Args[0].Op == ir.OpRead || e.Args[0].Op == ir.OpPrevious) && n.counts(e.Args[0].Tensor):
			return n.write(e.Args[0], earlier, step)
		case e.Op == ir.OpAcc:
			return "acc"
		case e.Op == ir.OpNeg && (e.Args[0].Op < ir.OpAdd || e.Args[0].Op > ir.OpDiv):
			return "-" + n.write(e.Args[0], earlier, step)
		}
		return ""
	})
}

func (n *Namer) counts(t *ir.Tensor) bool { return strings.HasPrefix(n.names[t], string(roleCount)) }

// legend says which tensor each letter stands for.
func (n *Namer) legend() (lines []string) {
	for _, t := range n.inputs {
		lines = append(lines, n.names[t]+" = "+t.Name)
	}
	return lines
}

// Meanings says what each name stands for in an expression that has been written.
func (n *Namer) Meanings(e *ir.Expr, folds []*ir.Stage) []string {
	lines, read := n.legend(), (&ir.Stage{Outputs: []ir.Output{{Value: e}}}).Inputs()
	for _, s := range folds {
		for _, t := range read {
			if s.Defines(t) {
				lines = append(lines, fmt.Sprintf("%s = %s, the result of the fold at line %d", n.names[t], t.Name, s.Span().Line()))
			}
		}
	}
	return lines
}

// Formulas returns the derived state, merge and finish.
func (r *Result) Formulas() Formulas {
	var stages []*ir.Stage
	for _, f := range r.chain.folds {
		stages = append(stages, f.Stage)
	}
	n, all := NewNamer(stages...), Formulas{}
	shown := slices.DeleteFunc(slices.Clone(r.chain.state.slots), func(s *slot) bool { return slices.Contains([]role{roleMove, roleWatch, roleTally}, s.role) })
	for _, s := range shown {
		for _, out := range s.step.Stage.Outputs {
			n.names[out.Tensor] = out.Tensor.Name[strings.LastIndex(out.Tensor.Name, ":")+1:]
		}
	}
	for _, s := range shown {
		all.add(n, s)
	}
	for _, s := range stages {
		for _, out := range s.Outputs {
			all.Finish = append(all.Finish, n.name(out.Tensor)+" = "+n.Write(r.chain.book.Simplify(r.chain.results[out.Tensor].finish.Outputs[0].Value)))
		}
	}
	all.Inputs = n.legend()
	return all
}

// Describe returns the state and merge of a single fold.
func Describe(s *ir.Stage, combiners []*fold.Combiner, merge *properties.Mergeable) Formulas {
	n, all := NewNamer(s), Formulas{}
	all.add(n, &slot{step: properties.Step{Stage: s}, combiners: combiners, merge: merge})
	all.Inputs = n.legend()
	return all
}

func (f *Formulas) add(n *Namer, s *slot) {
	step := s.step.Stage
	for i, out := range step.Outputs {
		name := n.name(out.Tensor)
		switch {
		case s.role == rolePivot:
			f.State = append(f.State, fmt.Sprintf("%s = %s, the pivot", name, n.Write(s.shown)))
		case s.combiners == nil:
			f.State = append(f.State, fmt.Sprintf("%s steps to %s", name, n.write(out.Value, "", step)))
			if len(s.merge.Merge) > len(step.Outputs) {
				f.Merge = append(f.Merge, name+" as its declared summary says")
			} else {
				f.Merge = append(f.Merge, name+" = "+n.write(s.merge.Merge[i], "left.", step))
			}
		default:
			op, left, right := s.combiners[i].Op, "left."+name, "right."+name
			switch {
			case s.shown == nil:
			case s.shown.Op == ir.OpAdd || s.shown.Op == ir.OpSub:
				left, right = "move(left)", "move(right), where move(a) = "+n.write(s.shown, "a.", nil)
			default:
				left, right = n.write(s.shown, "left.", nil), n.write(s.shown, "right.", nil)
			}
			f.State = append(f.State, fmt.Sprintf("%s = %s of %s", name, foldName(op), n.Write(s.combiners[i].Term)))
			f.Merge = append(f.Merge, name+" = "+joined(op, left, right))
		}
	}
}

func foldName(op ir.Op) string {
	switch op {
	case ir.OpAdd:
		return "sum"
	case ir.OpMul:
		return "product"
	default:
		return op.String()
	}
}

func joined(op ir.Op, left, right string) string {
	return ir.Apply(op, ir.Acc(ir.F64, 0), ir.Param(ir.F64, 0)).Format(func(e *ir.Expr) string {
		return map[ir.Op]string{ir.OpAcc: left, ir.OpParam: right}[e.Op]
	})
}
