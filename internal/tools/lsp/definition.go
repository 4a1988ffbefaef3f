package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// A place is a token of a file.
type place struct {
	*source
	token
}

func (s *server) Definition(_ context.Context, p *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	doc, err := s.opened(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	locations := protocol.LocationSlice{}
	unpacked := sync.OnceValues(unpack)
	for _, at := range s.definitions(doc, doc.offset(p.Position)) {
		path := at.path
		if at.prelude {
			folder, err := unpacked()
			if err != nil {
				return nil, fmt.Errorf("cannot write a copy of the prelude to show: %w", err)
			}
			path = filepath.Join(folder, path)
		}
		locations = append(locations, protocol.Location{URI: s.uriOf(path), Range: at.rangeOf(at.start, at.end())})
	}
	return locations, nil
}

// definitions returns where the token at an offset is declared. A function is
// built in, so its facts stand for it, or else the other laws that apply it.
func (w *workspace) definitions(doc *document, offset int) (places []place) {
	d, i := doc.tokenAt(offset)
	if d == nil {
		return nil
	}
	switch m := w.meaning(doc, d, i); {
	case m.declaration != nil:
		return []place{{m.declaration.source, m.declaration.name}}
	case m.variable != nil:
		return []place{{d.source, m.variable.token}}
	case m.file != nil:
		return []place{{source: m.file}}
	case m.function != "":
		found, laws := w.about(doc, m.function)
		if len(found) == 0 {
			found = slices.DeleteFunc(laws, func(law *declaration) bool { return law == d })
		}
		for _, other := range found {
			places = append(places, place{other.source, other.name})
		}
	}
	return places
}

func (w *workspace) uriOf(path string) uri.URI {
	if d := w.documentAt(path); d != nil {
		return d.uri
	}
	return uri.File(path)
}
