package costpolicy

import (
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// An Observation is what an agent sees of an [Env].
type Observation struct {
	// Decision is the place, unless that is the Consumer. Once the episode is done, all three are nil.
	Decision *Decision `json:"decision,omitempty"`
	Consumer *Nest     `json:"consumer,omitempty"`
	Producer *Nest     `json:"producer,omitempty"` // the slowest nest of the kernel that feeds it
	History  []Action  `json:"history"`

	Machine        Machine `json:"machine"`
	Drift          string  `json:"drift"`        // as --drift takes it, or "" for the default
	MemoryBytes    int     `json:"memory_bytes"` // the budget, or 0
	WorkspaceBytes int     `json:"workspace_bytes"`
}

// A Machine is the target.
type Machine struct {
	Model   string `json:"cpu_model"`
	ISA     ir.ISA `json:"isa"`
	Threads int    `json:"threads"`
	L1      int    `json:"l1_bytes"`
	L2      int    `json:"l2_bytes"`
	L3      int    `json:"l3_bytes"`
}

// A Decision is a question about a stage, and the answer that stopping keeps.
type Decision struct {
	Kind  string `json:"kind"` // of the action that says yes: law, inline, layout, split, fuse or transform
	Stage string `json:"stage"`
	With  string `json:"with,omitempty"` // the step of the law, the consumer to fuse with, or the transformation
	Taken bool   `json:"taken"`
}

// A Nest is the loops of one or more stages.
type Nest struct {
	Name     string   `json:"name"`
	Loops    []Loop   `json:"loops"`
	Order    []int    `json:"order"`
	Accesses []Access `json:"accesses"`
	// Operations counts each primitive, over the whole nest.
	Operations map[string]float64 `json:"operations"`
	// Properties has those of mergeable, streamable, reorderable and tile_localizable that were derived.
	Properties []string `json:"properties"`
	// Embedding is what it computes as a vector, by the vocabulary of the built-in weights.
	Embedding []float32 `json:"embedding"`
}

// A Loop is one of a nest's.
type Loop struct {
	Extent      int  `json:"extent"`
	Reduction   bool `json:"reduction"`
	Reorderable bool `json:"reorderable"`
	Tile        int  `json:"tile"` // its iterations within a tile and a block
	Unroll      int  `json:"unroll"`
	Lanes       int  `json:"lanes"` // 1 unless it is vectorized
}

// An Access is a read or a write.
type Access struct {
	Tensor string `json:"tensor"`
	Write  bool   `json:"write"`
	Packed bool   `json:"packed"`
	// Matrix has a row for each dimension, with the stride of each loop. A gather has none.
	Matrix         [][]int `json:"matrix"`
	FootprintBytes float64 `json:"footprint_bytes"` // of one tile and block
}

var topicNames = [...]string{analytic.Transform: "transform", analytic.Layout: "layout", analytic.Law: "law", analytic.Inline: "inline", analytic.Split: "split", analytic.Fuse: "fuse"}

// Observe returns what there is to see.
func (e *Env) Observe() Observation {
	space := e.state.Planner().Space
	t := space.Target
	o := Observation{
		History: append([]Action{}, e.history...), Machine: Machine{t.Model, t.ISA, t.Threads, t.L1, t.L2, t.L3},
		Drift: space.Budget.Drift.String(), MemoryBytes: space.Budget.Memory, WorkspaceBytes: e.state.Workspace(),
	}
	if e.Done() {
		return o
	}
	if d := e.state.Decision(); d != nil {
		o.Decision = &Decision{topicNames[d.Topic], d.Name, d.With, d.Answer != 0}
	}
	if v, nest := e.state.Place(); v != nil {
		o.Consumer = observeNest(&v.Nests[nest])
		if producer := v.Producer(nest); producer >= 0 {
			o.Producer = observeNest(&v.Nests[producer])
		}
	}
	return o
}

func observeNest(n *analytic.NestAudit) *Nest {
	embedding := builtIn().Vocabulary.Embed(n.Body)
	seen := &Nest{n.Name, []Loop{}, append([]int{}, n.Order...), []Access{}, map[string]float64{}, []string{}, embedding[:]}
	reorderable, mergeable, streamable := n.Licenses()
	for l, extent := range n.Extents {
		loop := Loop{extent, n.Reductions.Has(l), reorderable.Has(l), n.Tile[l], n.Unroll[l], 1}
		if l == n.Lane {
			loop.Lanes = n.Lanes(l)
		}
		seen.Loops = append(seen.Loops, loop)
	}
	for _, m := range n.Moves {
		packed := !m.Write && slices.Contains(n.Packed(), m.Tensor)
		seen.Accesses = append(seen.Accesses, Access{m.Tensor.Name, m.Write, packed, matrixOf(m.Access, len(n.Extents)), m.Bytes})
	}
	for _, w := range n.Work {
		count := float64(w.Count)
		for l := range w.Loops.All {
			count *= float64(n.Extents[l])
		}
		seen.Operations[w.Op.String()] += count
	}
	for i, holds := range []bool{mergeable, streamable, reorderable != 0, n.Tileable() != 0} {
		if holds {
			seen.Properties = append(seen.Properties, []string{"mergeable", "streamable", "reorderable", "tile_localizable"}[i])
		}
	}
	return seen
}

func matrixOf(a *kernel.Access, loops int) [][]int {
	matrix := make([][]int, len(a.Index))
	for d, index := range a.Index {
		matrix[d] = make([]int, loops)
		for l := range loops {
			matrix[d][l], _ = index.Stride(l)
		}
	}
	return matrix
}
