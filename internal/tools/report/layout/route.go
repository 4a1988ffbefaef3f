package layout

import (
	"fmt"
	"slices"
	"strings"
)

// tracks are the offsets from the middle of a gutter at which edges run, in the order of their use.
var tracks = [...]int{0, -5, 5, -10, 10}

// A pen writes an SVG path.
type pen struct {
	strings.Builder
	at Point
}

func (p *pen) move(to Point) { p.at = to; fmt.Fprintf(p, "M%d %d", to.X, to.Y) }
func (p *pen) line(to Point) { p.at = to; fmt.Fprintf(p, "L%d %d", to.X, to.Y) }

// An edge turns this far down a gap when it leaves for a gutter, and when it arrives at a box.
const leaving, arriving = 12, 20

// cross goes down through one gap, to x.
func (p *pen) cross(x, lead int) {
	const corner = 6
	from, turn := p.at, p.at.Y+lead
	if x != from.X {
		r := max(min((x-from.X)/2, corner), -corner)
		fmt.Fprintf(p, "V%dQ%d %d %d %dH%dQ%d %d %d %d", turn-corner, from.X, turn, from.X+r, turn, x-r, x, turn, x, turn+corner)
	}
	p.line(Point{x, from.Y + gap})
}

// A router deals out the tracks of the gutters. The edges from one node share theirs.
type router struct {
	busyTo map[int]int    // the lowest point at which the track at an x is in use
	held   map[[2]int]int // the track that a node has in a gutter
}

// track returns the x at which an edge from a node runs down the gutter around middle.
func (r *router) track(node, middle, top, bottom int) int {
	x, ok := r.held[[2]int{node, middle}]
	if !ok {
		x = middle + slices.MinFunc(tracks[:], func(a, b int) int { return max(r.busyTo[middle+a], top) - max(r.busyTo[middle+b], top) })
	}
	r.held[[2]int{node, middle}], r.busyTo[x] = x, max(r.busyTo[x], bottom+gap+1)
	return x
}

func (d *Drawing) route() {
	d.Routes = make([]string, len(d.edges))
	order := make([]int, len(d.edges))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return d.cells[d.edges[a].From].row - d.cells[d.edges[b].From].row })
	r := &router{map[int]int{}, map[[2]int]int{}}
	for _, i := range order {
		if e := d.edges[i]; d.cells[e.From].row < d.cells[e.To].row {
			d.Routes[i] = d.path(r, e)
		}
	}
}

func (d *Drawing) path(r *router, e Edge) string {
	var p pen
	from, to, a, b := d.Boxes[e.From], d.Boxes[e.To], d.cells[e.From], d.cells[e.To]
	p.move(Point{from.X + BoxWidth/2, from.Y + BoxHeight})
	beside, side := to.X-gutter/2, min(max(a.column-b.column, -1), 1) // the gutter at the target, and whence the edge comes
	switch {
	case d.crossesPanels(e):
		// It runs to the foot of its panel, along the margins, and down from the head of the target's.
		side = -1
		foot, head, between := d.Height-margin/8, margin/8, d.panels[d.panelOf[b.row]].x-margin
		p.cross(r.track(e.From, from.X+BoxWidth+gutter/2, p.at.Y, foot), leaving)
		x := r.track(e.From, beside, head, to.Y-gap)
		for _, next := range []Point{{p.at.X, foot}, {between, foot}, {between, head}, {x, head}, {x, to.Y - gap}} {
			p.line(next)
		}
	case side == 0 && d.isFree(a.column, a.row+1, b.row):
		p.line(Point{p.at.X, to.Y - gap})
	case b.row > a.row+1:
		if side > 0 {
			beside += columnPitch
		} else {
			side = -1
		}
		p.cross(r.track(e.From, beside, p.at.Y, to.Y-gap), leaving)
		p.line(Point{p.at.X, to.Y - gap})
	}
	p.cross(to.X+BoxWidth/2+side*BoxWidth/4, arriving)
	return p.String()
}

func (d *Drawing) crossesPanels(e Edge) bool {
	return d.panelOf[d.cells[e.From].row] != d.panelOf[d.cells[e.To].row]
}

// Outline returns the shape that holds some nodes and no others, as two SVG paths:
// an area to fill, and the edges that link its separate pieces. A wide stroke of both pads it.
func (d *Drawing) Outline(nodes []int) (area, links string) {
	piece := map[int]int{} // a forest, in which nodes that touch have one root
	for _, v := range nodes {
		piece[v] = v
	}
	root := func(v int) int {
		for ; piece[v] != v; v = piece[v] {
			piece[v] = piece[piece[v]]
		}
		return v
	}
	var fill, lines strings.Builder
	for _, v := range nodes {
		c, at := d.cells[v], d.Boxes[v]
		touches := func(down, right int) bool {
			other, ok := d.taken[cell{c.row + down, c.column + right}]
			if _, member := piece[other]; !ok || !member || d.crossesPanels(Edge{v, other}) {
				return false
			}
			piece[root(other)] = root(v)
			return true
		}
		box := func(width, height int) { fmt.Fprintf(&fill, "M%d %dh%dv%dh%dz", at.X, at.Y, width, height, -width) }
		box(BoxWidth, BoxHeight)
		below, beside := touches(1, 0), touches(0, 1)
		if below {
			box(BoxWidth, rowPitch)
		}
		if beside {
			box(columnPitch, BoxHeight)
		}
		if below && beside && touches(1, 1) {
			box(columnPitch, rowPitch)
		}
	}
	for _, v := range nodes {
		for _, i := range d.leaving[v] {
			e := d.edges[i]
			if _, member := piece[e.To]; member && !d.crossesPanels(e) && root(v) != root(e.To) {
				piece[root(e.To)] = root(v)
				lines.WriteString(d.Routes[i])
			}
		}
	}
	return fill.String(), lines.String()
}
