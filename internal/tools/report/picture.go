package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/tools/report/layout"
)

// A picture is the graph as it is drawn, with its layers folded.
type picture struct {
	Width, Height int
	Boxes         []box
	Arrows        []arrow
	Outlines      []outline // the outermost first
}

type box struct {
	*node
	ID int
	layout.Point
}

type arrow struct {
	edge
	Route string
}

// An outline is the shape of a region or of a stack.
type outline struct {
	ID, Kind, Label string
	Classes         []int
	Untaken         bool // whether it is of a pass or a form that the plan does without
	Area, Links     string
	Pad             int
	Tag             layout.Point // the box that bears its label

	boxes []int
}

// stackKind is the kind of a stack's outline.
const stackKind = "stack"

func (p *Page) draw() *picture {
	pic, place := &picture{}, map[int]int{}
	var groups [][]int
	for id, n := range p.Nodes {
		if p.isDrawn(id) {
			place[id], pic.Boxes = len(pic.Boxes), append(pic.Boxes, box{node: n, ID: id})
		}
		if n.Kind == heading {
			groups = append(groups, []int{place[id], place[id] + 1})
		}
	}
	var edges []layout.Edge
	for _, e := range p.drawnEdges() {
		pic.Arrows, edges = append(pic.Arrows, arrow{edge: e}), append(edges, layout.Edge{From: place[e.From], To: place[e.To]})
	}
	pic.Outlines = p.outlines(place)
	for _, o := range pic.Outlines {
		groups = append(groups, o.boxes)
	}
	d := layout.Draw(len(pic.Boxes), edges, groups)
	pic.Width, pic.Height = d.Width, d.Height
	for i := range pic.Boxes {
		pic.Boxes[i].Point = d.Boxes[i]
	}
	for i := range pic.Arrows {
		pic.Arrows[i].Route = d.Routes[i]
	}
	pic.shape(d)
	return pic
}

// drawnEdges returns the edges between boxes: those into the first layer of a stack, and out of any.
func (p *Page) drawnEdges() (edges []edge) {
	seen := map[edge]bool{}
	for _, e := range p.Edges {
		if e.From = p.Nodes[e.From].Box; p.isDrawn(e.To) && e.From != e.To && !seen[e] {
			seen[e], edges = true, append(edges, e)
		}
	}
	return edges
}

// outlines returns those of the stacks, and of the regions that start at a node which is drawn.
func (p *Page) outlines(place map[int]int) (outlines []outline) {
	add := func(o outline, nodes []int) {
		for _, id := range nodes {
			if p.isDrawn(id) {
				o.boxes = append(o.boxes, place[id])
			}
		}
		outlines = append(outlines, o)
	}
	for id, r := range p.Regions {
		if !p.isDrawn(r.Nodes[0]) {
			continue
		}
		o := outline{ID: fmt.Sprint("r", id), Kind: r.Kind, Label: r.Label, Classes: r.Classes}
		if o.Untaken = r.Outcome != nil && !r.Outcome.Taken; o.Untaken {
			o.Label += ", not taken"
		}
		add(o, r.Nodes)
	}
	for id, s := range p.Stacks {
		add(outline{ID: fmt.Sprint("s", id), Kind: stackKind, Label: fmt.Sprintf("× %d layers", len(s.Layers))}, s.Layers[0])
	}
	return outlines
}

// shape gives the outlines their paths. Where they overlap, the larger stands further from its nodes, and a stack the furthest.
func (pic *picture) shape(d *layout.Drawing) {
	const firstPad, padStep, widestPad, stackPad = 6, 3, 12, 16
	size := func(o outline) int {
		if o.Kind == stackKind {
			return len(pic.Boxes) + 1
		}
		return len(o.boxes)
	}
	slices.SortStableFunc(pic.Outlines, func(a, b outline) int { return size(a) - size(b) })
	padAt, tags := map[int]int{}, map[int]int{}
	for i := range pic.Outlines {
		o := &pic.Outlines[i]
		o.Area, o.Links = d.Outline(o.boxes)
		for _, b := range o.boxes {
			o.Pad = min(max(o.Pad, firstPad, padAt[b]+padStep), widestPad)
		}
		for _, b := range o.boxes {
			padAt[b] = o.Pad
		}
		if o.Kind == stackKind { // its label runs along its left side
			o.Pad, o.Tag = stackPad, d.Boxes[slices.MinFunc(o.boxes, func(a, b int) int { return cmp.Or(d.Boxes[a].X-d.Boxes[b].X, d.Boxes[a].Y-d.Boxes[b].Y) })]
		} else if o.Label != "" {
			bearer := slices.MinFunc(o.boxes, func(a, b int) int {
				return cmp.Or(tags[a]-tags[b], d.Boxes[a].Y-d.Boxes[b].Y, d.Boxes[a].X-d.Boxes[b].X)
			})
			o.Tag = d.Boxes[bearer]
			tags[bearer]++
		}
	}
	slices.Reverse(pic.Outlines)
}
