package properties

import (
	"embed"
	"io/fs"
	"sync"

	"github.com/lawloom/lawloom/internal/diag"
)

//go:embed prelude/*.laws
var preludeFiles embed.FS

// Prelude returns the theory that is built in: the files of the folder prelude,
// in the order of their names. Every caller gets the same one.
func Prelude() *Theory { return prelude() }

var prelude = sync.OnceValue(func() *Theory { return loadPrelude().theory })

// loadPrelude does not check the laws: a test does.
func loadPrelude() *loader {
	l := newLoader(nil)
	names, _ := fs.Glob(preludeFiles, "prelude/*.laws") // the pattern is valid
	for _, name := range names {
		text, _ := preludeFiles.ReadFile(name) // it was just listed
		l.outer = l.text(name, text)
	}
	if err := l.err(); err != nil {
		panic("the prelude is invalid:\n" + diag.Render(err))
	}
	return l
}
