package mlir

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/mlir/internal/splice"
)

// Loops returns the code of a program that computes a region. Its parallel loops
// become scf.parallel. One that has private buffers is dealt out to a number of
// workers, each with buffers of its own, so that nothing is allocated in a loop.
func Loops(r *Region, p *loop.Program, workers int) (Code, error) {
	if err := p.Verify(); err != nil {
		return Code{}, err
	}
	l := &loops{writer: newWriter(r.Prefix), program: p, workers: max(workers, 1), values: map[*loop.Value]value{}, buffers: map[*loop.Buffer]flat{}, apart: map[*loop.Buffer]flat{}}
	l.mark = " {" + splice.ScheduledMark + "}"
	if err := l.bindSizes(r); err != nil {
		return Code{}, err
	}
	kernels := slices.Concat(p.Prologue, p.Body)
	finish := l.openBuffers(r, kernels)
	for i := range kernels {
		if own := serialBuffers(kernels[i : i+1]); len(own) > 0 {
			l.lend(own, l.number(0))
		}
		l.block(kernels[i : i+1])
	}
	finish()
	l.code.Body = l.String() + l.frees
	return l.code, nil
}

type loops struct {
	*writer
	program *loop.Program
	workers int
	values  map[*loop.Value]value
	buffers map[*loop.Buffer]flat
	arena   flat
	apart   map[*loop.Buffer]flat // for each private buffer of a dynamic length, the bytes of all the workers' copies
	code    Code
	frees   string // of the scratch that has a dynamic size
}

func (l *loops) block(b loop.Block) {
	for _, s := range b {
		switch s := s.(type) {
		case *loop.Value:
			l.values[s] = l.value(s)
		case *loop.Let:
			l.let(s)
		case *loop.Store:
			l.store(s)
		case *loop.Prefetch:
			locality := 3
			if s.Far {
				locality = 2
			}
			b := l.buffers[s.Buffer]
			l.line("memref.prefetch %s[%s], read, locality<%d>, data : %s", b.name, l.index(s.Offset), locality, b.typ)
		case *loop.For:
			if s.Parallel {
				l.parallel(s)
			} else {
				l.serial(s)
			}
		case *loop.If:
			l.conditional(s)
		case *loop.Fail:
			l.assert(l.splat(typ{elem: ir.I1}, 0).name, s.Message)
		}
	}
}

func (l *loops) let(s *loop.Let) {
	if s.From != nil {
		x := l.values[s.From]
		l.vars[s.Var], l.natural[s.Var] = l.pure("arith.index_cast %s : i64 to index", l.pure("vector.reduction <or>, %s : %s into i64", x, x.typ)), true
		return
	}
	name, natural := l.index(s.Of[0]), l.isNatural(s.Of[0])
	for _, a := range s.Of[1:] {
		name = l.indexOp(strings.TrimPrefix(s.Op.Spellings(ir.I64)[0], "arith."), name, l.index(a))
		natural = natural && l.isNatural(a) || s.Op == ir.OpMax && (natural || l.isNatural(a))
	}
	l.vars[s.Var], l.natural[s.Var] = name, natural
}

func (l *loops) serial(f *loop.For) {
	types := each(f.Carries, func(c loop.Carry) string { return typeOf(c.State).String() })
	carry := func(names []string) {
		for i, c := range f.Carries {
			l.values[c.State] = value{names[i], typeOf(c.State)}
		}
	}
	inits := each(f.Carries, func(c loop.Carry) string { return l.values[c.Init].name })
	carry(l.loop(l.index(f.Lo), l.index(f.Hi), l.number(1), inits, types, func(i string, states []string) []string {
		carry(states)
		l.iteration(f, i)
		return each(f.Carries, func(c loop.Carry) string { return l.values[c.Next].name })
	}))
}

func (l *loops) iteration(f *loop.For, i string) {
	l.vars[f.Var], l.natural[f.Var] = i, l.isNatural(f.Lo)
	l.block(f.Body)
}

