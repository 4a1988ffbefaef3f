// Package layout draws a directed graph from top to bottom, on a grid of equal boxes.
//
// Each node takes the row just above its first reader, and each chain of nodes
// keeps to one column. Edges run only in the gaps between rows and the gutters
// between columns, so none passes behind a box. A deep graph is cut into panels
// that stand side by side, as a newspaper's columns do: a model of a thousand
// ops then fills a screen, where it would be a thread.
package layout

import (
	"cmp"
	"math"
	"slices"
)

// The size of every box.
const (
	BoxWidth  = 208
	BoxHeight = 40
)

const (
	gutter, gap = 44, 34 // between columns, and between rows
	columnPitch = BoxWidth + gutter
	rowPitch    = BoxHeight + gap
	margin      = 56 // around each panel

	widestRow = 6   // more nodes than this take several rows
	shortest  = 20  // a graph of so few rows is never cut
	aspect    = 1.1 // of the whole drawing, as near as may be
)

// An Edge leads from one node to another, by their numbers.
type Edge struct{ From, To int }

// A Point is a position in the drawing.
type Point struct{ X, Y int }

// A Drawing is where everything goes.
type Drawing struct {
	Width, Height int
	Boxes         []Point  // the top left corner of each node
	Routes        []string // an SVG path for each edge, or "" for one that closes a cycle

	edges   []Edge
	in, out [][]int // of each node, its neighbours
	leaving [][]int // of each node, the numbers of its edges
	cells   []cell
	taken   map[cell]int // the node in a cell
	panels  []panel
	panelOf []int // of each row
}

type cell struct{ row, column int }

// A panel is the rows [first, end), whose leftmost column stands at x.
type panel struct{ first, end, column, x int }

// Draw lays out n nodes. Parts that no edge joins follow each other in the order
// of their first nodes. Where it can, it keeps each group within one panel.
func Draw(n int, edges []Edge, groups [][]int) *Drawing {
	d := &Drawing{edges: edges, in: make([][]int, n), out: make([][]int, n), leaving: make([][]int, n), cells: make([]cell, n), taken: map[cell]int{}}
	for i, e := range edges {
		d.in[e.To], d.out[e.From] = append(d.in[e.To], e.From), append(d.out[e.From], e.To)
		d.leaving[e.From] = append(d.leaving[e.From], i)
	}
	rows, depth := 0, d.depths()
	for _, part := range d.parts() {
		rows = d.assignRows(part, depth, rows)
		d.assignColumns(part, depth)
	}
	d.cut(rows, groups)
	for _, c := range d.cells {
		d.Boxes = append(d.Boxes, d.corner(c))
	}
	d.route()
	return d
}

// depths returns the length of the longest path to each node, leaving out edges that close a cycle.
func (d *Drawing) depths() []int {
	depth, seen, done := make([]int, len(d.in)), make([]bool, len(d.in)), make([]bool, len(d.in))
	var visit func(int)
	visit = func(v int) {
		if seen[v] {
			return
		}
		seen[v] = true
		for _, from := range d.in[v] {
			if visit(from); done[from] {
				depth[v] = max(depth[v], depth[from]+1)
			}
		}
		done[v] = true
	}
	for v := range depth {
		visit(v)
	}
	return depth
}

func (d *Drawing) neighbours(v int) []int { return slices.Concat(d.in[v], d.out[v]) }

// parts returns the connected parts of the graph, each in the order of its nodes.
func (d *Drawing) parts() (parts [][]int) {
	seen := make([]bool, len(d.in))
	for first := range seen {
		if seen[first] {
			continue
		}
		part := []int{first}
		seen[first] = true
		for i := 0; i < len(part); i++ {
			for _, v := range d.neighbours(part[i]) {
				if !seen[v] {
					seen[v], part = true, append(part, v)
				}
			}
		}
		slices.Sort(part)
		parts = append(parts, part)
	}
	return parts
}

// assignRows puts a part in the rows from the first on, and returns the next free one.
func (d *Drawing) assignRows(part, depth []int, first int) int {
	deepest := slices.SortedStableFunc(slices.Values(part), func(a, b int) int { return depth[b] - depth[a] })
	level, levels := map[int]int{}, make([][]int, depth[deepest[0]]+1)
	for _, v := range deepest {
		latest := math.MaxInt
		for _, reader := range d.out[v] {
			if depth[reader] > depth[v] {
				latest = min(latest, level[reader]-1)
			}
		}
		if level[v] = latest; latest == math.MaxInt {
			level[v] = depth[v]
		}
		levels[level[v]] = append(levels[level[v]], v)
	}
	for _, nodes := range levels {
		slices.Reverse(nodes) // the longest chains last, beside their readers
		for row := range slices.Chunk(nodes, widestRow) {
			for _, v := range row {
				d.cells[v].row = first
			}
			first++
		}
	}
	return first
}

