// Package splice finds the regions of a file that can be replaced, and replaces them.
//
// A region is some ops of one block: Linalg ops and loop nests, and the pure ops
// between them that use their results. Its new code stands where its last op
// stood, so all its ops sink to there. A region ends before any op that this would
// be wrong for: one that needs a result, or that touches memory which the region may use.
//
// Pure ops that only feed a region, such as constants, reshapes and pads, are
// not its members. It translates them too, and their text goes only once nothing
// else uses them. So a constant can feed any number of regions, at any depth.
package splice

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A Region is ops of one block and what they compute, or why that is not known.
type Region struct {
	Ops []*syntax.Op
	*translate.Translation
	Err error
	// Carried gives the results that a loop hands on in the very tensor that they update.
	Carried map[*syntax.Value]*syntax.Value
}

// A cutter divides the blocks of a file into regions.
type cutter struct {
	*index
	scope   translate.Scope
	regions []*Region

	member   map[*syntax.Op]*group
	epoch    map[*syntax.Op]int // how many ops of its block had touched memory before it
	readable map[*syntax.Op]bool
}

// A group is a region that is still growing.
type group struct {
	block   *syntax.Block
	ops     []*syntax.Op
	memory  []access // empty if it works on tensors
	ends    map[*syntax.Op]bool
	lastUse int // how many of the ops are worth having: the others only reshape its results
}

// An access is a memref that is read or written.
type access struct {
	memref  *syntax.Value
	written bool
	lent    bool // it is read as a tensor
}

func (a access) String() string {
	if a.lent {
		return "a tensor made of " + a.memref.Name
	}
	return a.memref.Name
}

func (c *cutter) cut(ops []*syntax.Op, wanted func(*syntax.Op) bool) {
	if len(ops) == 0 {
		return
	}
	g, epoch := &group{block: c.block[ops[0]]}, 0
	for _, op := range ops {
		c.epoch[op] = epoch
		switch {
		case op.IsLinalg(), c.isNest(op):
			if wanted(op) {
				c.add(g, op)
			}
		case op.Name == "memref.copy" && len(g.memory) > 0:
			if memory, err := c.try(op); err != nil || c.conflict(g.memory, memory) != nil {
				c.flush(g)
			} else {
				c.join(g, op, memory, true)
			}
		case g.ends[op] && len(g.memory) == 0 && (isPure(op) || op.Name == "cf.assert") && c.isReadable(op):
			c.join(g, op, nil, isArithmetic(op) && slices.ContainsFunc(op.Results, isTensor))
		default:
			if g.ends[op] || c.disturbs(g, op) {
				c.flush(g)
			}
			for _, block := range slices.Concat(op.Regions...) {
				c.cut(block.Ops, wanted)
			}
		}
		if c.touchesMemory(op) {
			epoch++
		}
	}
	c.flush(g)
}

func (c *cutter) add(g *group, op *syntax.Op) {
	memory, err := c.try(op)
	if err != nil {
		if g.ends[op] || c.disturbs(g, op) {
			c.flush(g)
		}
		c.regions = append(c.regions, &Region{Ops: []*syntax.Op{op}, Err: err})
		return
	}
	if (len(memory) > 0) != (len(g.memory) > 0) || c.conflict(g.memory, memory) != nil {
		c.flush(g)
	}
	c.join(g, op, memory, true)
}

func (c *cutter) join(g *group, op *syntax.Op, memory []access, worthHaving bool) {
	if g.ops, c.member[op] = append(g.ops, op), g; worthHaving {
		g.lastUse = len(g.ops)
	}
	for _, a := range memory {
		if !slices.Contains(g.memory, a) {
			g.memory = append(g.memory, a)
		}
	}
	if g.ends == nil {
		g.ends = map[*syntax.Op]bool{}
	}
	for _, v := range op.Results {
		for _, user := range c.users[v] {
			g.ends[c.within(g.block, user)] = true
		}
	}
}

// disturbs reports whether a group cannot sink past an op that needs none of its results.
func (c *cutter) disturbs(g *group, op *syntax.Op) bool {
	if op.Name == "memref.dealloc" && len(op.Operands) == 1 && c.isLocal(g, c.def[op.Operands[0]]) {
		return false
	}
	return c.touchesMemory(op) || len(g.memory) > 0 && !isPure(op) && !namesMemory(op)
}

// isLocal reports whether op allocates memory whose contents matter only to a group, which can do without it.
func (c *cutter) isLocal(g *group, op *syntax.Op) bool {
	return isAlloc(op) && c.block[op] == g.block && c.isReadable(op) && c.allUses(op.Results[0], func(user *syntax.Op) bool {
		return c.member[c.within(g.block, user)] == g || user.Name == "memref.dealloc" || user.Name == "memref.dim" || isView(user) && c.showsSource(user, g.block)
	})
}

// try translates one op, and returns the memory that it uses.
func (c *cutter) try(op *syntax.Op) ([]access, error) {
	if kernel := c.enclosing(op, func(op *syntax.Op) bool { return op.Dialect() == "gpu" }); kernel != nil {
		return nil, errors.New("it is inside " + kernel.Name + ", and the code would be for a CPU")
	}
	t, err := c.alone(op)
	if err == nil && op.IsLoop() {
		err = c.admitNest(op, t)
	}
	if err != nil {
		return nil, err
	}
	memory := c.accesses(t, op)
	return memory, c.conflict(memory, memory)
}

