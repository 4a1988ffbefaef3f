package properties

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/indexed"
)

// Load returns a theory of base and the law files at the paths, with all that
// they import. The base is usually [Prelude], and may be nil; it is not changed.
// The error lists everything that is wrong with the files, false laws included.
func Load(base *Theory, paths ...string) (*Theory, error) {
	l := newLoader(base)
	for _, path := range paths {
		l.file(path, diag.Span{})
	}
	return l.finish()
}

// LoadText is [Load] for one file that is already in memory. Its imports are
// relative to its name.
func LoadText(base *Theory, name string, text []byte) (*Theory, error) {
	l := newLoader(base)
	l.root(name, text)
	return l.finish()
}

const (
	maxFiles = 256  // of one theory, which bounds the depth of imports
	maxParts = 1024 // of a formula, which classes that name classes could double with each line
)

// A loader reads files into a theory, each once however it is named.
type loader struct {
	base, theory *Theory
	outer        *scope                            // what every file can name
	read         func(path string) ([]byte, error) // nil for the file system
	files        []*loadedFile
	sources      []*diag.File // in the order in which their errors are listed
	statements   []statement  // what has been added and must be checked
	errs         *multierror.Error
}

type loadedFile struct {
	path  string
	info  fs.FileInfo
	scope *scope // nil while its imports are being read
}

func newLoader(base *Theory) *loader {
	base = cmp.Or(base, &Theory{})
	l := &loader{base: base, outer: newScope(), errs: new(multierror.Error), theory: &Theory{
		slices.Clone(base.Laws), slices.Clone(base.Indexed), slices.Clone(base.Facts), slices.Clone(base.Summaries),
		slices.Clone(base.Classes), slices.Clone(base.Contracts), slices.Clone(base.Policies),
	}}
	for _, c := range base.Classes {
		l.outer.classes[c.Name] = c
	}
	for _, c := range base.Contracts {
		l.outer.contracts[c.Name] = c.Contract
	}
	return l
}

func (l *loader) report(err error) { l.errs = multierror.Append(l.errs, err) }

// finish returns the theory if nothing is wrong with it.
func (l *loader) finish() (*Theory, error) {
	l.check(false)
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.theory, nil
}

// err returns the errors so far, by file and place.
func (l *loader) err() error {
	place := func(err error) diag.Span {
		d, _ := errors.AsType[*diag.Diagnostic](err)
		return d.Span
	}
	slices.SortStableFunc(l.errs.Errors, func(a, b error) int {
		x, y := place(a), place(b)
		return cmp.Or(slices.Index(l.sources, x.File)-slices.Index(l.sources, y.File), x.Start-y.Start)
	})
	return l.errs.ErrorOrNil()
}

// root loads text that may also be a file, which its imports then cannot import.
func (l *loader) root(name string, text []byte) {
	if info, err := os.Stat(name); err == nil {
		l.files = append(l.files, &loadedFile{path: name, info: info})
	}
	l.text(name, text)
}

// file loads the file at a path, which an import may name, and returns its scope.
func (l *loader) file(path string, importedAt diag.Span) *scope {
	failed := &scope{incomplete: true}
	text, info, err := l.readFile(path)
	if err != nil {
		d := diag.Errorf(importedAt, "cannot read %s: %v", path, cmp.Or(errors.Unwrap(err), err))
		if importedAt.File != nil {
			d.Hint = "an import is relative to the folder of the file that it is in"
		}
		l.report(d)
		return failed
	}
	switch i := slices.IndexFunc(l.files, func(f *loadedFile) bool { return f.path == path || os.SameFile(f.info, info) }); {
	case i >= 0 && l.files[i].scope != nil:
		return l.files[i].scope
	case i >= 0:
		l.report(diag.Errorf(importedAt, "imports form a cycle: %s", l.cycle(i)).WithHint("move what they share to a file of its own"))
		return failed
	case len(l.files) == maxFiles:
		l.report(diag.Errorf(importedAt, "more than %d law files", maxFiles).WithHint("join some of them"))
		return failed
	}
	f := &loadedFile{path: path, info: info}
	l.files = append(l.files, f)
	f.scope = l.text(path, text)
	return f.scope
}

// readFile reads no more than it takes to see that a file is too large.
func (l *loader) readFile(path string) ([]byte, fs.FileInfo, error) {
	if l.read != nil {
		info, _ := os.Stat(path) // nil for text that was never saved
		text, err := l.read(path)
		return text, info, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, grammar.MaxFileBytes+1))
	return text, info, err
}

// cycle names the files that are being read, from files[first] and back to it.
func (l *loader) cycle(first int) string {
	var paths []string
	for _, f := range l.files[first:] {
		if f.scope == nil {
			paths = append(paths, f.path)
		}
	}
	return strings.Join(append(paths, paths[0]), " imports ")
}

