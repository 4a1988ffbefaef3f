// Package report describes a program in one HTML page that needs no other file.
//
// [Make] classifies the program, compiles it, and times it under several budgets.
// Only the first of those must succeed: the page says why anything else is
// missing. [Page.HTML] writes the graph as SVG, with its repeated layers folded, and
// the rest as JSON. Of the scripts in assets, model.js links that up and main.js shows
// what the address names. They put text in the document only as text nodes.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
)

// Options say how much to measure.
type Options struct {
	// Time is how long to keep calling each plan. If it is 0, nothing runs and only one plan is made.
	Time time.Duration
	// Progress, unless it is nil, is told of each step as it starts, and how many of about how many are done.
	Progress func(step string, done, total int)
}

// A Page is all that a report shows. Its fields are the JSON that the scripts read.
type Page struct {
	File    string
	Flags   string // that it was made with, as a shell takes them; the program first
	Common  string // those of them that all the budgets share
	Notes   []Note
	Classes []class
	Nodes   []*node
	Edges   []edge
	Regions []*region
	Stacks  []stack
	Unused  []*classify.Unused // the user's laws that gain nothing

	Plan    *plan    // nil if the program was not compiled
	Machine *machine // nil if nothing was measured
	Budgets []*budget
}

// A Note says what is missing from a page or was assumed for it, and why.
type Note struct{ Title, Detail string }

func (p *Page) note(title string, why error) { p.Notes = append(p.Notes, Note{title, messageOf(why)}) }

// messageOf returns an error with its place and its hint, but not as an error: the page is made in spite of it.
func messageOf(err error) string {
	text := strings.TrimPrefix(diag.Render(err), "lawloom: error: ")
	return strings.TrimSpace(strings.Replace(text, ": error: ", ": ", 1))
}

// Make returns the page for a program. It fails if a flag is wrong, a file cannot be opened, or there is nothing to draw.
func Make(ctx context.Context, request driver.Request, o Options) (*Page, error) {
	options, err := request.Options()
	if err != nil {
		return nil, err
	}
	module, err := request.Parse()
	if err != nil {
		return nil, err
	}
	survey, err := module.Survey(request.Entry)
	if err != nil {
		return nil, err
	}
	common := commonFlags(request)
	p := &Page{File: filepath.Base(request.Name), Flags: append(common, budgetFlags(request)...).with("--time", o.Time.String()).String(), Common: common.String()}
	if survey.Unread != nil {
		p.note("Some parts of the file could not be read", survey.Unread)
	}
	b := &benchmark{Page: p, Options: o, request: request, compiling: options}
	b.announce("classifying")
	verdicts := classify.Graphs(options.Theory, survey.Graphs...)
	if len(verdicts.Ops) == 0 {
		return nil, cmp.Or(survey.Unread, survey.Advice, fmt.Errorf("%s has no Linalg ops or loop nests", request.Name))
	}
	p.Classes, p.Unused = classesOf(options.Theory), verdicts.Unused
	p.addGraphs(survey.Graphs, verdicts)
	p.tidy()
	p.liken()
	p.fold()
	p.addRegions(verdicts)

	b.announce("planning")
	b.verdicts = verdicts
	b.loaded, err = load(ctx, request, module, o.Time > 0)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, err
	} else if err != nil {
		p.note(notCompiled, err)
		return p, ctx.Err()
	}
	b.run(ctx)
	return p, ctx.Err()
}
