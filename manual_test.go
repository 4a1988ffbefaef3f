package lawloom_test

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var install = flag.Bool("install", false, "run TestInstallFromGit, which compiles the whole module again")

// workedExample returns the first program of docs/go.md, and what it prints.
func workedExample(t *testing.T) (program, output string) {
	text, err := os.ReadFile("docs/go.md")
	check(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```.*?```text\n(.*?)```").FindStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"))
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

func TestReadmeGoLines(t *testing.T) {
	text, err := os.ReadFile("README.md")
	check(t, err)
	lines := regexp.MustCompile("(?s)```go(.*?)```").FindStringSubmatch(string(text))[1]
	program := `package main
import ("context"; "fmt"; "github.com/lawloom/lawloom")
func main() {
	ctx, x := context.Background(), make([]float32, 8*512)
	text := []byte("func.func @main(%x: tensor<8x512xf32>) -> tensor<8x512xf32> { %y = math.exp %x : tensor<8x512xf32> return %y : tensor<8x512xf32> }")
` + lines + `
	fmt.Print(len(y), y[0], err)
}`
	path := filepath.Join(t.TempDir(), "main.go")
	check(t, os.WriteFile(path, []byte(program), 0o666))
	if got, want := runIn(t, ".", "go", "run", path), "4096 1 <nil>"; got != want {
		t.Errorf("the lines give %q, want %q", got, want)
	}
}

var (
	link     = regexp.MustCompile(`\]\(([^)#: ]*)(?:#([^)]*))?\)`)
	code     = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	heading  = regexp.MustCompile(`(?m)^#+ (.*?)\r?$`)
	unspoken = regexp.MustCompile(`[^\w -]`)
)

func TestManualLinks(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	check(t, err)
	readme, err := os.ReadFile("README.md")
	check(t, err)
	for _, page := range pages {
		if !strings.Contains(string(readme), "]("+filepath.ToSlash(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		check(t, err)
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s: %s leads nowhere", page, match[0][1:])
			}
		}
	}
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	text, err := os.ReadFile(page)
	check(t, err)
	for _, match := range heading.FindAllStringSubmatch(string(text), -1) {
		anchors = append(anchors, strings.ReplaceAll(unspoken.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

// TestInstallFromGit does as docs/go.md says, with a repository of the working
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