// text adds a file's imports and valid declarations to the theory, and returns its scope.
func (l *loader) text(name string, text []byte) *scope {
	f, syntaxErr := grammar.Parse(name, text)
	s := newScope()
	s.include(l.outer)
	for _, d := range f.Decls {
		if d.Import != nil {
			path := filepath.FromSlash(d.Import.Path())
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(name), path)
			}
			s.include(l.file(path, f.Span(grammar.Word(d.Import.Quoted))))
		}
	}
	l.sources = append(l.sources, f.Source)
	resolveErr := f.Resolve(s.names())
	for _, err := range []error{syntaxErr, resolveErr} {
		if err != nil {
			l.report(err)
			s.incomplete = true
		}
	}
	for _, d := range f.Decls {
		if d.Valid {
			l.declare(f, d, s)
		}
	}
	return s
}

func (l *loader) declare(f *grammar.File, d *grammar.Decl, s *scope) {
	th := l.theory
	switch {
	case d.Function != nil:
		s.functions[d.Function.Name.Text] = d.Function
	case d.Law != nil && isIndexed(d.Law):
		if law, err := translateIndexed(f, d); l.fits(err, law.Span) && l.typed(law.Types, law.Span) {
			th.Indexed, l.statements = append(th.Indexed, law), append(l.statements, indexedStatement(law))
		}
	case d.Law != nil:
		if law, err := translateLaw(f, d); l.fits(err, law.Span) && l.typed(law.Types, law.Span) {
			law.findSides()
			th.Laws, l.statements = append(th.Laws, law), append(l.statements, law.statement())
		}
	case d.Operator != nil:
		for _, typ := range d.Operator.Types {
			for _, said := range d.Operator.Facts {
				if fact := translateFact(f, d.Operator, typ, said); l.typed(fact.Types, fact.Span) {
					th.Facts, l.statements = append(th.Facts, fact), append(l.statements, fact.statement(typ.Text))
				}
			}
		}
	case d.Summary != nil:
		if summary, err := translateSummary(f, d); l.fits(err, summary.Span) && l.typed(summary.Types, summary.Span) {
			th.Summaries, l.statements = append(th.Summaries, summary), append(l.statements, summary.statement())
		}
	case d.Class != nil:
		c := &Class{d.Class.Name.Text, s.formula(f, d.Class.Formula), d.Class.Pattern, f.Span(d.Class.Name)}
		if c.Formula.parts() > maxParts {
			l.report(diag.Errorf(c.Span, "%s has more than %d parts when written out", c.Name, maxParts).WithHint("name each class only once in it"))
			c.Formula = &Formula{Kind: Elementwise} // so that those which name it are not reported too
		}
		s.classes[c.Name] = c
		l.addClass(c)
	case d.Contract != nil:
		c := &NamedContract{d.Contract.Name.Text, s.drift(d.Contract.Drift.Text), f.Span(d.Contract.Name)}
		s.contracts[c.Name] = c.Contract
		th.Contracts = append(th.Contracts, c)
	case d.Policy != nil:
		th.Policies = append(th.Policies, s.policy(f, d.Policy))
	}
}

// fits reports whether a declaration could be written out.
func (l *loader) fits(err error, at diag.Span) bool {
	if outside, ok := errors.AsType[*indexed.OutOfRange](err); ok {
		l.report(diag.Errorf(at, "this %v", outside).WithHint("indices start at 0; select(k > 0, x[k - 1], 0) reads only the side that it takes"))
	} else if err != nil {
		l.report(diag.Errorf(at, "this %v", err).WithHint("see the limits in docs/reference/language.md"))
	}
	return err == nil
}

// typed reports whether a declaration is left with types to hold for.
func (l *loader) typed(types []ir.DType, at diag.Span) bool {
	if len(types) == 0 {
		l.report(diag.Errorf(at, "this has a number that its type cannot hold").WithHint("use a wider type; integers are read as signed"))
	}
	return len(types) > 0
}

// addClass keeps one class of each name, since reports give only names. A
// file's class takes the place of the base's, so that a class which a later
// prelude gains breaks no file.
func (l *loader) addClass(c *Class) {
	th := l.theory
	if i := slices.IndexFunc(th.Classes, func(old *Class) bool { return old.Name == c.Name }); i >= 0 {
		if old := th.Classes[i]; !slices.Contains(l.base.Classes, old) {
			l.report(diag.Errorf(c.Span, "class %q is declared twice", c.Name).WithHint("the first is at %s: rename one of them", old.Span))
		}
		th.Classes = slices.Delete(th.Classes, i, i+1)
	}
	th.Classes = append(th.Classes, c)
}
