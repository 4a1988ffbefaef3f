package lawloom_test

import (
	"cmp"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
)

var install = flag.Bool("install", false, "run TestInstallFromGit, which compiles the whole module again")

// workedExample returns the first program of docs/guides/go.md, and what it prints.
func workedExample(t *testing.T) (program, output string) {
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```.*?```text\n(.*?)```").FindStringSubmatch(readText(t, "docs/guides/go.md"))
	if blocks == nil {
		t.Fatal("the page has no example")
	}
	return blocks[1], blocks[2]
}

// runIn runs a command in a folder, and returns its standard output.
func runIn(t *testing.T, folder string, words ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir, command.Stderr = folder, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", words, err, out, &stderr)
	}
	return string(out)
}

func TestGoManual(t *testing.T) {
	program, want := workedExample(t)
	path := filepath.Join(t.TempDir(), "main.go")
	check(t, os.WriteFile(path, []byte(program), 0o666))
	if got := runIn(t, ".", "go", "run", path); got != want {
		t.Errorf("the example prints %q, and the page shows %q", got, want)
	}
}

// TestManualGoLines runs the fragments of Go that the pages show, one after another in one program.
// Those that need a pretrained model are run by the tests of the examples.
func TestManualGoLines(t *testing.T) {
	blocks := func(page string) [][]string {
		return regexp.MustCompile("(?s)```go(.*?)```").FindAllStringSubmatch(readText(t, page), -1)
	}
	last := func(page string) string { return blocks(page)[len(blocks(page))-1][1] }
	program := `package main
import ("context"; "fmt"; "os"; "github.com/lawloom/lawloom"; "github.com/lawloom/lawloom/properties")
func main() {
	ctx := context.Background()
	module, _ := lawloom.Parse("matvec.mlir", []byte(` + strconv.Quote(matvec) + `))
	{
		matrix, x, y := []float32{1, 2, 3, 4, 5, 6}, []float32{1, 10, 100}, make([]float32, 2)
		` + last("docs/guides/go.md") + `
		fmt.Println(y, err)
	}
	os.Chdir(os.Args[1])
	{
		m := lawloom.Wrap([]float32{1, 2, 3}, 1, 3)
		` + blocks("docs/reference/go.md")[0][1] + `
		fmt.Println(lawloom.Elements[float32](outputs["result0"]), err)
	}
	{
		module, _ := lawloom.Parse("log.mlir", []byte("func.func @main(%log: tensor<?xi32>, %x: tensor<2xi32>) -> tensor<?xi32> {" +
			"%new = tensor.concat dim(0) %log, %x : (tensor<?xi32>, tensor<2xi32>) -> tensor<?xi32> return %new : tensor<?xi32> }"))
		x := lawloom.Wrap([]int32{4, 5}, 2)
		` + last("docs/reference/go.md") + `
		fmt.Println(others, lawloom.Elements[int32](log), err)
	}
	` + blocks("docs/reference/go.md")[1][1] + `
	fmt.Println(laws != nil, len(text) > 0, remarks, err)
}`
	folder := t.TempDir()
	check(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte(program), 0o666))
	check(t, os.WriteFile(filepath.Join(folder, "mine.laws"), []byte("law twice(a: float): a + a = 2 * a\n"), 0o666))
	check(t, arrayfile.Write(filepath.Join(folder, "weights.safetensors"), arrayfile.Set{"x": lawloom.Wrap([]float32{2, 20, 200}, 3)}))
	got := runIn(t, ".", "go", "run", filepath.Join(folder, "main.go"), folder)
	if want := "[321 654] <nil>\n[642] <nil>\n[] [4 5] <nil>\ntrue true [] <nil>\n"; got != want {
		t.Errorf("the lines give %q, want %q", got, want)
	}
}

var (
	link     = regexp.MustCompile(`\]\(([^)#: ]*)(?:#([^)]*))?\)`)
	mention  = regexp.MustCompile(`(docs/[\w/]+\.md)(?:#([\w-]+))?`)
	fence    = regexp.MustCompile("(?s)```.*?```")
	code     = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unspoken = regexp.MustCompile(`[^\w -]`)
)

// manualPages returns the path of every page under docs.
func manualPages(t *testing.T) []string {
	top, err := filepath.Glob("docs/*.md")
	check(t, err)
	below, err := filepath.Glob("docs/*/*.md")
	check(t, err)
	return append(top, below...)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readText(t, "README.md")
	for _, page := range manualPages(t) {
		if !strings.Contains(readme, "]("+filepath.ToSlash(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}

func TestManualLinks(t *testing.T) {
	for _, page := range append(manualPages(t), "README.md", "CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(readText(t, page), ""), -1) {
			if !resolves(t, filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]) {
				t.Errorf("%s: %s leads nowhere", page, match[0][1:])
			}
		}
	}
}

// Comments, messages and help name a page by its path from the root.
func TestSourceNamesRealPages(t *testing.T) {
	check(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		for _, match := range mention.FindAllStringSubmatch(readText(t, path), -1) {
			if !resolves(t, match[1], match[2]) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
		return nil
	}))
}

func resolves(t *testing.T, path, anchor string) bool {
	_, err := os.Stat(path)
	return err == nil && (anchor == "" || slices.Contains(anchorsOf(t, path), anchor))
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fence.ReplaceAllString(readText(t, page), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(unspoken.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

// TestInstallFromGit does as docs/guides/go.md says, with a repository of the working
// tree. Dependencies come from the module cache, so nothing uses the network.
func TestInstallFromGit(t *testing.T) {
	if !*install {
		t.Skip("needs -install")
	}
	repository, user, tools := t.TempDir(), t.TempDir(), t.TempDir()
	runIn(t, ".", "go", "mod", "download")
	cache := strings.TrimSpace(runIn(t, ".", "go", "env", "GOMODCACHE"))
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": filepath.Join(tools, "gitconfig"), "GIT_ALLOW_PROTOCOL": "file",
		"GOPRIVATE": module, "GOPROXY": "file://" + filepath.Join(cache, "cache", "download"), "GOSUMDB": "off",
		"GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw -trimpath", "GOBIN": tools, "CGO_ENABLED": "0",
	} {
		t.Setenv(name, value)
	}
	runIn(t, repository, "git", "init", "--bare")
	snapshot := []string{"git", "--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	runIn(t, ".", append(snapshot, "add", "--all")...)
	runIn(t, ".", append(snapshot, "commit", "--message", "Snapshot")...)
	runIn(t, user, "git", "config", "--global", "url.file://"+repository+".insteadOf", "https://"+module)

	runIn(t, user, "go", "install", module+"/cmd/lawloom@latest")
	command := filepath.Join(tools, "lawloom")
	check(t, os.WriteFile(filepath.Join(user, "attention.mlir"), []byte(runIn(t, user, command, "demo", "--source")), 0o666))
	if got := runIn(t, user, command, "classify", "attention.mlir"); !strings.Contains(got, "online_reducible") {
		t.Errorf("classify prints %s", got)
	}
	if got := runIn(t, user, command, "run", "attention.mlir"); !strings.HasPrefix(got, "result0") {
		t.Errorf("run prints %s", got)
	}

	program, want := workedExample(t)
	check(t, os.WriteFile(filepath.Join(user, "main.go"), []byte(program), 0o666))
	runIn(t, user, "go", "mod", "init", "example.com/embedder")
	runIn(t, user, "go", "get", module+"@latest")
	if got := runIn(t, user, "go", "run", "."); got != want {
		t.Errorf("the example prints %q, want %q", got, want)
	}
}
