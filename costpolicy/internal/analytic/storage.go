package analytic

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

const (
	// cheapWork is the most issue slots that a value may take and still be
	// computed by each of its readers, which saves a store and a buffer.
	cheapWork = 3
	// largestInlined bounds the operations of an inlined value, and so the size of a nest.
	largestInlined = 64
	// longestIndices bounds the terms of its indices, which every reshape of a transpose doubles.
	longestIndices = 256
)

// chooseStorage inlines the maps that are not worth storing, collects their
// constants, hoists what would be repeated, keeps weights narrow, and splits the folds that would leave threads idle.
func (p *planner) chooseStorage(s *realize.Schedule) {
	do := func(verb string, n *dataflow.Node, loops ...directive.Cut) bool {
		return s.Do(directive.Step{Verb: verb, Names: []string{n.Name}, Loops: loops}) == nil
	}
	for _, n := range slices.Backward(s.Graph.Nodes()) { // a map that moves into a gather has its own inputs gathered
		if !p.asWritten && isSampled(s, n) {
			do("inline", n) // refused unless the range check stays
		}
	}
	for _, n := range s.Graph.Nodes() {
		if !n.IsOrdinary() || !n.Stage.IsMap() {
			continue
		}
		if may, should := p.shouldInline(s, n); may {
			p.decide(Decision{Question: Question{Topic: Inline, Name: n.Name}, Stage: n.Stage, Answer: bit(should)}, func(int) bool { return do("inline", n) })
		}
	}
	for _, verb := range []string{"collect", "widen", "hoist"} { // each is refused where it saves nothing
		for _, n := range s.Graph.Nodes() {
			// What rounds a widened sum is a map, which its reader may take in.
			if !p.asWritten && do(verb, n) && verb == "widen" {
				if _, should := p.shouldInline(s, n); should {
					do("inline", n)
				}
			}
		}
	}
	if !p.asWritten {
		p.narrowWeights(s)
	}
	for _, n := range s.Graph.Nodes() {
		if n.IsOrdinary() && len(n.Stage.Outputs) > 0 && n.Stage.IsRegular() && n.Stage.Reductions() != 0 {
			p.decide(Decision{Question: Question{Topic: Split, Name: n.Name}, Stage: n.Stage, Answer: p.piecesOf(s, n)}, func(pieces int) bool {
				cut, ok := cutInto(n.Stage, pieces)
				return ok && do("rfactor", n, cut) // refused unless it merges
			})
		}
	}
}

// sparse is how many elements of a map there must be for each that is gathered, before computing those alone pays.
const sparse = 16

// isSampled reports whether a few elements of a map are gathered, and at most one stage reads it otherwise.
func isSampled(s *realize.Schedule, n *dataflow.Node) bool {
	if !n.IsOrdinary() || n.IsConstant() || !n.Stage.IsMap() {
		return false
	}
	gathers, reads, nodes := 0.0, 0.0, 0
	for _, r := range s.Graph.Readers(n) {
		if len(r.Inputs) > largestInlined { // as a long concatenation has, which each of its pieces would walk
			return false
		}
		ir.Walk(func(e *ir.Expr) {
			switch nodes++; {
			case !n.Stage.Defines(e.Tensor) || r.IsFallback():
			case e.Op == ir.OpGather:
				gathers += points(r.Stage)
			default:
				reads += points(r.Stage)
			}
		}, r.Stage.Exprs()...)
	}
	return gathers > 0 && sparse*gathers <= points(n.Stage) && reads <= points(n.Stage) && nodes <= largestInlined
}

// longFold is how many terms it takes for one element of a fold to be worth several threads.
const longFold = 1 << 16

// longRecurrence is that for a fold whose merge rounds. As written each of its steps
// waits for the last, in a lane of its own, so shorter ones pay, and more of them.
const longRecurrence = 1 << 12

