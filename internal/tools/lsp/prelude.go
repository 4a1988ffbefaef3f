package lsp

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/properties"
)

// builtIn returns the files of the prelude, in the order in which they are loaded.
var builtIn = sync.OnceValue(func() (sources []*source) {
	texts := map[string]string{}
	add := func(at diag.Span) { texts[at.File.Name] = at.File.Text }
	theory := properties.Prelude()
	for _, l := range theory.Laws {
		add(l.Span)
	}
	for _, f := range theory.Facts {
		add(f.Span)
	}
	for _, s := range theory.Summaries {
		add(s.Span)
	}
	for _, c := range theory.Classes {
		add(c.Span)
	}
	for _, c := range theory.Contracts {
		add(c.Span)
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		s := newSource(name, texts[name])
		s.prelude, sources = true, append(sources, s)
	}
	return sources
})

// inPrelude reports whether a file is in a copy of the prelude's folder: lawloom's source, or what [unpack] wrote.
func inPrelude(file string) bool {
	return !slices.ContainsFunc(builtIn(), func(s *source) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(file), path.Base(s.path)))
		return err != nil || filepath.Base(filepath.Dir(file)) != path.Dir(s.path)
	})
}

// preludeBefore returns the names that the prelude has declared when it comes to one of its files.
func preludeBefore(name string) *properties.Theory {
	later := func(at diag.Span) bool { return path.Base(at.File.Name) >= name }
	all := properties.Prelude()
	return &properties.Theory{
		Classes:   slices.DeleteFunc(slices.Clone(all.Classes), func(c *properties.Class) bool { return later(c.Span) }),
		Contracts: slices.DeleteFunc(slices.Clone(all.Contracts), func(c *properties.NamedContract) bool { return later(c.Span) }),
	}
}

// unpack writes the prelude to the user's cache, where an editor can open it, and
// returns the folder that its paths start from. Each version has a folder of its own.
func unpack() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, s := range builtIn() {
		fmt.Fprintf(hash, "%q %q", s.path, s.text)
	}
	folder := filepath.Join(cache, "lawloom", fmt.Sprintf("laws-%.6x", hash.Sum(nil)))
	for _, s := range builtIn() {
		file := filepath.Join(folder, s.path)
		if text, _ := os.ReadFile(file); string(text) == s.text {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return "", err
		}
		if err := atomicfile.Write(file, []byte(s.text)); err != nil {
			return "", err
		}
		if err := os.Chmod(file, 0o444); err != nil {
			return "", err
		}
	}
	return folder, nil
}
