package lsp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"
	"go.lsp.dev/protocol"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/properties"
)

// pause is how long typing must stop before new statements are checked.
const pause = 200 * time.Millisecond

// findings are what a check said of one version of a document.
type findings struct {
	verdicts    []properties.Verdict // on its own statements
	diagnostics []protocol.Diagnostic
}

// stopDiagnosing abandons the search under way. Nothing of it is published after this returns.
func (s *server) stopDiagnosing() {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	s.abandon()
}

// startDiagnosing goes through every document, since any may import the one that
// changed. It first publishes what needs no checking, with the verdicts that are remembered.
func (s *server) startDiagnosing() {
	ctx, abandon := context.WithCancel(s.session)
	s.abandon = abandon
	ended, end := context.WithCancel(ctx)
	end()
	documents := s.all()
	phase := func(turn *sync.Mutex, checking context.Context) {
		turn.Lock()
		defer turn.Unlock()
		for _, doc := range documents {
			if ctx.Err() == nil {
				s.publish(ctx, doc, s.diagnose(checking, doc))
			}
		}
	}
	go func() {
		phase(&s.reading, ended)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
			phase(&s.checking, ctx)
		}
	}()
}

func (s *server) publish(ctx context.Context, doc *document, found *findings) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if ctx.Err() != nil {
		return
	}
	if last := doc.findings.Swap(found); last == nil || !reflect.DeepEqual(last.diagnostics, found.diagnostics) {
		// If it cannot be written, the connection ends, and Serve says why.
		_ = s.client.PublishDiagnostics(s.session, &protocol.PublishDiagnosticsParams{
			URI: doc.uri, Version: protocol.NewOptional(doc.version), Diagnostics: found.diagnostics,
		})
	}
}

func (s *server) diagnose(ctx context.Context, doc *document) *findings {
	verdicts, err := s.checker.Check(ctx, s.base(doc), append(s.usedWith(doc), doc.path)...)
	found := &findings{diagnostics: []protocol.Diagnostic{}}
	here := func(at diag.Span) bool { return at.File != nil && sameFile(at.File.Name, doc.path) }
	var elsewhere []*diag.Diagnostic
	for _, err := range multierror.Append(nil, err).Errors {
		d, ok := errors.AsType[*diag.Diagnostic](err)
		switch {
		case ok && here(d.Span):
			found.add(doc.rangeOf(d.Span.Start, d.Span.End), protocol.DiagnosticSeverityError, messageOf(d))
		case ok:
			elsewhere = append(elsewhere, d)
		}
	}
	for _, v := range verdicts {
		if !here(v.Span) {
			continue
		}
		if found.verdicts = append(found.verdicts, v); v.Note != "" {
			found.add(doc.rangeOf(v.Span.Start, v.Span.End), protocol.DiagnosticSeverityWarning, v.Subject+" is "+v.Note)
		}
		for _, loss := range v.Losses {
			found.add(doc.rangeOf(v.Span.Start, v.Span.End), protocol.DiagnosticSeverityInformation, v.Subject+" "+loss)
		}
	}
	s.blameImports(doc, elsewhere, found)
	return found
}

func (f *findings) add(at protocol.Range, severity protocol.DiagnosticSeverity, message string, related ...protocol.DiagnosticRelatedInformation) {
	f.diagnostics = append(f.diagnostics, protocol.Diagnostic{
		Range: at, Severity: severity, Source: protocol.NewOptional("lawloom"), Message: protocol.String(message), RelatedInformation: related,
	})
}

func messageOf(d *diag.Diagnostic) string {
	if d.Hint == "" {
		return d.Message
	}
	return d.Message + "\nhint: " + d.Hint
}

// blameImports shows the errors of other files at the import that leads to them, one
// diagnostic for each file. Those that no import leads to are at the start of the document.
func (w *workspace) blameImports(doc *document, errs []*diag.Diagnostic, found *findings) {
	for len(errs) > 0 {
		first, n := errs[0], 1
		for n < len(errs) && errs[n].Span.File == first.Span.File {
			n++
		}
		if file := first.Span.File; file == nil {
			found.add(protocol.Range{}, protocol.DiagnosticSeverityError, messageOf(first))
			n = 1
		} else {
			other := newSource(file.Name, file.Text)
			var related []protocol.DiagnosticRelatedInformation
			for _, d := range errs[:n] {
				at := protocol.Location{URI: w.uriOf(file.Name), Range: other.rangeOf(d.Span.Start, d.Span.End)}
				related = append(related, protocol.DiagnosticRelatedInformation{Location: at, Message: d.Message})
			}
			message := fmt.Sprintf("%s:%d: %s", filepath.Base(file.Name), other.line(first.Span.Start)+1, first.Message)
			if n > 1 {
				message += fmt.Sprintf(" (and %d more)", n-1)
			}
			found.add(w.importOf(doc, file.Name), protocol.DiagnosticSeverityError, message, related...)
		}
		errs = errs[n:]
	}
}

func (w *workspace) importOf(doc *document, path string) protocol.Range {
	for _, d := range doc.outline() {
		if d.keyword == "import" && slices.ContainsFunc(w.withImports(doc.imported(d.name.text)), func(s *source) bool { return sameFile(s.path, path) }) {
			return doc.rangeOf(d.name.start, d.name.end())
		}
	}
	return protocol.Range{}
}
