package algebra_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Every form and summary that a test derives passes through a verifier here.

// A verifier takes stages in the order in which they run.
type verifier struct {
	defined map[*ir.Tensor]bool
	names   map[string]bool // which is all that tells tensors apart in an expression's key
	state   map[*ir.Tensor]bool
}

// verifierAfter returns one for stages that may read what some others read, but for what those define.
func verifierAfter(sources ...*ir.Stage) *verifier {
	v := &verifier{map[*ir.Tensor]bool{}, map[string]bool{}, map[*ir.Tensor]bool{}}
	for _, s := range sources {
		for _, in := range s.Inputs() {
			if !slices.ContainsFunc(sources, func(s *ir.Stage) bool { return s.Defines(in) }) {
				v.defined[in] = true
			}
		}
	}
	return v
}

func (v *verifier) add(stages ...*ir.Stage) error {
	for _, s := range stages {
		if err := v.stage(s); err != nil {
			return fmt.Errorf("%w, in\n%s", err, s)
		}
	}
	return nil
}

func (v *verifier) stage(s *ir.Stage) (err error) {
	if !s.IsRegular() {
		return errors.New("it is not regular")
	}
	for _, out := range s.Outputs {
		t := out.Tensor
		switch {
		case v.names[t.Name]:
			return fmt.Errorf("%s is defined twice", t.Name)
		case out.Value.Type != t.Type || out.Init != nil && out.Init.Type != t.Type:
			return fmt.Errorf("%s is given another type", t.Name)
		case out.Init == nil && (out.Value.UsesAcc() || s.Reductions() != 0):
			return fmt.Errorf("%s has no initial value", t.Name)
		}
		// Only a guard knows where the reads inside it are made.
		guarded := rules.Contains(out.Value, func(e *ir.Expr) bool { return e.Op == ir.OpGuard })
		ir.Walk(func(e *ir.Expr) { err = cmp.Or(err, v.expr(s, e, guarded)) }, out.Value, out.Init.Subst(out.Index))
		v.names[t.Name] = true
	}
	for _, out := range s.Outputs {
		v.defined[out.Tensor] = true
	}
	return err
}

func (v *verifier) expr(s *ir.Stage, e *ir.Expr, guarded bool) error {
	switch {
	case e.Op == ir.OpParam:
		return fmt.Errorf("%s is left of a law or a pivot", e)
	case e.Loops()&^s.AllLoops() != 0:
		return fmt.Errorf("%s uses a loop that is not there", e)
	case e.Op == ir.OpPrevious && !v.state[e.Tensor]:
		return fmt.Errorf("%s is no state", e)
	case e.Op == ir.OpRead && !v.defined[e.Tensor]:
		return fmt.Errorf("%s is read before it is defined", e)
	case e.Op != ir.OpRead && e.Op != ir.OpPrevious:
		return nil
	case len(e.Index) != len(e.Tensor.Shape):
		return fmt.Errorf("%s has the wrong rank", e)
	}
	for d, index := range e.Index {
		lo, hi, known := index.Range(s.Bounds)
		if size := e.Tensor.Shape[d]; known && !guarded && size.IsFixed() && (lo < 0 || hi >= size.Const) {
			return fmt.Errorf("%s is out of bounds", e)
		}
	}
	return nil
}

// defines says which result of the source, or which tensor of a guard, is missing.
func (v *verifier) defines(guarded []*ir.Tensor, sources ...*ir.Stage) error {
	wanted := slices.Clone(guarded)
	for _, s := range sources {
		for _, out := range s.Outputs {
			wanted = append(wanted, out.Tensor)
		}
	}
	if i := slices.IndexFunc(wanted, func(t *ir.Tensor) bool { return !v.defined[t] }); i >= 0 {
		return fmt.Errorf("%s is never defined", wanted[i].Name)
	}
	return nil
}

func verifyForm(source *ir.Stage, form algebra.Form) error {
	if slices.ContainsFunc(form.Guard, func(s *ir.Stage) bool { return !slices.Contains(form.Stages, s) }) {
		return errors.New("a stage of the guard is not one of the form")
	}
	v := verifierAfter(source)
	return cmp.Or(v.add(form.Stages...), v.defines(form.Finite, source))
}

func verifySummary(c *algebra.Chain) error {
	sources := slices.Concat(c.Folds, c.Between)
	v, joined := verifierAfter(sources...), verifierAfter(sources...)
	var steps []*ir.Stage
	for _, step := range c.Summary.Steps {
		if s := step.Stage; step.Axis >= 0 && (!s.Reductions().Has(step.Axis) || !s.Loops[step.Axis].Hi.Equal(c.Folds[0].Loops[c.Axes[0]].Hi)) {
			return fmt.Errorf("%s does not fold the axis", s.Name())
		}
		for _, out := range step.Stage.Outputs {
			v.state[out.Tensor] = true
		}
		steps = append(steps, step.Stage)
	}
	err := v.add(steps...)
	clear(v.state) // there is no earlier block to the finish
	err = cmp.Or(err, v.add(c.Summary.Finish...), v.defines(c.Summary.Finite, c.Folds...))
	if join := c.Summary.Join; join != nil {
		for _, s := range join.State {
			joined.defined[s.Left], joined.defined[s.Right] = true, true
		}
		err = cmp.Or(err, joined.add(join.Stages...), joined.add(c.Summary.Finish...))
	}
	return err
}

// formsOf returns the forms that the prelude gives, verified.
func formsOf(t testing.TB, s *ir.Stage) []algebra.Form {
	t.Helper()
	forms := algebra.New(properties.Prelude()).Forms(s)
	for _, form := range forms {
		if err := verifyForm(s, form); err != nil {
			t.Fatalf("%s: %v", form.Name, err)
		}
	}
	return forms
}

// chainsOf returns the chains of a graph, verified.
func chainsOf(t testing.TB, theory *properties.Theory, g *ir.Graph) []*algebra.Chain {
	t.Helper()
	chains := algebra.New(theory).Chains(g)
	for _, c := range chains {
		if c.Summary == nil {
			continue
		}
		if err := verifySummary(c); err != nil {
			t.Fatal(err)
		}
	}
	return chains
}

func TestTheVerifierRefusesBrokenStages(t *testing.T) {
	source := einsum(ir.I32, ir.OpAdd, ir.OpMul, "il", "ij", "jk", "kl")
	changed := func(change func(*ir.Expr) *ir.Expr) func([]*ir.Stage) []*ir.Stage {
		return func(s []*ir.Stage) []*ir.Stage {
			return []*ir.Stage{s[0], s[1].Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return change(e) })}
		}
	}
	for want, breaks := range map[string]func([]*ir.Stage) []*ir.Stage{
		"before it is defined": func(s []*ir.Stage) []*ir.Stage { return []*ir.Stage{s[1], s[0]} },
		"defined twice":        func(s []*ir.Stage) []*ir.Stage { return []*ir.Stage{s[0], s[0], s[1]} },
		"never defined":        func(s []*ir.Stage) []*ir.Stage { return s[:1] },
		"left of a law":        changed(func(e *ir.Expr) *ir.Expr { return op("add", e, ir.Param(e.Type, 0)) }),
		"out of bounds":        changed(func(e *ir.Expr) *ir.Expr { return e.Subst([]ir.Affine{ir.Var(0).Plus(1), ir.Var(1), ir.Var(2)}) }),
	} {
		form := formsOf(t, source)[0]
		form.Stages = breaks(form.Stages)
		if err := verifyForm(source, form); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
