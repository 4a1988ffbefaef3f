package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

func TestMCP(t *testing.T) {
	t.Parallel()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command("lawloom", "mcp", "--time", "1ms", "--timeout", "1h")}, nil)
	succeed(t, err)
	defer func() { succeed(t, session.Close()) }()

	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		succeed(t, err)
		names = append(names, tool.Name)
		if len(tool.Description) >= 2048 {
			t.Errorf("common clients cut the description of %s short", tool.Name)
		}
	}
	if !slices.Equal(names, []string{"check-law", "classify", "show-loops", "steps", "try"}) {
		t.Errorf("the tools are %q", names)
	}

	const softmax, sweep = "../../realize/testdata/softmax.mlir", "../../internal/tools/try/testdata/sweep.mlir"
	text, err := os.ReadFile(softmax)
	succeed(t, err)
	type args = map[string]any
	for _, c := range []struct {
		tool             string
		args             args
		text, structured string // an error's text starts with "!"
	}{
		{"classify", args{"program": string(text)}, "online_reducible", `"name":"linalg.matmul"`},
		{"classify", args{"path": softmax, "explain": 7}, "mergeable", ""},
		{"classify", args{"path": softmax, "laws": "class mine = mergeable & streamable"}, "mine", `"mine"`},
		{"classify", args{"program": "func.func @f( {"}, "!<program>:1:", ""},
		{"classify", args{}, "!either program or path", ""},
		{"classify", args{"path": "."}, "!not a regular file", ""},
		{"show-loops", args{"path": sweep}, "%a.1:s0", ""},
		{"show-loops", args{"path": softmax, "steps": "tile %s d0=8"}, "5 tiles", ""},
		{"show-loops", args{"path": softmax, "default": true}, "lawloom plan 2", ""},
		{"show-loops", args{"path": sweep, "steps": "reverse %a.1:s0 d1"}, "!illegal", ""},
		{"show-loops", args{"path": sweep, "stage": "tea"}, "!is not one of", ""},
		{"check-law", args{"laws": "law twice(a: float): a + a = 2 * a"}, "proved", `"status":"proved"`},
		{"check-law", args{"laws": "law wrong(a, b: float): exp(a * b) = exp(a) * exp(b)"}, "refuted", `"status":"refuted"`},
		{"check-law", args{"laws": "law ("}, "!<laws>:1:", ""},
		{"steps", nil, realize.Usage(), ""},
		{"try", args{"path": sweep, "steps": "parallelize %a.1:s0 d1"}, "illegal", `"verdict":"illegal"`},
		{"try", args{"path": sweep, "steps": "skew %a.1:s0 d0 d1"}, "measured", `"speedup_over_default":`},
		{"try", args{"path": softmax, "steps": "", "memory": "1KiB"}, "over budget", `"verdict":"over budget"`},
		{"try", args{"path": softmax, "steps": "", "drift": "much"}, "!much", ""},
		{"try", args{"path": softmax}, "!steps", ""},
	} {
		if c.text == "measured" && !ir.AVX2.Runs() {
			continue
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.args})
		succeed(t, err)
		structured, err := json.Marshal(result.StructuredContent)
		succeed(t, err)
		got := result.Content[0].(*mcp.TextContent).Text
		if want, fails := strings.CutPrefix(c.text, "!"); result.IsError != fails || !strings.Contains(got, want) || !strings.Contains(string(structured), c.structured) {
			t.Errorf("%s %v gives %s\n%s", c.tool, c.args, got, structured)
		}
	}
}
