package feature

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// Nest describes a nest, with the kernel that it is in and the machine.
func Nest(p *analytic.Planner, a *analytic.Audit, n *analytic.NestAudit) Vector {
	v := make(Vector, 0, NestWidth)
	v.kernel(p, a)
	v.issue(p, a, n)
	v.shape(n)
	for i := range min(len(n.Moves), Accesses) {
		v.access(p, a.Kernel, n, &n.Moves[i])
	}
	v.pad(loopsWidth)
	v.machine(p)
	v.traffic(p, a)
	v.tile(n)
	for i := range min(len(n.Moves), Accesses) {
		v.operand(p, a.Kernel, n, &n.Moves[i])
	}
	v.pad(NestWidth)
	return v
}

// kernel describes the tiles, and how the threads share them.
func (v *Vector) kernel(p *analytic.Planner, a *analytic.Audit) {
	k, root := a.Kernel, a.Kernel.Root()
	tasks, evenness, prefetches, bypass := k.Tasks()*k.Parts(), 1.0, 0, false
	for i, c := range k.Grid {
		evenness *= float64(root.Extents[c.Loop]) / float64(c.Size*k.Pieces(i))
	}
	for _, n := range k.Nests {
		count, past := len(n.Prefetches), n.Nontemporal
		prefetches, bypass = prefetches+count, bypass || past
	}
	// Threads that write short runs of one row take cache lines from each other.
	run, slowest, ragged := 1<<20, 0, false
	for i := range root.Accesses {
		if access := &root.Accesses[i]; access.Write && k.Operands[access.Operand].Scope == kernel.Output {
			for j, c := range k.Grid {
				bytes := stride(k, root, access, c.Loop) * c.Size
				if run = min(run, bytes); j == 0 {
					slowest, ragged = stride(k, root, access, c.Loop)*ceilDiv(root.Extents[c.Loop], p.Threads), bytes%64 != 0
				}
			}
		}
	}
	handed := func(scope kernel.Scope) float64 {
		return bit(slices.ContainsFunc(k.Operands, func(o kernel.Operand) bool { return o.Scope == scope && o.Intermediate }))
	}
	v.add(bit(p.Threads > 1), bit(p.ISA == ir.AVX512), lg(p.ProgramBytes()/float64(p.L2)), lg(a.Cycles), a.Launch,
		lg(perPair(p, tasks)), bit(tasks == 1), lg(a.Rounds*float64(p.Threads)/float64(tasks)), evenness, lg(run), lg(1+slowest), bit(ragged),
		lg(k.Pieces(kernel.StreamAxis)), lg(k.Parts()), lg(1+a.PrivateBytes/float64(p.L1)), lg(len(a.Nests)),
		bit(len(a.Nests) < len(k.Nests)), float64(min(prefetches, 3)), bit(bypass), handed(kernel.Input), handed(kernel.Output))
}

// issue describes the analytic model's counts, and the arithmetic.
func (v *Vector) issue(p *analytic.Planner, a *analytic.Audit, n *analytic.NestAudit) {
	var products, divisions, extremes, choices, integers, all float64
	for _, w := range n.Work {
		slots := p.Slots(w.Op, w.Type) * float64(w.Count)
		for l := range w.Loops.All {
			slots *= float64(n.Tile[l])
		}
		switch all += slots; {
		case w.Op == ir.OpSelect || w.Op >= ir.OpEq && w.Op <= ir.OpLeU || w.Type == ir.I1:
			choices += slots
		case !w.Type.IsFloat():
			integers += slots
		case w.Op == ir.OpMul || w.Op == ir.OpFMA:
			products += slots
		case w.Op == ir.OpDiv || w.Op == ir.OpSqrt:
			divisions += slots
		case w.Op >= ir.OpMax && w.Op <= ir.OpMinNum:
			extremes += slots
		}
	}
	all = max(all, 1)
	registers := float64(n.Registers) / float64(p.ISA.Registers())
	v.add(lg(n.Share*a.Cycles), n.Share, lg(n.Busy), lg(n.Near/n.Busy), lg(n.Distant/n.Busy),
		n.Arithmetic/n.Busy, n.Loads/n.Busy, n.Stores/n.Busy, n.Afterwards/n.Busy, n.Waiting/n.Busy,
		lg(n.Iterations/n.Busy), lg(n.Entries/n.Busy), lg(n.Tiles/n.Busy),
		min(registers, 3), min(max(registers-0.9, 0), 1), lg(1+n.BodySize), bit(n.Aliased),
		products/all, divisions/all, extremes/all, choices/all, integers/all,
		lg(1+n.Folds), lg(1+n.Chain), bit(n.IsCopy()), bit(n.Selectors != 0), lg(p.ISA.VectorBytes()/n.MaxLanes))
}

// shape describes the lanes, the register tile and the innermost loops.
func (v *Vector) shape(n *analytic.NestAudit) {
	vectors, filled, ragged := 1, 1.0, false
	if l := n.Lane; l >= 0 {
		tile := max(n.Tile[l], 1)
		vectors, filled = n.Unroll[l], float64(tile)/float64(ceilDiv(tile, n.Lanes(l))*n.Lanes(l))
		ragged = tile%n.Lanes(l) != 0 || n.Extents[l]%n.Lanes(l) != 0
	}
	// A remainder is another copy of the code, with a smaller register tile.
	rows, terms, remainders, lastTiles, full := 1, 1, 0, 0, 1.0
	for l, extent := range n.Extents {
		tile, step := max(n.Tile[l], 1), n.Step(l)
		switch copies := min(n.Unroll[l], tile); {
		case l == n.Lane:
		case n.Reductions.Has(l):
			terms *= copies
		default:
			rows *= copies
		}
		if tile > step && tile%step != 0 {
			remainders, full = remainders+1, full*float64(tile-tile%step)/float64(tile)
		}
		if extent%tile != 0 {
			lastTiles++
		}
	}
	v.add(lg(n.Lanes(n.Lane)), bit(n.Lane >= 0 && n.Reductions.Has(n.Lane)), filled, bit(ragged),
		lg(vectors), lg(rows), lg(terms), float64(remainders), float64(lastTiles), full)
	end := len(*v) + shapeWidth - 10
	for _, l := range slices.Backward(n.Order) {
		if trips := Trips(n.Nest, l); trips > 1 && len(*v) < end {
			v.add(lg(trips), bit(n.Reductions.Has(l)), bit(l == n.Lane))
		}
	}
	v.pad(end)
}

// access describes one read or write.
func (v *Vector) access(p *analytic.Planner, k *kernel.Kernel, n *analytic.NestAudit, m *analytic.AccessAudit) {
	innermost, unrolled := 0, 0 // the strides along the last loop that moves it, and between its copies
	for _, l := range n.Order {
		s := stride(k, n.Nest, m.Access, l)
		if s != 0 && Trips(n.Nest, l) > 1 {
			innermost = s * n.Step(l)
		}
		if l != n.Lane && n.Unroll[l] > 1 {
			unrolled = max(unrolled, s)
		}
	}
	scope := k.Operands[m.Operand].Scope
	v.add(bit(m.Pattern == analytic.Contiguous), bit(m.Pattern == analytic.Straddling), bit(m.Pattern == analytic.Near)/2+bit(m.Pattern == analytic.Far),
		bit(m.Write), bit(m.Guarded), bit(scope == kernel.Private), bit(scope == kernel.Prepacked),
		min(m.Count/n.Busy, 2), lg(1+m.Room/float64(p.L1)), lg(max(m.Cost, 1)/max(m.Bytes, 1)),
		lg(1+innermost), alignment(innermost), alignment(unrolled))
}
