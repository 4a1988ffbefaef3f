package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
)

// A terminal is the side of a pseudo-terminal at which a person would sit.
type terminal struct {
	*testing.T
	keyboard io.Writer
	device   *os.File // the program's side
	chunks   chan string
}

func newTerminal(t *testing.T) *terminal {
	outside, device, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { device.Close(); outside.Close() })
	succeed(t, pty.Setsize(outside, &pty.Winsize{Rows: 24, Cols: 200}))
	chunks := make(chan string, 1<<16)
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := outside.Read(buffer)
			if err != nil {
				return
			}
			chunks <- string(buffer[:n])
		}
	}()
	return &terminal{t, outside, device, chunks}
}

// await reads until what has been written since the last call matches.
func (t *terminal) await(pattern string) (seen string) {
	t.Helper()
	for giveUp := time.After(time.Minute); !regexp.MustCompile(pattern).MatchString(seen); {
		select {
		case chunk := <-t.chunks:
			seen += chunk
		case <-giveUp:
			t.Fatalf("the terminal got %q, want %s", seen, pattern)
		}
	}
	return seen
}

// typings gives what is typed before a tab, and the line that it should become.
var typings = map[string]string{
	"cla":                          "classify",
	"run --no-p":                   "run --no-prelude",
	"opt --to ann":                 "opt --to annotated",
	"bench --isa avx5":             "bench --isa avx512",
	"classify mod":                 "classify model.mlir",
	"run model.mlir --laws my":     `run model.mlir --laws my\ own.laws`,
	"verify model.mlir --drift ex": "verify model.mlir --drift exact",
}

func TestTabCompletes(t *testing.T) {
	for shell, start := range map[string]struct{ flags, setUp string }{
		"bash": {"--norc -i", `eval "$(lawloom completion bash)"`},
		"zsh":  {"-f -i", `autoload compinit; compinit -u -D; eval "$(lawloom completion zsh)"`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			command, screen := inFolderOfFiles(t, shell, strings.Fields(start.flags)...), newTerminal(t)
			command.Stdin, command.Stdout, command.Stderr = screen.device, screen.device, screen.device
			succeed(t, command.Start())
			t.Cleanup(func() { _ = command.Wait() }) // the test's context ends it
			fmt.Fprintf(screen.keyboard, "%s; PS1=rea'dy> '\n", start.setUp)
			screen.await("ready> ")
			for typed, want := range typings {
				fmt.Fprintf(screen.keyboard, "lawloom %s\t\x01printf '[%%s]' \n", typed) // Ctrl-A goes to the start of the line
				words := strings.NewReplacer(`\ `, " ", " ", "][").Replace("[lawloom " + want + "]")
				if seen := screen.await(`(?s)\[lawloom\].*ready> `); !strings.Contains(seen, words) {
					t.Errorf("%q became %q, want %s", typed, seen, words)
				}
			}
		})
	}
	t.Run("fish", func(t *testing.T) {
		t.Parallel()
		for typed, want := range typings {
			out, err := inFolderOfFiles(t, "fish", "--no-config", "-c", "lawloom completion fish | source; complete --do-complete $argv[1]", "lawloom "+typed).Output()
			first, _, _ := strings.Cut(string(out), "\n")
			if got := typed[:strings.LastIndex(typed, " ")+1] + strings.ReplaceAll(first, " ", `\ `); err != nil || got != want {
				t.Errorf("%q gives %q, %v", typed, out, err)
			}
		}
	})
}

func inFolderOfFiles(t *testing.T, shell string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), upstream.Installed(t, shell), args...)
	command.Dir = t.TempDir()
	command.Env = []string{"HOME=" + t.TempDir(), "TERM=vt100", "PATH=" + os.Getenv("PATH")}
	for _, name := range []string{"model.mlir", "my own.laws"} {
		put(t, filepath.Join(command.Dir, name), "")
	}
	return command
}

func TestProgressShowsOnlyOnATerminalAndAfterAMoment(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	screen := newTerminal(t)
	c := &console{out: screen.device, err: screen.device}

	patience = time.Hour
	c.meter("quick").stop()
	fmt.Fprint(c.out, "end")
	if seen := screen.await("end"); seen != "end" {
		t.Errorf("quick work shows %q", seen)
	}

	patience = 0
	m := c.meter("slow")
	screen.await("slow")
	m.counter("checking", "statements")(3, 7)
	screen.await("checking: 3 of 7 statements")
	m.stop()
	fmt.Fprint(c.out, "end")
	if seen := screen.await("end"); !regexp.MustCompile(`\r {27,}\r+end$`).MatchString(seen) {
		t.Errorf("the meter is not erased: %q", seen)
	}

	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	succeed(t, err)
	defer log.Close()
	file := filepath.Join(t.TempDir(), "a.laws")
	put(t, file, "law l(a: float): floor(a + 1) = floor(a) + 1")
	succeed(t, execute([]string{"check", file}, &console{out: io.Discard, err: log}))
	if text, _ := os.ReadFile(log.Name()); len(text) > 0 {
		t.Errorf("a file gets %q", text)
	}
}
