package realize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/nest"
)

// Statements is the schedule of a stage that is a loop nest, as it stands.
type Statements = nest.Nest

// A Statement is one of them.
type Statement = nest.Statement

// A StatementAccess is its write, or one of its reads.
type StatementAccess = poly.Access

// A nestVerb is a kind of step on the loops around a statement.
type nestVerb struct {
	form         string
	names, loops int
	sized        func(position int, size int) bool
	do           func(n *Statements, s []*Statement, loops []nest.Cut) (*Statements, error)
}

func never(_, size int) bool  { return size == 0 }
func always(_, size int) bool { return size > 0 }

// onLoop makes the verb of a step that takes one statement and one loop.
func onLoop(do func(*Statements, *Statement, int) (*Statements, error)) nestVerb {
	return nestVerb{"STATEMENT d0", 1, 1, never, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return do(n, s[0], c[0].Loop)
	}}
}

var nestVerbs = map[string]nestVerb{
	"distribute":  onLoop((*Statements).Distribute),
	"reverse":     onLoop((*Statements).Reverse),
	"split":       onLoop((*Statements).Split),
	"wrap":        onLoop((*Statements).Wrap),
	"parallelize": onLoop((*Statements).Parallelize),
	"vectorize":   onLoop((*Statements).Vectorize),
	"fuse": {"STATEMENT STATEMENT d0", 2, 1, never, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return n.Fuse(s[0], s[1], c[0].Loop)
	}},
	"interchange": {"STATEMENT d0...", 1, many, never, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		order := make([]int, len(c))
		for i := range c {
			order[i] = c[i].Loop
		}
		return n.Interchange(s[0], order)
	}},
	"tile": {"STATEMENT d0=SIZE...", 1, many, always, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return n.Tile(s[0], c)
	}},
	"unroll": {"STATEMENT d0=COPIES...", 1, many, always, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return n.Unroll(s[0], c)
	}},
	"shift": {"STATEMENT d0[=BY]", 1, 1, func(int, int) bool { return true }, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return n.Shift(s[0], c[0].Loop, c[0].Size)
	}},
	"skew": {"STATEMENT d0 d1[=FACTOR]", 1, 2, func(i, size int) bool { return i == 1 || size == 0 }, func(n *Statements, s []*Statement, c []nest.Cut) (*Statements, error) {
		return n.Skew(s[0], c[0].Loop, c[1].Loop, c[1].Size)
	}},
}

// fitsNest reports whether the step is written as one on statements is.
func (s Step) fitsNest() bool {
	v, known := nestVerbs[s.Verb]
	if !known || len(s.Names) != v.names || len(s.Loops) == 0 || v.loops != many && len(s.Loops) != v.loops {
		return false
	}
	for i, c := range s.Loops {
		if c.Loop < 0 || c.Size < 0 || !v.sized(i, c.Size) {
			return false
		}
	}
	return true
}

// Statements returns the schedule of a kernel that is a loop nest, or nil.
func (k *Kernel) Statements() *Statements { return k.statements }

// Transform takes a step on a kernel's statements, or says why it is not legal and changes nothing.
func (k *Kernel) Transform(step Step) error {
	if !step.fitsNest() {
		if v, known := nestVerbs[step.Verb]; known {
			return invalid("for a statement, this step is written %q", step.Verb+" "+v.form)
		}
		return invalid("this step does not apply to the statements of a loop nest")
	}
	var named []*Statement
	for _, name := range step.Names {
		s := k.statements.Find(name)
		if named = append(named, s); s == nil {
			return invalid("%s has no statement %s", k.Root().Name, name)
		}
	}
	var cuts []nest.Cut
	for _, c := range step.Loops {
		if cuts = append(cuts, nest.Cut(c)); c.Loop >= named[0].Depth() {
			return invalid("%s has %d loops, and no d%d", named[0].Name, named[0].Depth(), c.Loop)
		}
	}
	next, err := nestVerbs[step.Verb].do(k.statements, named, cuts)
	if err == nil {
		k.statements, k.transforms = next, append(slices.Clip(k.transforms), step)
	}
	return err
}

// nestNamed returns the loop nest of which a name would be a statement, or nil.
func (s *Schedule) nestNamed(name string) *Node {
	if at := strings.LastIndex(name, ":s"); at >= 0 {
		if n := s.named[name[:at]]; n != nil && n.Stage.IsNest() {
			return n
		}
	}
	return nil
}

