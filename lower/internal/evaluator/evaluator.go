// Package evaluator runs loop IR one lane at a time, as its documentation reads.
//
// Generated code is tested against it. It also packs the constants of an object
// whose code this machine cannot run.
package evaluator

import (
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/loop"
)

type evaluator struct {
	memory map[*loop.Buffer]*ir.Array
	vars   []int
	values map[*loop.Value][]uint64
}

// Run runs statements on some buffers' memory. Any other buffer but a constant starts as zeros.
func Run(b loop.Block, memory map[*loop.Buffer][]byte) error {
	e := &evaluator{memory: map[*loop.Buffer]*ir.Array{}, values: map[*loop.Value][]uint64{}}
	for buffer, data := range memory {
		e.memory[buffer] = &ir.Array{Type: buffer.Type, Data: data}
	}
	return e.block(b)
}

func (e *evaluator) array(b *loop.Buffer) *ir.Array {
	switch {
	case e.memory[b] != nil:
	case b.Kind == loop.Constant:
		e.memory[b] = &ir.Array{Type: b.Type, Data: b.Data}
	default:
		e.memory[b] = ir.NewArray(b.Type, b.Len)
	}
	return e.memory[b]
}

func (e *evaluator) set(id, value int) {
	for len(e.vars) <= id {
		e.vars = append(e.vars, 0)
	}
	e.vars[id] = value
}

func (e *evaluator) index(a ir.Affine) int { return a.Eval(e.vars) }

func (e *evaluator) active(mask *loop.Value, lane int) bool {
	return mask == nil || e.values[mask][lane] != 0
}

func (e *evaluator) block(b loop.Block) error {
	for _, s := range b {
		if err := e.stmt(s); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) stmt(s loop.Stmt) error {
	switch s := s.(type) {
	case *loop.Value:
		e.values[s] = e.value(s)
	case *loop.Let:
		var of []int
		for _, a := range s.Of {
			of = append(of, e.index(a))
		}
		switch {
		case s.From != nil:
			e.set(s.Var, int(e.values[s.From][0]))
		case s.Op == ir.OpMin:
			e.set(s.Var, slices.Min(of))
		default:
			e.set(s.Var, slices.Max(of))
		}
	case *loop.Store:
		to, at := e.array(s.Buffer), e.index(s.Offset)
		for lane, bits := range e.values[s.Value] {
			if e.active(s.Mask, lane) && (lane == 0 || s.Stride != 0) {
				to.SetBits(at+lane*s.Stride, bits)
			}
		}
	case *loop.For:
		return e.loop(s)
	case *loop.If:
		fails := slices.ContainsFunc(s.Conds, func(a ir.Affine) bool { return e.index(a) < 0 })
		if fails || s.Any != nil && !slices.Contains(e.values[s.Any], 1) {
			return e.block(s.Else)
		}
		return e.block(s.Then)
	case *loop.Fail:
		return diag.Errorf(s.Span, "%s", s.Message)
	}
	return nil
}

func (e *evaluator) loop(f *loop.For) error {
	for _, c := range f.Carries {
		e.values[c.State] = e.values[c.Init]
	}
	for i, hi := e.index(f.Lo), e.index(f.Hi); i < hi; i++ {
		e.set(f.Var, i)
		if err := e.block(f.Body); err != nil {
			return err
		}
		var next [][]uint64
		for _, c := range f.Carries {
			next = append(next, e.values[c.Next])
		}
		for j, c := range f.Carries {
			e.values[c.State] = next[j]
		}
	}
	return nil
}

func (e *evaluator) value(v *loop.Value) []uint64 {
	lanes, at := make([]uint64, v.Type.Lanes), e.index(v.Offset)
	var from *ir.Array
	if v.Buffer != nil {
		from = e.array(v.Buffer)
	}
	args, operands := make([][]uint64, len(v.Args)), make([]uint64, len(v.Args))
	for i, arg := range v.Args {
		args[i] = e.values[arg]
	}
	for lane := range lanes {
		switch {
		case !e.active(v.Mask, lane), v.Kind == loop.Prefix && lane >= at:
		case v.Kind == loop.Prefix:
			lanes[lane] = 1
		case v.Kind == loop.Splat:
			lanes[lane] = v.Bits
		case v.Kind == loop.Ramp:
			lanes[lane] = v.Type.Elem.FromInt(int64(at + lane*v.Stride))
		case v.Kind == loop.Load:
			lanes[lane] = from.Bits(at + lane*v.Stride)
		case v.Kind == loop.Gather:
			lanes[lane] = from.Bits(at + int(args[0][lane]))
		case v.Kind == loop.Shuffle:
			lanes[lane] = args[v.Pick[lane]/v.Type.Lanes][v.Pick[lane]%v.Type.Lanes]
		default:
			for i, arg := range args {
				operands[i] = arg[lane]
			}
			lanes[lane] = interp.Apply(v.Op, v.Type.Elem, v.Args[0].Type.Elem, operands...)
		}
	}
	return lanes
}
