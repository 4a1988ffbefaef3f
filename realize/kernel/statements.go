package kernel

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// statementsOf returns a loop nest as written.
func (s *Set) statementsOf(n *dataflow.Node) *polyhedral.Schedule {
	key := version{n, n.Version}
	if s.statements[key] == nil {
		s.statements[key] = polyhedral.New(n.Stage, s.codeOf)
	}
	return s.statements[key]
}

// codeOf states a statement as a step from the old value of its element, and asks the algebra for its merge.
func (s *Set) codeOf(st *ir.Statement) polyhedral.Code {
	t, old := st.Value.Type, st.Element()
	step := st.Value.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Key() == old.Key() {
			return ir.Acc(t, 0)
		}
		return e
	})
	fold := &ir.Stage{
		Loops: ir.Box(ir.Shape(slices.Repeat([]int{2}, len(st.Loops))...)...), Sources: []ir.Source{st.Source},
		Outputs: []ir.Output{{Tensor: &ir.Tensor{Type: t}, Value: step, Init: ir.Const(t, 0)}},
	}
	var code polyhedral.Code
	reorders := s.Graph.Contracts.Of(fold).Reorders()
	if facts := s.Graph.Algebra.Of(fold); st.Scatter == nil && step.UsesAcc() && facts.Mergeable != nil && facts.Reorderable.Loops == fold.AllLoops() && (reorders || facts.Mergeable.Exact) {
		code.Identity, code.Merge = facts.Mergeable.Identity[0], s.Graph.Primitives(facts.Mergeable.Merge[0])
	}
	if reorders {
		fold.Outputs[0].Value = dataflow.AsSum(step)
		step = dataflow.FuseProducts(fold).Outputs[0].Value
	}
	if st.Scatter != nil {
		code.Row = polyhedral.RowOf(st, s.Graph.Primitives)
	}
	widest := 4
	code.Step = s.Graph.Primitives(step)
	ir.Walk(func(e *ir.Expr) { widest = max(widest, e.Type.Size()) }, code.Step)
	code.MaxLanes = s.isa.VectorBytes() / widest
	return code
}

// A Transformation is what a step does to the loops around a statement.
type Transformation func(*polyhedral.Schedule, *polyhedral.Statement, directive.Step) (*polyhedral.Schedule, error)

// StatementOf returns the kernel's statement of that name, or nil.
func (k *Kernel) StatementOf(name string) *polyhedral.Statement {
	if k.Statements == nil {
		return nil
	}
	return k.Statements.Find(name)
}

// Transform takes a step on a statement, or says why it is not legal and changes nothing.
func (k *Kernel) Transform(s *polyhedral.Statement, step directive.Step, do Transformation) error {
	next, err := do(k.Statements, s, step)
	if err != nil {
		return err
	}
	for _, changed := range next.Statements {
		if first := changed.Band(); first < changed.Depth() && !slices.Contains(k.Statements.Statements, changed) {
			_, value := changed.Store()
			box := k.set.BoxOf(changed, value, first)
			if err := box.Allows(box.Shape); err != nil {
				return err
			}
		}
	}
	k.Statements, k.Log = next, append(slices.Clip(k.Log), step)
	return nil
}