// piecesOf returns into how many pieces to cut a long fold that has too few results to share among the threads, or 0.
func (p *planner) piecesOf(schedule *realize.Schedule, n *dataflow.Node) int {
	s := n.Stage
	results, lanes, terms := elements(s.Outputs[0].Tensor), p.ISA.VectorBytes()/4, points(s)
	if _, static := s.Outputs[0].Tensor.Sizes(); static && slices.ContainsFunc(s.Loops, func(l ir.Loop) bool { return !l.Hi.IsFixed() }) { // however long it gets, it has no more results
		terms = math.Inf(1)
	}
	if w := schedule.Graph.Facts(n).Widened; w != nil && w.Rounds {
		if n.IsConstant() || results >= float64(p.Threads*lanes) || terms < longRecurrence*max(results, 1) {
			return 0
		}
		return p.Threads * lanes
	}
	if results >= float64(tasksEach*p.Threads) || terms < longFold*max(results, 1) {
		return 0
	}
	reduces := func(l int) bool { return l >= 0 && s.Reductions().Has(l) }
	if k, err := schedule.Kernels.Group(n); err == nil && int(results)%p.Threads == 0 && slices.ContainsFunc(laneLoops(k.Root()), reduces) {
		return 0 // each thread has results of its own, and fills its lanes
	}
	// A fold that keeps its order has lanes only across its pieces, so there is a vector of them for each thread.
	return p.Threads * lanes
}

// dynamicPiece is enough terms to hide the start of a piece, and few enough that a short fold wastes little on its masked rest.
const dynamicPiece = 2048

// cutInto cuts the outermost reduction that is long enough into about so many pieces.
// A dynamic one is cut into pieces of a fixed number of terms, so that longer ones have more.
func cutInto(s *ir.Stage, pieces int) (cut directive.Cut, ok bool) {
	for l := range s.Reductions().All {
		extent := s.Loops[l].Hi.Nominal()
		if !s.Loops[l].Hi.IsFixed() && pieces > 0 && extent > 1 {
			each := points(s) / float64(extent) / max(elements(s.Outputs[0].Tensor), 1)
			return directive.Cut{Loop: l, Size: max(int(dynamicPiece/each), 1)}, true
		} else if extent >= pieces {
			granule := min(256, extent/pieces) // whole vectors, where there are that many
			return directive.Cut{Loop: l, Size: ceilDiv(ceilDiv(extent, pieces), granule) * granule}, true
		}
	}
	return cut, false
}

// shouldInline reports whether inlining a map is to be thought of, and whether it pays.
func (p *planner) shouldInline(s *realize.Schedule, n *dataflow.Node) (may, should bool) {
	work, nodes, terms, large, fails, chooses := 0.0, 0, 0, 0, false, false
	ir.Walk(func(e *ir.Expr) {
		nodes, terms = nodes+1, terms+quotientTerms(e.Index...)
		fails, chooses = fails || e.Op == ir.OpGather, chooses || e.Op == ir.OpGuard && e.Args[1].Op != ir.OpConst
		if e.Op == ir.OpRead && e.Loops() == n.Stage.AllLoops() {
			large++
		} else if len(e.Args) > 0 && e.Loops() == n.Stage.AllLoops() {
			work += e.Op.Slots(e.Type)
		}
	}, n.Stage.Exprs()...)
	readers := slices.DeleteFunc(s.Graph.Readers(n), (*dataflow.Node).IsFallback)
	if fails || nodes > largestInlined || terms > longestIndices || len(readers) == 0 {
		return false, false
	}
	uses, divided := 0, false
	for _, r := range readers {
		if n.IsConstant() && !r.IsConstant() && len(n.Stage.Inputs()) > 0 || points(r.Stage) > points(n.Stage) || r.Gathers(n) {
			return true, false
		}
		ir.Walk(func(e *ir.Expr) {
			if e.Op == ir.OpRead && n.Stage.Defines(e.Tensor) {
				uses, divided = uses+1, divided || slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return !a.IsLinear() })
			}
		}, r.Stage.Exprs()...)
	}
	if chooses && divided {
		return true, false // no unrolling would decide the choice, so every formula would be computed
	}
	return true, uses == 1 || work <= p.cheap && large <= 1 && foldBefore(s, n) == nil
}

// quotientTerms counts the terms inside the quotients and remainders of some indices.
func quotientTerms(index ...ir.Affine) (count int) {
	for _, a := range index {
		for _, t := range a.Terms {
			if t.Of != nil {
				count += len(t.Of.Terms) + quotientTerms(*t.Of)
			}
		}
	}
	return count
}

// foldBefore returns the fold whose epilogue a map could be: one that yields as
// many elements, and has no other reader.
func foldBefore(s *realize.Schedule, n *dataflow.Node) *dataflow.Node {
	if !n.IsOrdinary() || !n.Stage.IsMap() {
		return nil
	}
	for _, p := range slices.Backward(s.Graph.Producers(n)) {
		if p.IsOrdinary() && p.Stage.Reductions() != 0 && len(s.Graph.Readers(p)) == 1 && elements(p.Stage.Outputs[0].Tensor) == points(n.Stage) {
			return p
		}
	}
	return nil
}
