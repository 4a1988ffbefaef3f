package grammar

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/internal/diag"
)

var update = flag.Bool("update", false, "rewrite the wanted output")

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(sample(t, name), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// read parses and resolves, and returns all the errors.
func read(text string) (*File, *multierror.Error) {
	f, err := Parse("x.laws", []byte(text))
	return f, multierror.Append(err, f.Resolve(Scope{}))
}

// disguises change how text is saved, and not what it says.
var disguises = map[string]func(string) string{
	"as it is": func(s string) string { return s },
	"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"BOM":      func(s string) string { return "\ufeff" + s },
}

func TestAllErrorsComeAtOnce(t *testing.T) {
	for _, name := range []string{"syntax", "names"} {
		for disguise, change := range disguises {
			t.Run(name+"/"+disguise, func(t *testing.T) {
				_, errs := read(change(sample(t, name+".laws")))
				golden(t, name+".want", diag.Render(errs))
			})
		}
	}
}

func TestGoodDeclarationsSurviveBadOnes(t *testing.T) {
	f, _ := read(sample(t, "syntax.laws"))
	var valid []string
	for _, d := range f.Decls {
		if d.Valid {
			valid = append(valid, d.Law.Name.Text)
		}
	}
	if want := []string{"fine"}; !slices.Equal(valid, want) {
		t.Errorf("valid declarations are %v, want %v", valid, want)
	}
}

func TestFormat(t *testing.T) {
	check := func(t *testing.T, text string) {
		formatted, err := Format("x.laws", []byte(text))
		if err != nil {
			t.Fatal(diag.Render(err))
		}
		golden(t, "untidy.want", string(formatted))
	}
	for disguise, change := range disguises {
		t.Run(disguise, func(t *testing.T) { check(t, change(sample(t, "untidy.laws"))) })
	}
	t.Run("CR", func(t *testing.T) { check(t, strings.ReplaceAll(sample(t, "untidy.laws"), "\n", "\r")) })
}

func TestNoWordIsReserved(t *testing.T) {
	for _, word := range slices.Concat(sortedKeys(examples), keywords, []string{"exact", "ordered", "then", "and", "inf", "max"}) {
		text := strings.ReplaceAll("law W(W: float):\n W + 1 = 1 +\n W when W > 0\nclass W = mergeable\n", "W", word)
		if _, errs := read(text); errs.Len() > 0 {
			t.Errorf("%s as a name:\n%s", word, diag.Render(errs))
		}
	}
}

func TestGrouping(t *testing.T) {
	var text func(*Expr) string
	text = func(e *Expr) string {
		parts := []string{e.Word.Text}
		for _, arg := range e.Args {
			parts = append(parts, text(arg))
		}
		if len(parts) == 1 {
			return parts[0]
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	for source, want := range map[string]string{
		"a - b - c / d * e":                   "[- [- a b] [* [/ c d] e]]",
		"-a * b":                              "[* [- a] b]",
		"a < b + 1 or c and d":                "[or [< a [+ b 1]] [and c d]]",
		"a then b beside c within d | e & f":  "[then a [beside b [within c [| d [& e f]]]]]",
		"a & b | c within d beside e then f ": "[then [beside [within [| [& a b] c] d] e] f]",
	} {
		f, err := Parse("x.laws", []byte("pattern p = "+source))
		if err != nil {
			t.Fatal(diag.Render(err))
		}
		if got := text(f.Decls[0].Class.Formula); got != want {
			t.Errorf("%s is %s, want %s", source, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string {
		return "law l(a: float): a = " + strings.Repeat("(", n) + "a" + strings.Repeat(")", n)
	}
	for _, c := range []struct{ text, want string }{
		{nested(maxNesting), ""},
		{nested(maxNesting + 1), "nested more than"},
		{strings.Repeat("#", MaxFileBytes), ""},
		{strings.Repeat("#", MaxFileBytes+1), "larger than 1.0 MiB"},
		{"law l(a: float): a = " + strings.Repeat("-", 100_000) + "a", "words and symbols"},
		{"law l(a: float): a = a" + strings.Repeat(" + a", 100_000), "words and symbols"},
		{strings.Repeat("law l(\n", 100_000), "too many errors"},
		{strings.Repeat("class c = d\n", 50_000), "too many errors"},
		{"l\x00a\x00w\x00", "not UTF-8"},
		{"# Latin-1: \xe9\n", ""},
		{"version 1", ""},
		{"version 2\nnovel syntax", "unknown version 2"},
		{"", ""},
	} {
		_, errs := read(c.text)
		if got := diag.Render(errs); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%.40q gives %.200q, want %q", c.text, got, c.want)
		}
	}
}

func TestExamplesInHintsParse(t *testing.T) {
	for _, example := range examples {
		if _, err := Parse("x.laws", []byte(example)); err != nil {
			t.Error(diag.Render(err))
		}
	}
}

// FuzzRead checks that every error has a place and a hint, and that formatting
// keeps every token and declaration, and is done after one pass.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"syntax.laws", "names.laws", "untidy.laws"} {
		f.Add(sample(f, name))
		for line := range strings.Lines(sample(f, name)) {
			f.Add(line)
		}
	}
	words := func(f *File) (all []string) {
		for _, t := range f.tokens {
			all = append(all, strings.TrimRightFunc(t.Value, unicode.IsSpace))
		}
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		before, errs := read(text)
		for _, err := range errs.Errors {
			if d, ok := errors.AsType[*diag.Diagnostic](err); !ok || d.Span.Line() == 0 || d.Hint == "" {
				t.Errorf("no place or no hint: %s", diag.Render(err))
			}
		}
		once, err := Format("x.laws", []byte(text))
		if err != nil {
			return
		}
		if twice, err := Format("x.laws", once); err != nil || string(twice) != string(once) {
			t.Fatalf("formatted once:\n%s\ntwice:\n%s\n%v", once, twice, err)
		}
		if after, _ := read(string(once)); !slices.Equal(words(before), words(after)) || len(before.Decls) != len(after.Decls) {
			t.Errorf("formatting changed the meaning:\n%s", once)
		}
	})
}

func TestTheReferenceHasEveryWord(t *testing.T) {
	page := sample(t, "../../docs/reference/language.md")
	words := slices.Concat(atoms, preferences, sortedKeys(facts), sortedKeys(constants), sortedKeys(typeKinds))
	for _, f := range functions() {
		words = append(words, f.name)
	}
	for _, word := range words {
		if !strings.Contains(page, "`"+word+"`") && !strings.Contains(page, "`"+word+" ") {
			t.Errorf("%s is not in the reference", word)
		}
	}
}
