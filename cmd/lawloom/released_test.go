package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lawloom/lawloom/internal/testkit/released"
)

const releasedFolder = "../../internal/testkit/released/testdata"

// TestReleasedFiles runs the scripts that lie among the released files, each in a copy of that folder.
func TestReleasedFiles(t *testing.T) {
	scripts, err := filepath.Glob(releasedFolder + "/*.txtar") // a whole folder would have its listings taken for scripts
	succeed(t, err)
	params := scriptsIn("")
	params.Files, params.UpdateScripts = scripts, false
	params.Setup = func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, os.DirFS(releasedFolder)) }
	params.Cmds["haskeys"] = hasKeys
	testscript.Run(t, params)
}

// haskeys FILE checks that standard output has every key of the JSON in a file, with a value of the same kind.
func hasKeys(ts *testscript.TestScript, _ bool, args []string) {
	promised, err := released.Keys(ts.ReadFile(args[0]))
	ts.Check(err)
	current, err := released.Keys(ts.ReadFile("stdout"))
	ts.Check(err)
	if missing := released.Missing(promised, current); len(missing) > 0 {
		ts.Fatalf("the output lacks %q", missing)
	}
}

// TestReleasedHeader links a C program that was written against a released header with an object of today's.
func TestReleasedHeader(t *testing.T) {
	needLinking(t)
	folder := t.TempDir()
	succeed(t, os.CopyFS(folder, os.DirFS(releasedFolder)))
	t.Chdir(folder)
	shell(t, "lawloom build layer.mlir -o layer.o --header today.h")
	for _, header := range []string{"layer.h", "today.h"} {
		got := shell(t, "cc -Wall -Werror -include "+header+" caller.c layer.o -o caller && ./caller")
		if want := "no error: 321.5 -5.5 9 2 4\n321.5 -5.5 9 4 8\n"; got != want {
			t.Errorf("with %s the program prints %q, want %q", header, got, want)
		}
	}
}

// TestReleasedCommands fails if a command, a flag, a tool or an argument that a release had is gone, or if more is required.
func TestReleasedCommands(t *testing.T) {
	lines := commandLines(newParser(&console{}).Model.Node)
	released.Keep(t, releasedFolder+"/commands.txt", append(lines, toolLines(t)...), *update)
}

func commandLines(command *kong.Node) (lines []string) {
	add := func(words ...string) { lines = append(lines, command.FullPath()+" "+strings.Join(words, " ")) }
	var required []string
	describe := func(name string, v *kong.Value) {
		if add(name, takes(v)); v.Required {
			required = append(required, name)
		}
		for choice := range v.EnumMap() {
			if choice != "" {
				add(name, "may be", choice)
			}
		}
	}
	for i, arg := range command.Positional {
		describe(fmt.Sprint("argument ", i+1), arg)
	}
	for _, flag := range command.Flags {
		if describe("--"+flag.Name, flag.Value); flag.Short != 0 {
			add("--"+flag.Name, "is also", "-"+string(flag.Short))
		}
	}
	add(requires(required))
	for _, child := range command.Children {
		if !child.Hidden {
			lines = append(lines, commandLines(child)...)
		}
	}
	return lines
}

func takes(v *kong.Value) string {
	switch {
	case v.IsBool():
		return "takes nothing"
	case v.IsCumulative():
		return "takes values"
	}
	return "takes a value"
}

func requires(names []string) string {
	return fmt.Sprint("requires ", slices.Sorted(slices.Values(names)))
}

// A schema is as much of a JSON schema as a caller relies on.
type schema struct {
	Type       any
	Required   []string
	Properties map[string]schema
	Items      *schema
}

func schemaOf(t *testing.T, value any) (s schema) {
	text, err := json.Marshal(value)
	succeed(t, err)
	succeed(t, json.Unmarshal(text, &s))
	return s
}

func (s schema) lines(path string) (lines []string) {
	for name, field := range s.Properties {
		lines = append(lines, fmt.Sprint(path, ".", name, " ", field.Type))
		lines = append(lines, field.lines(path+"."+name)...)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.lines(path+"[]")...)
	}
	return lines
}

func toolLines(t *testing.T) (lines []string) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command("lawloom", "mcp")}, nil)
	succeed(t, err)
	defer func() { succeed(t, session.Close()) }()
	for tool, err := range session.Tools(t.Context(), nil) {
		succeed(t, err)
		name, input := "tool "+tool.Name+" ", schemaOf(t, tool.InputSchema)
		lines = slices.Concat(lines, []string{name + requires(input.Required)}, input.lines(name+"input"), schemaOf(t, tool.OutputSchema).lines(name+"output"))
	}
	return lines
}
