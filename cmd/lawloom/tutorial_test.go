package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
)

func TestTutorial(t *testing.T) { follow(t, "tutorial.md") }

func TestOptPage(t *testing.T) { follow(t, "opt.md") }

// follow runs a page of the manual. A block that starts with a comment is
// the file of that name. A console block is a command and what it prints, in
// which "..." stands for any text, and alone on a line for any lines.
func follow(t *testing.T, page string) {
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	blocks := regexp.MustCompile("(?s)```(mlir|laws|console)\n(?://|#|\\$) ([^\n]*)\n(.*?)```")
	commands := 0
	for _, block := range blocks.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
		kind, title, body := block[1], block[2], block[3]
		if kind != "console" {
			_, file, _ := strings.Cut(strings.TrimSuffix(block[0], "```"), "\n")
			if err := os.WriteFile(title, []byte(file), 0o644); err != nil {
				t.Fatal(err)
			}
			continue
		}
		var out strings.Builder
		if err := execute(strings.Fields(title)[1:], &console{out: &out, err: &out}); err != nil {
			out.WriteString(diag.Render(err))
		}
		wildcards := strings.NewReplacer("\n\\.\\.\\.\n", "\n(?:.*\n)*", `\.\.\.`, ".*")
		if !regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta("\n"+body)) + "$").MatchString("\n" + out.String()) {
			t.Errorf("%s printed\n%s\nbut the page shows\n%s", title, &out, body)
		}
		commands++
	}
	if commands == 0 {
		t.Error("the page has no commands")
	}
}
