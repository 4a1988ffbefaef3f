// Package upstream lets tests ask upstream MLIR what a program means.
//
// [Run] lowers Linalg ops to sequential scalar loops and math ops to libm
// calls, reassociates and contracts nothing, and executes the result in a child
// process. Every function here skips the test when a tool is not installed, but
// fails it when the environment variable CI is set.
package upstream

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// version is the release of LLVM that gives programs their meaning.
const version = "22"

// Tool returns the path of an LLVM tool, such as "mlir-opt" or "llvm-objdump".
func Tool(t testing.TB, name string) string {
	t.Helper()
	return Installed(t, name+"-"+version)
}

// Installed returns the path of any other program that a test needs, such as "cc".
func Installed(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
	return path
}

// SkipIfShort leaves out of a short run a test that has LLVM compile many programs, at about a second each.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("LLVM takes too long for a short test")
	}
}

// Opt returns what mlir-opt prints for the text. The error holds its diagnostics.
func Opt(t testing.TB, text string, flags ...string) (string, error) {
	t.Helper()
	return pipe(t, Tool(t, "mlir-opt"), text, flags...)
}

// pipe runs a program with the input, and returns its output.
func pipe(t testing.TB, path, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), path, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(path), err, &stderr)
	}
	return string(out), nil
}
