package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"

	"github.com/lawloom/lawloom/internal/tools/report/layout"
)

//go:embed assets
var assets embed.FS

// scripts are joined in this order into one module.
var scripts = []string{"text.js", "model.js", "viewport.js", "graph.js", "search.js", "panel.js", "summary.js", "charts.js", "main.js"}

// A document is what the template takes.
type document struct {
	*Page
	Picture *picture
	Policy  string // of content security: the page may load nothing, and run only its own script
	Style   template.CSS
	Script  template.JS
}

// HTML returns the page.
func (p *Page) HTML() ([]byte, error) {
	style, script := asset("page.css"), ""
	for _, name := range scripts {
		script += asset(name)
	}
	v := document{Page: p, Picture: p.draw(), Style: template.CSS(style), Script: template.JS(script)}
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
