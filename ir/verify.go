package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Verify returns an error if the graph breaks a rule that every pass relies on:
// a tensor has a name of its own and is defined once, before it is read; types and
// ranks agree; and each variable is that of a loop around it.
func (g *Graph) Verify() error {
	v := &verifier{named: map[string]*Tensor{}}
	for _, port := range g.Args {
		v.define(port.Tensor)
	}
	for _, s := range g.Stages {
		if v.stage(s); v.err != nil {
			return fmt.Errorf("stage %s: %w", s.Name(), v.err)
		}
	}
	unclaimed := g.Producers()
	for _, port := range g.Results {
		v.require(unclaimed[port.Tensor] != nil, "the result %s is repeated, or no stage computes it", port.Tensor.Name)
		delete(unclaimed, port.Tensor)
	}
	return v.err
}

type verifier struct {
	named map[string]*Tensor // those that may be read
	err   error
}

func (v *verifier) require(holds bool, format string, args ...any) {
	if !holds {
		v.err = errors.Join(v.err, fmt.Errorf(format, args...))
	}
}

func (v *verifier) define(t *Tensor) {
	v.require(v.named[t.Name] == nil, "%s is defined twice", t.Name)
	v.named[t.Name] = t
}

func (v *verifier) stage(s *Stage) {
	for _, out := range s.Outputs {
		if out.Init != nil {
			v.value(out.Init, out.Tensor.Type, len(out.Tensor.Shape), nil)
		}
	}
	for _, out := range s.Outputs {
		v.define(out.Tensor)
	}
	if s.IsNest() {
		v.require(len(s.Loops)+len(s.Checks) == 0, "a nest has loops or checks of its own")
		v.require(slices.IsSortedFunc(s.Statements, func(a, b Statement) int { return slices.Compare(a.Place, b.Place) }), "statements are out of order")
		for _, st := range s.Statements {
			v.require(s.Defines(st.Tensor), "%s is stored, and is no output", st.Tensor.Name)
			v.require(len(st.Place) == len(st.Loops)+1, "the place %v is not that of %d loops", st.Place, len(st.Loops))
			v.scope(len(st.Loops), st.Where...)
			index := st.Index
			if e := st.Scatter; e != nil {
				v.require(e.Op == OpGather && e.Tensor == st.Tensor && len(index) == 0, "%s is not the place of a scatter to %s", e, st.Tensor.Name)
				v.value(e, st.Tensor.Type, len(st.Loops), nil)
				index = make([]Affine, len(e.Args))
			}
			v.store(st.Loops, st.Tensor, index, st.Value, nil)
		}
		return
	}
	for _, out := range s.Outputs {
		v.store(s.Loops, out.Tensor, out.Index, out.Value, s.Outputs)
	}
	for _, check := range s.Checks {
		v.value(check.Cond, I1, len(s.Loops), s.Outputs)
	}
}

func (v *verifier) store(loops []Loop, t *Tensor, index []Affine, value *Expr, accs []Output) {
	for depth, l := range loops {
		v.scope(depth, l.Lo, l.Hi)
	}
	v.require(len(index) == len(t.Shape), "%s is stored with rank %d", t.Name, len(index))
	v.scope(len(loops), index...)
	v.value(value, t.Type, len(loops), accs)
}

func (v *verifier) scope(loops int, index ...Affine) {
	v.require(LoopsOf(index...)>>loops == 0, "%v has a variable outside its %d loops", index, loops)
}

// value checks an expression of a type, in which [Acc] may name some outputs.
func (v *verifier) value(root *Expr, t DType, loops int, accs []Output) {
	v.require(root.Type == t, "a value of %s stands for one of %s", root.Type, t)
	Walk(func(e *Expr) {
		v.scope(loops, e.Index...)
		switch e.Op {
		case OpAcc:
			v.require(int(e.Bits) < len(accs) && accs[e.Bits].Tensor.Type == e.Type, "%s is no output's", e)
		case OpRead, OpGather:
			if t := e.Tensor; (t.Data != nil || t.Elided) && v.named[t.Name] == nil {
				v.define(t)
			}
			v.require(v.named[e.Tensor.Name] == e.Tensor, "%s is read before it is defined", e.Tensor.Name)
			v.require(len(e.Index)+len(e.Args) == len(e.Tensor.Shape), "%s is read with another rank than its own", e.Tensor.Name)
		}
	}, root)
}
