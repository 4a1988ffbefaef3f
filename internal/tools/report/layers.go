package report

// A model repeats its layers. The graph draws the first of each run, and the ops of
// the others take the boxes of their twins in it.

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	fewestToFold = 40   // ops; a smaller graph is read at a glance as it is
	fewestHidden = 6    // ops; fewer are not worth a frame
	longestLayer = 1024 // ops, which keeps the search linear in the size of the graph
)

// A stack is a run of layers with the same ops, shapes and wiring.
type stack struct {
	Layers [][]int // the nodes of each, in the same order
}

// A folder finds the stacks of a page.
type folder struct {
	*Page
	order         []int // the ops that may be in a layer
	inputs, users map[int][]int
	taken         map[int]bool
}

// fold sets the Box of each node, and Stacks.
func (p *Page) fold() {
	f := &folder{Page: p, inputs: map[int][]int{}, users: map[int][]int{}, taken: map[int]bool{}}
	for _, e := range p.Edges {
		f.inputs[e.To], f.users[e.From] = append(f.inputs[e.To], e.From), append(f.users[e.From], e.To)
	}
	for id, n := range p.Nodes {
		n.Box = id
	}
	if f.listOps(); len(f.order) < fewestToFold {
		return
	}
	for _, r := range f.repeats() {
		f.addStack(r)
	}
	slices.SortFunc(p.Stacks, func(a, b stack) int { return a.Layers[0][0] - b.Layers[0][0] })
	for id, n := range p.Nodes { // the weights and fills of a later layer go with its ops
		if users := f.users[id]; len(f.inputs[id]) == 0 && len(users) > 0 && !f.taken[id] && !slices.ContainsFunc(users, p.isDrawn) {
			n.Box = p.Nodes[users[0]].Box
		}
	}
}

func (p *Page) isDrawn(id int) bool { return p.Nodes[id].Box == id }

// listOps leaves out what layers share, such as a mask or a fill. It is computed in the midst of the first, which would then be unlike the others.
func (f *folder) listOps() {
	count, shared := map[int]int{}, map[int]bool{}
	for _, n := range f.Nodes {
		count[n.Likeness]++
	}
	for id, n := range slices.Backward(f.Nodes) {
		users := f.users[id]
		shared[id] = (count[n.Likeness] == 1 || len(f.inputs[id]) == 0) && (len(users) > 1 || len(users) == 1 && shared[users[0]])
		if n.Kind != argument && !shared[id] {
			f.order = append(f.order, id)
		}
	}
	slices.Reverse(f.order)
}

// A repeat is the places [start, end) of the order, in which each op is like the one a period later.
type repeat struct{ start, end, period int }

func (r repeat) hidden() int { return ((r.end-r.start)/r.period - 1) * r.period }

// repeats returns those that hide enough, the most first.
func (f *folder) repeats() (all []repeat) {
	likeness := make([]int, len(f.order))
	for i, id := range f.order {
		likeness[i] = f.Nodes[id].Likeness
	}
	for period := 1; period <= min(len(likeness)/2, longestLayer); period++ {
		for start, i := 0, 0; i+period <= len(likeness); i++ {
			if i+period < len(likeness) && likeness[i] == likeness[i+period] {
				continue
			}
			if r := (repeat{start, i + period, period}); r.hidden() >= fewestHidden {
				all = append(all, r)
			}
			start = i + 1
		}
	}
	slices.SortStableFunc(all, func(a, b repeat) int { return cmp.Or(b.hidden()-a.hidden(), a.period-b.period) })
	return all
}

// addStack cuts a repeat into layers, and folds each run of them that is wired alike and in no stack yet.
func (f *folder) addStack(r repeat) {
	if f.taken[f.order[(r.start+r.end)/2]] {
		return
	}
	var run [][]int
	finish := func() {
		if (len(run)-1)*r.period >= fewestHidden {
			f.Stacks = append(f.Stacks, stack{run})
			for _, layer := range run {
				for i, id := range layer {
					f.Nodes[id].Box, f.taken[id] = run[0][i], true
				}
			}
		}
		run = nil
	}
	for at := f.bestStart(r); at+r.period <= r.end; at += r.period {
		layer := f.order[at : at+r.period]
		free := !slices.ContainsFunc(layer, func(id int) bool { return f.taken[id] })
		if !free || run != nil && f.wiring(layer) != f.wiring(run[0]) {
			finish()
		}
		if free {
			run = append(run, layer)
		}
	}
	finish()
}

// bestStart returns where the layers start, if there is a choice: at the last place where the fewest values pass from one to the next.
func (f *folder) bestStart(r repeat) (best int) {
	fewest := len(f.Nodes)
	for start := r.start; start <= r.start+(r.end-r.start)%r.period; start++ {
		layer, passed := f.order[start:start+r.period], 0
		for _, id := range layer {
			if slices.ContainsFunc(f.users[id], func(user int) bool { return user > layer[len(layer)-1] }) {
				passed++
			}
		}
		if passed <= fewest {
			best, fewest = start, passed
		}
	}
	return best
}

// wiring describes the edges within a layer.
func (f *folder) wiring(layer []int) string {
	var edges [][2]int
	for to, id := range layer {
		for _, input := range f.inputs[id] {
			if from, within := slices.BinarySearch(layer, input); within {
				edges = append(edges, [2]int{from, to})
			}
		}
	}
	return fmt.Sprint(edges)
}
