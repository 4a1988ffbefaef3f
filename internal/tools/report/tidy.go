package report

import "slices"

// tidy leaves out the heading of an only function and the arguments that no op reads. It puts
// in one box those that the same op alone reads: a layer's weights would crowd its row.
func (p *Page) tidy() {
	readers, headings := map[int][]int{}, 0
	for _, e := range p.Edges {
		readers[e.From] = append(readers[e.From], e.To)
	}
	for _, n := range p.Nodes {
		if n.Kind == heading {
			headings++
		}
	}
	var kept []*node
	place, boxOf := map[int]int{}, map[int]*node{}
	for id, n := range p.Nodes {
		if n.Kind == heading && headings == 1 || n.Kind == argument && readers[id] == nil {
			continue
		}
		if n.Kind == argument && len(readers[id]) == 1 {
			if box := boxOf[readers[id][0]]; box != nil {
				box.Name += " " + n.Name
				box.Title, box.Value, box.Type, box.Values = box.Name, box.Name, box.Type+", "+n.Type, append(box.Values, n.Values...)
				continue
			}
			boxOf[readers[id][0]] = n
		}
		place[id], kept = len(kept), append(kept, n)
	}
	p.Edges = slices.DeleteFunc(p.Edges, func(e edge) bool { _, ok := place[e.From]; return !ok })
	for i, e := range p.Edges {
		p.Edges[i].From, p.Edges[i].To = place[e.From], place[e.To]
	}
	for _, n := range kept {
		for i, id := range n.statements {
			n.statements[i] = place[id]
		}
	}
	p.Nodes = kept
}
