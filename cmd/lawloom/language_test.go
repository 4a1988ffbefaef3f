package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
)

// TestLanguageReference runs the examples of docs/language.md. Each laws block
// is a file, named by its first line if that is a comment. It must be formatted
// and pass the check, unless a console block shows what is said of it.
func TestLanguageReference(t *testing.T) {
	text, err := os.ReadFile("../../docs/language.md")
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(text), "\r\n", "\n")
	t.Chdir(t.TempDir())
	run := func(command string) (output string, failed bool) {
		var out strings.Builder
		if err := execute(strings.Fields(command)[1:], &console{out: &out, err: &out}); err != nil {
			return out.String() + diag.Render(err), true
		}
		return out.String(), false
	}
	blocks := regexp.MustCompile("(?s)```(laws|console)\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, block := range blocks {
		first, rest, _ := strings.Cut(block[2], "\n")
		if block[1] == "console" {
			got, _ := run(strings.TrimPrefix(first, "$ "))
			if diff := cmp.Diff(rest, got); diff != "" {
				t.Errorf("%s (-page +got):\n%s", first, diff)
			}
			continue
		}
		name, named := strings.CutPrefix(first, "# ")
		if !named {
			name = "example.laws"
		}
		if err := os.WriteFile(name, []byte(block[2]), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{"lawloom fmt --check " + name, "lawloom check " + name} {
			if output, failed := run(command); failed && !strings.Contains(page, "$ "+command) {
				t.Errorf("%s\n%s", block[2], output)
			}
		}
	}
}