// chains divides a part into paths through successive rows, the longest first.
func (d *Drawing) chains(part, depth []int) (chains [][]int) {
	used := map[int]bool{}
	for _, v := range slices.SortedStableFunc(slices.Values(part), func(a, b int) int { return d.cells[b].row - d.cells[a].row }) {
		var chain []int
		for !used[v] {
			used[v], chain = true, append(chain, v)
			above := slices.DeleteFunc(slices.Clone(d.in[v]), func(from int) bool { return used[from] || d.cells[from].row != d.cells[v].row-1 })
			if len(above) > 0 {
				v = slices.MaxFunc(above, func(a, b int) int { return depth[a] - depth[b] })
			}
		}
		if chain != nil {
			chains = append(chains, chain)
		}
	}
	slices.SortStableFunc(chains, func(a, b []int) int { return len(b) - len(a) })
	return chains
}

// assignColumns gives each chain the free column nearest to that of its nearest neighbour.
func (d *Drawing) assignColumns(part, depth []int) {
	for _, chain := range d.chains(part, depth) {
		want, distance := 0, math.MaxInt
		for _, v := range chain {
			for _, other := range d.neighbours(v) {
				c := d.cells[other]
				if rows := max(c.row-d.cells[v].row, d.cells[v].row-c.row); d.isPlaced(other) && rows < distance {
					want, distance = c.column, rows
				}
			}
		}
		column := want
		for step := 1; !d.isFree(column, d.cells[chain[len(chain)-1]].row, d.cells[chain[0]].row+1); step++ {
			column += step * (step%2*2 - 1) // right, left, further right, …
		}
		for _, v := range chain {
			d.cells[v].column = column
			d.taken[d.cells[v]] = v
		}
	}
}

func (d *Drawing) isPlaced(v int) bool {
	there, ok := d.taken[d.cells[v]]
	return ok && there == v
}

// isFree reports whether a column is empty in the rows [first, end).
func (d *Drawing) isFree(column, first, end int) bool {
	for row := first; row < end; row++ {
		if _, ok := d.taken[cell{row, column}]; ok {
			return false
		}
	}
	return true
}

// cut divides the rows into panels, and sets the size of the drawing.
func (d *Drawing) cut(rows int, groups [][]int) {
	left, right := slices.Repeat([]int{math.MaxInt}, rows), slices.Repeat([]int{math.MinInt}, rows)
	for _, c := range d.cells {
		left[c.row], right[c.row] = min(left[c.row], c.column), max(right[c.row], c.column)
	}
	area := 0 // a panel is as wide as its widest rows
	for first := 0; first < rows; first += shortest {
		end := min(first+shortest, rows)
		area += (end - first) * rowPitch * ((slices.Max(right[first:end])-slices.Min(left[first:end])+1)*columnPitch + margin)
	}
	tall, severed := max(int(math.Sqrt(float64(area)/aspect))/rowPitch, shortest*3/4), d.severed(rows, groups)
	for first, end := 0, 0; first < rows; first = end {
		if end = rows; rows-first > max(tall*9/8, shortest) {
			end = first + tall*9/8
			for row := end; row > first+tall*3/4; row-- {
				if severed[row] < severed[end] {
					end = row
				}
			}
		}
		p := panel{first, end, slices.Min(left[first:end]), d.Width + margin}
		d.panelOf = append(d.panelOf, slices.Repeat([]int{len(d.panels)}, end-first)...)
		d.panels = append(d.panels, p)
		d.Width = p.x + (slices.Max(right[first:end])-p.column)*columnPitch + BoxWidth + margin
		d.Height = max(d.Height, (end-first)*rowPitch-gap+2*margin)
	}
}

// groupWeight is how many edges are better cut than one group.
const groupWeight = 8

// severed returns how much a cut above each row would part.
func (d *Drawing) severed(rows int, groups [][]int) []int {
	count := make([]int, rows+1)
	span := func(nodes []int, weight int) {
		byRow := func(a, b int) int { return cmp.Compare(d.cells[a].row, d.cells[b].row) }
		count[d.cells[slices.MinFunc(nodes, byRow)].row+1] += weight
		count[d.cells[slices.MaxFunc(nodes, byRow)].row+1] -= weight
	}
	for _, e := range d.edges {
		span([]int{e.From, e.To}, 1)
	}
	for _, group := range groups {
		span(group, groupWeight)
	}
	for row := range rows {
		count[row+1] += count[row]
	}
	return count
}

func (d *Drawing) corner(c cell) Point {
	p := d.panels[d.panelOf[c.row]]
	return Point{p.x + (c.column-p.column)*columnPitch, margin + (c.row-p.first)*rowPitch}
}
