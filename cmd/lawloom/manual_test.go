package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
)

// TestManual runs the examples of each page, in a folder of its own.
func TestManual(t *testing.T) {
	if testing.Short() {
		t.Skip("the pages tune, train and time real programs")
	}
	for page, needs := range map[string][]func(*reader){
		"../README.md":          {native, ownFiles},
		"guides/arrays.md":      {native},
		"guides/c.md":           {linking, upstreamTools},
		"guides/classify.md":    nil,
		"guides/laws.md":        {native},
		"guides/mlir.md":        {ownFiles},
		"guides/tune.md":        {native, ownFiles},
		"reference/agents.md":   {native, ownFiles, idleModel},
		"reference/commands.md": {native, ownFiles, weightsApart},
		"reference/language.md": nil,
		"design/backend.md":     {ownFiles},
	} {
		t.Run(strings.TrimPrefix(page, "../"), func(t *testing.T) {
			t.Parallel()
			follow(t, page, needs...)
		})
	}
}

// A reader works through a page.
type reader struct {
	*testing.T
	page, folder string
	env          []string
	commands     int
}

func linking(r *reader)       { needLinking(r.T) }
func upstreamTools(r *reader) { needUpstream(r.T) }

func native(r *reader) {
	if !ir.AVX2.Runs() {
		r.Skip("the page runs generated code")
	}
}

var model = corpus.MustFind("mlp").At(8, 16, 32)

// ownFiles supplies those that the manual takes to be the reader's own.
func ownFiles(r *reader) {
	r.write("model.mlir", model.Text)
	succeed(r.T, tinyonnx.Write(r.folder))
	r.write("mine.laws", "law twice(a: float): a + a = 2 * a\n")
	succeed(r.T, arrayfile.Write(filepath.Join(r.folder, "in.npz"), arrayfile.Numbered("arg", model.Args)))
}

// weightsApart leaves only the first argument among the inputs.
func weightsApart(r *reader) {
	weights := arrayfile.Numbered("arg", model.Args)
	delete(weights, "arg0")
	succeed(r.T, arrayfile.Write(filepath.Join(r.folder, "weights.npz"), weights))
	succeed(r.T, arrayfile.Write(filepath.Join(r.folder, "in.npz"), arrayfile.Set{"arg0": model.Args[0]}))
}

// idleModel serves a language model that never has a schedule to propose.
func idleModel(r *reader) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices": [{"message": {"content": "<done/>"}}]}`)
	}))
	r.Cleanup(server.Close)
	r.env = []string{"URL=" + server.URL, "MODEL=idle", keyVariable + "=made-up"}
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	fileName  = regexp.MustCompile(`^(?://|#) (\w+\.\w+)\n`)
	ourLine   = regexp.MustCompile(`(?m)^(?:.*(?:\||&&) )?lawloom .*`)
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	succeed(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// follow runs a page of the manual.
//
//   - A block whose first line is a comment with a file's name is that file.
//   - A laws block must be formatted and true, unless the page shows what is said of it.
//   - A console block is commands and what they print. There "..." stands for any
//     text, and alone on a line for any lines.
//   - In an sh block, each line that calls lawloom must succeed.
func follow(t *testing.T, page string, needs ...func(*reader)) {
	upstream.Installed(t, "sh")
	r := &reader{T: t, page: readPage(t, "../../docs/"+page), folder: t.TempDir()}
	for _, need := range needs {
		need(r)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(r.page, -1) {
		kind, text, name := block[1], block[2], ""
		if match := fileName.FindStringSubmatch(text); match != nil {
			name = match[1]
		}
		switch {
		case kind == "console":
			r.compare(text)
		case kind == "sh":
			for _, line := range ourLine.FindAllString(text, -1) {
				r.mustRun(line)
			}
		case kind == "laws":
			r.checkLaws(cmp.Or(name, "example.laws"), text)
		case name != "":
			r.write(name, text)
		}
	}
	if r.commands == 0 {
		t.Error("the page has no commands")
	}
}

func (r *reader) write(name, text string) { put(r.T, filepath.Join(r.folder, name), text) }

func (r *reader) run(line string) (output string, err error) {
	r.commands++
	command := exec.CommandContext(r.Context(), "sh", "-c", line)
	command.Dir, command.Env = r.folder, append(os.Environ(), r.env...)
	out, err := command.CombinedOutput()
	return string(out), err
}

func (r *reader) mustRun(line string) {
	if strings.Contains(line, "mlir-opt ") {
		r.Run("upstream", func(t *testing.T) {
			r.succeed(t, strings.ReplaceAll(line, "mlir-opt ", upstream.Tool(t, "mlir-opt")+" "))
		})
	} else {
		r.succeed(r.T, line)
	}
}

func (r *reader) succeed(t *testing.T, line string) {
	// The status of a pipeline is only that of its last command.
	if output, err := r.run(line); err != nil || strings.Contains(output, "error:") {
		t.Errorf("%s: %v\n%s", line, err, output)
	}
}

func (r *reader) checkLaws(name, text string) {
	r.write(name, text)
	for _, line := range []string{"lawloom fmt --check " + name, "lawloom check " + name} {
		if !strings.Contains(r.page, "$ "+line) {
			r.mustRun(line)
		}
	}
}

func (r *reader) compare(session string) {
	wildcards := strings.NewReplacer("\n\\.\\.\\.\n", "\n(?:.*\n)*", `\.\.\.`, ".*")
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(session, -1)[1:] {
		line, want, _ := strings.Cut(step, "\n")
		got, _ := r.run(line) // a page may show an error
		if !regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta("\n"+want)) + "$").MatchString("\n" + got) {
			r.Errorf("%s printed\n%s\nbut the page shows\n%s", line, got, want)
		}
	}
}

func TestReadmeQuotesTheDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("the demo is timed and interpreted")
	}
	t.Parallel()
	_, rest, _ := strings.Cut(readPage(t, "../../README.md"), "the demo prints")
	quoted := codeBlock.FindStringSubmatch(rest)
	out, err := exec.CommandContext(t.Context(), "lawloom", "demo").Output()
	if err != nil || quoted == nil || !strings.Contains(string(out), quoted[2]) {
		t.Errorf("the demo prints\n%s%v\nbut the README quotes %q", out, err, quoted)
	}
}
