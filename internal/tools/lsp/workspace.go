package lsp

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.lsp.dev/uri"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/properties"
)

// A document is a source that the editor has open.
type document struct {
	*source
	uri      uri.URI
	version  int32
	findings atomic.Pointer[findings] // the latest that were published
}

// A workspace is the files as the editor sees them: open documents hide what is on disk.
type workspace struct {
	laws      []string
	noPrelude bool

	mutex     sync.Mutex
	documents []*document // the last to be edited comes first
}

func newWorkspace(options Options) (*workspace, error) {
	w := &workspace{noPrelude: options.NoPrelude}
	for _, path := range options.Laws {
		path, err := filepath.Abs(path)
		if err == nil {
			_, err = w.read(path)
		}
		if err != nil {
			return nil, err
		}
		w.laws = append(w.laws, path)
	}
	return w, nil
}

// pathOf gives a name also to a document that is no file, such as one that is untitled.
func pathOf(at uri.URI) string {
	if at.IsFile() {
		return at.FsPath()
	}
	return string(at)
}

func (w *workspace) open(d *document) {
	w.close(d.uri)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.documents = slices.Insert(w.documents, 0, d)
}

func (w *workspace) close(at uri.URI) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.documents = slices.DeleteFunc(w.documents, func(d *document) bool { return d.uri == at })
}

func (w *workspace) all() []*document {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.documents)
}

func (w *workspace) find(is func(*document) bool) *document {
	all := w.all()
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

func (w *workspace) document(at uri.URI) *document {
	return w.find(func(d *document) bool { return d.uri == at })
}

// documentAt returns the document that has the file open, or nil.
func (w *workspace) documentAt(path string) *document {
	if d := w.find(func(d *document) bool { return d.path == path }); d != nil {
		return d
	}
	return w.find(func(d *document) bool { return sameFile(d.path, path) })
}

func sameFile(a, b string) bool {
	if a == b {
		return true
	}
	x, _ := os.Stat(a)
	y, _ := os.Stat(b)
	return os.SameFile(x, y)
}

// read returns a file's text as an editor has it, or would: without a byte order mark.
func (w *workspace) read(path string) ([]byte, error) {
	if d := w.documentAt(path); d != nil {
		return []byte(d.text), nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe may never end, or be the editor's own
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, 2*grammar.MaxFileBytes))
	return []byte(strings.TrimPrefix(string(text), "\ufeff")), err
}

// source returns nil for a file that cannot be read.
func (w *workspace) source(path string) *source {
	if d := w.documentAt(path); d != nil {
		return d.source
	}
	text, err := w.read(path)
	if err != nil {
		return nil
	}
	return newSource(path, string(text))
}

// imported returns the path that an import's string names.
func (s *source) imported(quoted string) string {
	path := filepath.FromSlash(strings.Trim(quoted, `"`))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.path), path)
}

// withImports returns the files at the paths and all that they import, each once and after its imports.
func (w *workspace) withImports(paths ...string) (sources []*source) {
	const most = 256 // as many as a theory may have
	var seen []string
	var visit func(path string)
	visit = func(path string) {
		if len(seen) == most || slices.ContainsFunc(seen, func(other string) bool { return sameFile(path, other) }) {
			return
		}
		seen = append(seen, path)
		s := w.source(path)
		if s == nil {
			return
		}
		for _, d := range s.outline() {
			if d.keyword == "import" {
				visit(s.imported(d.name.text))
			}
		}
		sources = append(sources, s)
	}
	for _, path := range paths {
		visit(path)
	}
	return sources
}

// usedWith returns the files of the options, but for the document itself.
func (w *workspace) usedWith(d *document) []string {
	return slices.DeleteFunc(slices.Clone(w.laws), func(path string) bool { return sameFile(path, d.path) })
}

// prelude returns the files of the prelude that a document is used with. For
// one of those files, they are its neighbours: what is built in may be older.
func (w *workspace) prelude(d *document) (sources []*source) {
	if !inPrelude(d.path) {
		if w.noPrelude {
			return nil
		}
		return builtIn()
	}
	entries, _ := os.ReadDir(filepath.Dir(d.path))
	for _, entry := range entries {
		if path := filepath.Join(filepath.Dir(d.path), entry.Name()); filepath.Ext(path) == ".laws" && path != d.path {
			if s := w.source(path); s != nil {
				sources = append(sources, s)
			}
		}
	}
	return sources
}

// base returns the theory that a document adds to. A file of the prelude can name only what those before it declare.
func (w *workspace) base(d *document) *properties.Theory {
	switch {
	case inPrelude(d.path):
		return preludeBefore(filepath.Base(d.path))
	case w.noPrelude:
		return nil
	}
	return properties.Prelude()
}
