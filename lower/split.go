package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
)

// A kernel is a top-level statement.
type kernel struct {
	label string
	conds []ir.Affine // on symbols, under which it runs
	steps []step
}

// A step is what Go does of a kernel: an *invoke, *sweep, *repeat, *define or
// *choose. In its indices the first variables are the symbols, and the rest go by depth.
type step interface{ run(*call) }

// An invoke calls a function once.
type invoke struct{ *function }

// A sweep calls a function for the iterations of a loop, a few at a time.
type sweep struct {
	*function
	lo, hi   ir.Affine
	batch    int
	parallel bool
}

// A repeat is a serial loop around a parallel one.
type repeat struct {
	depth  int
	lo, hi ir.Affine
	body   []step
}

// A define is a Let beside a parallel loop.
type define struct {
	depth int
	op    ir.Op
	of    []ir.Affine
}

// A choose is an If around a parallel loop.
type choose struct {
	conds           []ir.Affine
	then, otherwise []step
}

// batchCost is about how many statements one call of a sweep's function should
// run: enough to hide the call, and few enough for threads to finish together.
const batchCost = 20_000

type splitter struct {
	*generated
	symbols int
	label   string
	twin    *loop.Twin // that the kernel is, or nil
	outer   []isel.Var
	ranges  map[int]isel.Var // of the variables in scope, by ID
}

// split cuts a program into tasks, and the steps around them.
func split(p *loop.Program) *generated {
	s := &splitter{generated: &generated{layout: layOut(p), vars: p.AllSymbols()}, symbols: p.AllSymbols(), ranges: map[int]isel.Var{}}
	s.prologue = s.kernels("prologue", p.Prologue)
	s.prologueUnits = len(s.units)
	s.body = s.kernels("kernel", p.Body)
	return s.generated
}

func (s *splitter) kernels(kind string, b loop.Block) []kernel {
	kernels := make([]kernel, len(b))
	for i, stmt := range b {
		s.label = cmp.Or(loop.Label(stmt), fmt.Sprintf("%s %d", kind, i))
		body := loop.Block{stmt}
		if branch, ok := stmt.(*loop.If); ok && branch.Any == nil && branch.Else == nil {
			kernels[i].conds, body = branch.Conds, branch.Then
		}
		if s.twin = nil; len(body) == 1 {
			if s.twin, _ = body[0].(*loop.Twin); s.twin != nil {
				body = loop.Block{s.twin.Of}
			}
		}
		kernels[i].label, kernels[i].steps = s.label, s.block(body)
	}
	return kernels
}

func holdsParallel(outer loop.Stmt) bool {
	for stmt := range (loop.Block{outer}).All {
		if f, ok := stmt.(*loop.For); ok && f.Parallel {
			return true
		}
	}
	return false
}

func (s *splitter) block(b loop.Block) []step {
	defer func(depth int) { s.outer = s.outer[:depth] }(len(s.outer))
	var steps []step
	for len(b) > 0 {
		n := slices.IndexFunc(b, holdsParallel)
		switch {
		case n == 0:
			steps, n = append(steps, s.control(b[0])), 1
		case n < 0:
			return append(steps, s.serial(b)...)
		default:
			steps = slices.Concat(steps, s.serial(b[:n]), s.lets(b[:n]))
		}
		b = b[n:]
	}
	return steps
}

// serial makes a task of statements without a parallel loop. If they are long
// loops and nothing else, each is a function of its own, with registers of its own.
func (s *splitter) serial(b loop.Block) (steps []step) {
	other := func(stmt loop.Stmt) bool { f, ok := stmt.(*loop.For); return !ok || len(f.Carries) > 0 }
	if !slices.ContainsFunc(b, other) && s.cost(b) > batchCost {
		for _, stmt := range b {
			if f := stmt.(*loop.For); f.Hi.Sub(f.Lo).Equal(ir.Fixed(1)) && len(f.Body) > 0 {
				steps = append(steps, s.control(f))
			} else {
				steps = append(steps, s.sweep(f))
			}
		}
		return steps
	}
	if !slices.ContainsFunc(b, func(stmt loop.Stmt) bool { _, let := stmt.(*loop.Let); return !let }) {
		return nil
	}
	return []step{&invoke{s.compiled(isel.Task{Body: b})}}
}

// lets defines the variables of some statements again, for the steps after them.
func (s *splitter) lets(b loop.Block) (steps []step) {
	for _, stmt := range b {
		if let, ok := stmt.(*loop.Let); ok {
			of := s.byDepth(let.Of...)
			steps = append(steps, &define{s.enter(isel.LetVar(let, s.bounds)), let.Op, of})
		}
	}
	return steps
}

func (s *splitter) control(stmt loop.Stmt) step {
	if branch, ok := stmt.(*loop.If); ok {
		return &choose{s.byDepth(branch.Conds...), s.block(branch.Then), s.block(branch.Else)}
	}
	f := stmt.(*loop.For)
	if f.Parallel {
		return s.sweep(f)
	}
	ends := s.byDepth(f.Lo, f.Hi)
	depth := s.enter(isel.LoopVar(f, s.bounds))
	body := s.block(f.Body)
	s.outer = s.outer[:depth-s.symbols]
	return &repeat{depth, ends[0], ends[1], body}
}

func (s *splitter) sweep(f *loop.For) step {
	ends := s.byDepth(f.Lo, f.Hi)
	s.ranges[f.Var] = isel.LoopVar(f, s.bounds)
	batch := max(int(batchCost/(1+s.cost(f.Body))), 1)
	return &sweep{s.compiled(isel.Task{Loop: f}), ends[0], ends[1], batch, f.Parallel}
}

func (s *splitter) compiled(task isel.Task) *function {
	task.Outer, task.Symbols = slices.Clone(s.outer), s.symbols
	u := &unit{name: s.label, task: task, twin: s.twin, function: &function{}}
	s.units = append(s.units, u)
	return u.function
}

// enter brings a variable of the steps into scope, and returns its place among a call's.
func (s *splitter) enter(v isel.Var) int {
	s.outer, s.ranges[v.ID] = append(s.outer, v), v
	s.vars = max(s.vars, s.symbols+len(s.outer))
	return s.symbols + len(s.outer) - 1
}

func (s *splitter) bounds(id int) (lo, hi int, ok bool) {
	return s.ranges[id].Lo, s.ranges[id].Hi, true
}

func (s *splitter) byDepth(indices ...ir.Affine) []ir.Affine {
	renamed := make([]ir.Affine, len(indices))
	for i, a := range indices {
		renamed[i] = a.Replace(func(kind ir.TermKind, id int) ir.Affine {
			if kind == ir.TermSymbol {
				return ir.Var(id)
			}
			return ir.Var(s.symbols + slices.IndexFunc(s.outer, func(v isel.Var) bool { return v.ID == id }))
		})
	}
	return renamed
}

// cost returns the most statements that a block may run.
func (s *splitter) cost(b loop.Block) float64 {
	total := float64(len(b))
	for _, stmt := range b {
		switch stmt := stmt.(type) {
		case *loop.Let:
			s.ranges[stmt.Var] = isel.LetVar(stmt, s.bounds)
		case *loop.For:
			_, trips := stmt.Hi.Sub(stmt.Lo).Limits(s.bounds)
			s.ranges[stmt.Var] = isel.LoopVar(stmt, s.bounds)
			total += float64(max(trips, 0)) * s.cost(stmt.Body)
		case *loop.If:
			total += max(s.cost(stmt.Then), s.cost(stmt.Else))
		}
	}
	return total
}