// accesses returns the memrefs whose elements the translation of an op, or of its
// region, reads or writes. Beside those, a tensor may show any that its function has lent.
func (c *cutter) accesses(t *translate.Translation, op *syntax.Op) (memory []access) {
	readers, readsTensor := t.Graph.Consumers(), false
	for i, v := range t.Args {
		read := readers[t.Graph.Args[i].Tensor] != nil
		if written := slices.Contains(t.Results, v); isMemRef(v) && (written || read) {
			memory = append(memory, access{memref: v, written: written})
		}
		readsTensor = readsTensor || read && isTensor(v)
	}
	if readsTensor && len(memory) > 0 {
		for _, v := range c.lent[c.function(op)] {
			memory = append(memory, access{memref: v, lent: true})
		}
	}
	return memory
}

// conflict returns an error if a write on one side may change a memref on the
// other unseen. A graph takes its arguments to be apart.
func (c *cutter) conflict(these, those []access) error {
	for _, a := range these {
		if a.written && c.mayOverlap(a.memref) {
			return errors.New("the elements of " + a.memref.Name + " may overlap each other, and it is written")
		}
		for _, b := range those {
			if (a.memref != b.memref || a.lent || b.lent) && (a.written || b.written) && c.mayAlias(a.memref, b.memref) {
				return errors.New(a.String() + " and " + b.String() + " may overlap, and one of them is written")
			}
		}
	}
	return nil
}

// flush makes a region of a group, and empties the group.
func (c *cutter) flush(g *group) {
	for _, op := range g.ops[g.lastUse:] {
		delete(c.member, op)
	}
	if g.ops = g.ops[:g.lastUse]; len(g.ops) > 0 {
		r := &Region{Ops: g.ops}
		if r.Translation, r.Err = c.together(g, false); r.Err == nil && len(r.Results) == 0 {
			r.Translation, r.Err = c.together(g, true) // a dump often lacks the code that would use them
		}
		if r.Err == nil {
			memory := c.accesses(r.Translation, g.ops[0])
			r.Err, r.Carried = c.conflict(memory, memory), c.carried(g, r.Results)
		}
		if r.Err == nil && slices.ContainsFunc(g.ops, (*syntax.Op).IsLoop) {
			r.Err = cmp.Or(checkWorth(r.Translation), checkBounds(r.Graph))
		}
		c.regions = append(c.regions, r)
	}
	done := &group{}
	for _, op := range g.ops {
		c.member[op] = done
	}
	*g = group{block: g.block}
}

// together translates a group. If all is set, it keeps the values that nothing uses.
func (c *cutter) together(g *group, all bool) (*translate.Translation, error) {
	x, last := c.excerpt(g.ops...), g.ops[len(g.ops)-1]
	for _, op := range g.ops {
		outside := func(user *syntax.Op) bool { return c.member[c.within(g.block, user)] != g }
		unused := !slices.ContainsFunc(op.Results, func(v *syntax.Value) bool { return c.users[v] != nil })
		for _, v := range op.Results {
			// Results that share a name are defined together.
			if all && unused || slices.ContainsFunc(op.Results, func(u *syntax.Value) bool {
				return (u == v || u.Span == v.Span) && slices.ContainsFunc(c.users[u], outside)
			}) {
				x.Needed = append(x.Needed, v)
			}
		}
	}
	x.Definition = func(v *syntax.Value, _ int) *syntax.Op {
		if op := c.def[v]; c.isLocal(g, op) && (!all || c.isFreedBefore(v, last)) {
			return op
		}
		return c.definition(v, last)
	}
	return c.scope.Translate(x)
}

func (c *cutter) isFreedBefore(allocation *syntax.Value, op *syntax.Op) bool {
	return !c.allUses(allocation, func(user *syntax.Op) bool { return user.Name != "memref.dealloc" || user.Span.Start > op.Span.Start })
}

// carried finds the results that are yielded to an scf.for, and whose outs lead
// back to one of its arguments. Upstream's bufferization wants those in one buffer.
func (c *cutter) carried(g *group, results []*syntax.Value) map[*syntax.Value]*syntax.Value {
	loop, last := c.parent[g.ops[0]], g.ops[len(g.ops)-1]
	if loop == nil || loop.Name != "scf.for" {
		return nil
	}
	carried, later := map[*syntax.Value]*syntax.Value{}, g.block.Ops[slices.Index(g.block.Ops, last)+1:]
	taken := map[string]bool{}
	for _, op := range later {
		for inner := range op.Tree {
			for _, name := range inner.Mentions() {
				taken[name] = true
			}
		}
	}
	for _, v := range results {
		outs := v
		for op := c.def[outs]; op != nil && c.member[op] == g && op.IsLinalg(); op = c.def[outs] {
			outs = tiedTo(op, outs)
		}
		isYield := func(user *syntax.Op) bool { return user.Name == "scf.yield" && c.block[user] == g.block }
		if c.def[outs] == nil && outs.Span.Start > loop.Span.Start && outs.Type.String() == v.Type.String() && !taken[outs.Name] && slices.ContainsFunc(c.users[v], isYield) {
			carried[v], taken[outs.Name] = outs, true
		}
	}
	return carried
}