func (l *loops) parallel(f *loop.For) {
	marked := func(lo, hi string, body func(i string)) {
		i := l.name()
		l.line("scf.parallel (%s) = (%s) to (%s) step (%s) {", i, lo, hi, l.number(1))
		l.loopBody(func() { body(i) })
	}
	tasks, workers := f.Hi.Sub(f.Lo), l.workers
	if tasks.IsFixed() {
		workers = min(workers, tasks.Const)
	}
	switch {
	case tasks.Equal(ir.Fixed(1)):
		l.lend(privateBuffers(f.Body), l.number(0))
		l.iteration(f, l.index(f.Lo))
	case len(privateBuffers(f.Body)) == 0:
		marked(l.index(f.Lo), l.index(f.Hi), func(i string) { l.iteration(f, i) })
	default:
		marked(l.number(0), l.number(workers), func(worker string) {
			l.lend(privateBuffers(f.Body), worker)
			if !f.Lo.Equal(ir.Affine{}) {
				worker = l.plus(worker, l.index(f.Lo))
			}
			l.loop(worker, l.index(f.Hi), l.number(workers), nil, nil, func(i string, _ []string) []string {
				l.iteration(f, i)
				return nil
			})
		})
	}
}

func (l *loops) conditional(s *loop.If) {
	if s.Any == nil && len(s.Conds) == 0 {
		l.block(s.Then)
		return
	}
	some := ""
	if s.Any != nil {
		some = l.some(l.values[s.Any])
	}
	side := func(b loop.Block) func() []string {
		return func() []string { l.block(b); return nil }
	}
	if len(s.Else) == 0 {
		l.branch(l.holds(s.Conds, some), nil, side(s.Then), nil)
	} else {
		l.branch(l.holds(s.Conds, some), nil, side(s.Then), side(s.Else))
	}
}

// some returns whether any lane of a mask is true.
func (l *loops) some(mask value) string {
	return l.pure("vector.reduction <or>, %s : %s into i1", mask, mask.typ)
}

func typeOf(v *loop.Value) typ { return typ{v.Type.Elem, v.Type.Lanes} }

func (l *loops) value(v *loop.Value) value {
	t, args := typeOf(v), each(v.Args, func(arg *loop.Value) value { return l.values[arg] })
	switch v.Kind {
	case loop.Splat:
		return l.splat(t, v.Bits)
	case loop.Ramp:
		if v.Offset.IsFixed() {
			return l.ramp(t, v.Offset.Const, v.Stride)
		}
		return l.plain(ir.OpAdd, l.fromIndex(l.index(v.Offset.Plus(-v.Offset.Const)), t), l.ramp(t, v.Offset.Const, v.Stride))
	case loop.Prefix:
		if v.Offset.IsFixed() {
			return l.table(t, func(lane int) uint64 { return uint64(min(max(v.Offset.Const-lane, 0), 1)) })
		}
		count := l.indexOp("maxsi", l.indexOp("minsi", l.index(v.Offset), l.number(t.lanes)), l.number(0))
		return value{l.pure("vector.create_mask %s : %s", count, t), t}
	case loop.Load:
		return l.fromStored(l.load(v.Access, t.of(stored(t.elem))), t.elem)
	case loop.Gather:
		return l.fromStored(l.gather(v.Access, args[0], t.of(stored(t.elem))), t.elem)
	case loop.Shuffle:
		return l.shuffle(args[0], args[len(args)-1], v.Pick)
	default:
	}
	if v.Op.IsCast() {
		return l.cast(v.Op, args[0], t.elem)
	}
	return l.total(v.Op, args...)
}

func (l *loops) ramp(t typ, first, step int) value {
	return l.table(t, func(lane int) uint64 { return t.elem.FromInt(int64(first + lane*step)) })
}

func (l *loops) shuffle(x, y value, pick []int) value {
	return value{l.pure("vector.shuffle %s, %s [%s] : %s, %s", x, y, list(each(pick, strconv.Itoa)), x.typ, y.typ), typ{x.elem, len(pick)}}
}

// buffersOf returns the buffers that a block touches, each once.
func buffersOf(b loop.Block) (buffers []*loop.Buffer) {
	seen := map[*loop.Buffer]bool{nil: true}
	for s := range b.All {
		var buffer *loop.Buffer
		switch s := s.(type) {
		case *loop.Value:
			buffer = s.Buffer
		case *loop.Store:
			buffer = s.Buffer
		case *loop.Prefetch:
			buffer = s.Buffer
		}
		if !seen[buffer] {
			buffers, seen[buffer] = append(buffers, buffer), true
		}
	}
	return buffers
}
