package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"

	"github.com/lawloom/lawloom/internal/tools/report/layout"
)

//go:embed assets
var assets embed.FS

// scripts are joined in this order into one module.
var scripts = []string{"text.js", "viewport.js", "graph.js", "panel.js", "charts.js", "main.js"}

// A view is what the template takes.
type view struct {
	*Page
	Drawing  *layout.Drawing
	Outlines []outline // the outermost first
	Policy   string    // of content security: the page may load nothing, and run only its own script
	Style    template.CSS
	Script   template.JS
}

// An outline is the shape of a region.
type outline struct {
	*region
	ID          int
	Area, Links string
	Pad         int
	Tag         layout.Point // the box that bears its label
}

// HTML returns the page.
func (p *Page) HTML() ([]byte, error) {
	style, script := asset("page.css"), ""
	for _, name := range scripts {
		script += asset(name)
	}
	v := view{Page: p, Drawing: p.draw(), Style: template.CSS(style), Script: template.JS(script)}
	v.Outlines = p.outline(v.Drawing)
	v.Policy = fmt.Sprintf("default-src 'none'; img-src data:; style-src %s; script-src %s", digest(style), digest(script))
	page, err := template.New("page").Funcs(template.FuncMap{
		"clip":   clip,
		"colour": p.colour,
		"dots":   p.dots,
		"stroke": func(pad, line int) int { return 2*pad + line },
	}).Parse(asset("page.html"))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, v)
	return out.Bytes(), err
}

// asset returns an embedded file, with the line ends that a browser hashes.
func asset(name string) string {
	text, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err)
	}
	return string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// colour returns the style of the first of some classes.
func (p *Page) colour(classes []int) string {
	if len(classes) == 0 {
		return "classless"
	}
	return fmt.Sprint("c", p.Classes[classes[0]].Colour)
}

// A dot marks one class in a node's box.
type dot struct {
	X      int
	Colour string
}

func (p *Page) dots(classes []int) (dots []dot) {
	const most, pitch = 6, 8
	classes = classes[:min(len(classes), most)]
	for i := range classes {
		dots = append(dots, dot{layout.BoxWidth - 2 - pitch*(len(classes)-i), p.colour(classes[i:])})
	}
	return dots
}

func (p *Page) draw() *layout.Drawing {
	var edges []layout.Edge
	for _, e := range p.Edges {
		edges = append(edges, layout.Edge{From: e.From, To: e.To})
	}
	var groups [][]int
	for _, r := range p.Regions {
		groups = append(groups, r.Nodes)
	}
	for id, n := range p.Nodes {
		if n.Kind == heading {
			groups = append(groups, []int{id, id + 1})
		}
	}
	return layout.Draw(len(p.Nodes), edges, groups)
}

// outline shapes the regions. Where they overlap, the larger stands further from its nodes.
func (p *Page) outline(d *layout.Drawing) (outlines []outline) {
	const firstPad, padStep, widestPad = 7, 4, 15
	for id, r := range p.Regions {
		outlines = append(outlines, outline{region: r, ID: id})
	}
	slices.SortStableFunc(outlines, func(a, b outline) int { return len(a.Nodes) - len(b.Nodes) })
	padAt, tags := map[int]int{}, map[int]int{}
	for i := range outlines {
		o := &outlines[i]
		o.Area, o.Links = d.Outline(o.Nodes)
		for _, id := range o.Nodes {
			o.Pad = min(max(o.Pad, firstPad, padAt[id]+padStep), widestPad)
		}
		for _, id := range o.Nodes {
			padAt[id] = o.Pad
		}
		if o.Label != "" {
			bearer := slices.MinFunc(o.Nodes, func(a, b int) int {
				return cmp.Or(tags[a]-tags[b], d.Boxes[a].Y-d.Boxes[b].Y, d.Boxes[a].X-d.Boxes[b].X)
			})
			o.Tag = d.Boxes[bearer]
			tags[bearer]++
		}
	}
	slices.Reverse(outlines)
	return outlines
}