// doInNest takes a step on a copy of a loop nest's kernel.
func (s *Schedule) doInNest(n *Node, step Step) (err error) {
	var k *Kernel
	if n.kernel != nil {
		k = n.kernel.Clone()
	} else if k, err = s.Group(n); err != nil {
		return err
	}
	if err := k.Transform(step); err != nil {
		return err
	}
	s.Commit(k)
	return nil
}

// statementsOf returns a loop nest as written.
func (s *Schedule) statementsOf(n *Node) *Statements {
	if n.statements == nil {
		n.statements = nest.New(n.Stage, s.space.codeOf)
	}
	return n.statements
}

// codeOf states a statement as a step from the old value of its element, and asks the algebra for its merge.
func (sp *Space) codeOf(st *ir.Statement) nest.Code {
	t, old := st.Value.Type, ir.Read(st.Tensor, st.Index...)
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
	var code nest.Code
	reorders := sp.Budget.contractOf(fold).Reorders()
	if facts := sp.algebra.Of(fold); step.UsesAcc() && facts.Mergeable != nil && facts.Reorderable.Loops == fold.AllLoops() && (reorders || facts.Mergeable.Exact) {
		code.Identity, code.Merge = facts.Mergeable.Identity[0], sp.primitives(facts.Mergeable.Merge[0])
	}
	if reorders {
		fold.Outputs[0].Value = asSum(step)
		step = contract(fold).Outputs[0].Value
	}
	widest := 4
	code.Step = sp.primitives(step)
	ir.Walk(func(e *ir.Expr) { widest = max(widest, e.Type.Size()) }, code.Step)
	code.MaxLanes = sp.Target.ISA.VectorBytes() / widest
	return code
}

// asSum writes acc - a*b as acc + -a*b, which has the same bits and can be an FMA.
func asSum(step *ir.Expr) *ir.Expr {
	if step.Op != ir.OpSub || !step.Type.IsFloat() || step.Args[0].Op != ir.OpAcc || step.Args[1].Op != ir.OpMul {
		return step
	}
	product := step.Args[1]
	return ir.Apply(ir.OpAdd, step.Args[0], product.WithArgs(ir.Apply(ir.OpNeg, product.Args[0]), product.Args[1]))
}

// writeNest returns the code of a loop nest, after that which gives its outputs
// their initial values. It is one loop of one iteration, and so one kernel.
func (w *writer) writeNest(k *Kernel) loop.Block {
	stage := k.nodes[0].Stage
	return w.Block(func() {
		w.For(ir.Affine{}, ir.Fixed(1), func(ir.Affine) {
			for _, out := range stage.Outputs {
				if out.Init != nil {
					w.fill(out.Tensor, out.Init)
				}
			}
			nest.Writer{Builder: &w.Builder, View: w.view, Registers: w.schedule.space.Target.ISA.Registers()}.Write(k.statements)
		}).Label = k.label()
	})
}

// fill sets a whole tensor to a value over its coordinates, in parallel tiles.
func (w *writer) fill(t *ir.Tensor, value *ir.Expr) {
	n := newNest(w.schedule.mapBody(t, value))
	filling := &Kernel{schedule: w.schedule, Nests: []*Nest{n}}
	var grid []Cut
	if last := len(t.Shape) - 1; last >= 0 {
		if !n.divided.Has(last) {
			n.Lane = last
		}
		if n.Tileable().Has(0) {
			grid = []Cut{{0, max(preparedTile*n.Extents[0]/max(elements(t), 1), 1)}}
		}
	}
	if filling.index(); filling.Tile(grid) != nil {
		panic(fmt.Sprintf("realize: the initial value of %s cannot be tiled", t.Name))
	}
	for _, stmt := range w.write(filling) {
		if f, ok := stmt.(*loop.For); ok {
			f.Label = ""
		}
		w.Add(stmt)
	}
}

// samplesEach is at how many values of each loop the points of a statement are counted.
const samplesEach = 16

// pointsOf estimates the points within a statement's loops, given the values of the outermost.
func pointsOf(st *ir.Statement, outer []int) float64 {
	if len(outer) == len(st.Loops) {
		return 1
	}
	l, sum := st.Loops[len(outer)], 0.0
	lo, trips := l.Lo.Eval(outer), max(l.Hi.Sub(l.Lo).Eval(outer), 0)
	samples := min(trips, 1)
	if slices.ContainsFunc(st.Loops, func(inner ir.Loop) bool { return ir.LoopsOf(inner.Lo, inner.Hi).Has(len(outer)) }) {
		samples = min(trips, max(samplesEach>>(len(outer)/2), 1))
	}
	for i := range samples {
		sum += pointsOf(st, append(outer, lo+(2*i+1)*trips/(2*samples))) * float64(trips) / float64(samples)
	}
	return sum
}
