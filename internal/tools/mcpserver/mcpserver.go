// Package mcpserver offers the compiler to an agent, over the Model Context Protocol.
package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/tools/try"
	"github.com/lawloom/lawloom/properties"
)

const instructions = `lawloom compiles MLIR programs (Linalg ops, and affine or scf loop nests) by the algebraic laws that they obey.
To make one faster, read its loops and the default plan with show-loops, learn what a schedule may say with steps, and then measure schedules with try.
If classify says that a reduction is blocked, a law may unblock it: test the law with check-law, and pass it as "laws".`

// NewServer returns the server. It tries schedules in processes that start by a command that calls [child.Serve].
func NewServer(version string, command []string, limits try.Limits) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "lawloom", Version: version}, &mcp.ServerOptions{Instructions: instructions})
	s := &service{command: command, limits: limits, turn: make(chan struct{}, 1)}
	add(server, s, "classify", s.classify, "Say which algebraic properties and classes each op and region of a program has.")
	add(server, s, "show-loops", s.showLoops,
		"Show a program's loops, with the names and depths that steps use: as written, after some steps, or under the default plan.")
	add(server, s, "check-law", s.checkLaw,
		"Prove, test or refute laws, such as `law exp_of_sum(a, b: float): exp(a + b) = exp(a) * exp(b)`. A false law gets a counterexample.")
	add(server, s, "try", s.try,
		"Apply steps to a program. The verdict is invalid, illegal, no solution, over budget, failed, or measured, with a speed-up. "+
			"Call the tool steps first, for their syntax.")
	// The steps are a tool's result, since common clients keep only 2,048 characters of a description.
	add(server, s, "steps", steps, "List the steps that try and show-loops take, with their syntax and order.")
	return server
}

type service struct {
	command []string
	limits  try.Limits
	turn    chan struct{} // held by the one call that runs, so that none disturbs a timing

	// The last program, whose baselines a further try needs not measure again.
	evaluator *try.Evaluator
	request   driver.Request
	stamps    string
}

// add registers a tool that gives text for a model to read, and the same as a structure.
func add[In, Out any](server *mcp.Server, s *service, name string, tool func(context.Context, In) (string, Out, error), description string) {
	annotations := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description, Annotations: annotations},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, none Out, _ error) {
			select {
			case s.turn <- struct{}{}:
				defer func() { <-s.turn }()
			case <-ctx.Done():
				return nil, none, ctx.Err()
			}
			text, out, err := tool(ctx, in)
			if err != nil {
				return nil, none, errors.New(diag.Render(err))
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, out, nil
		})
}

// A Source is the program that a tool is to read.
type Source struct {
	Program string `json:"program,omitempty" jsonschema:"MLIR text; give this or path"`
	Path    string `json:"path,omitempty" jsonschema:"a file of MLIR text, or an ONNX model"`
	Entry   string `json:"entry,omitempty" jsonschema:"the function, if not main or the only public one"`
	Laws    string `json:"laws,omitempty" jsonschema:"the text of laws to use beside the built-in ones"`
}

func (in Source) request() (driver.Request, error) {
	request := driver.Request{Name: cmp.Or(in.Path, "<program>"), Text: []byte(in.Program), Entry: in.Entry, LawText: in.Laws}
	if (in.Program == "") == (in.Path == "") {
		return request, errors.New("give either program or path")
	} else if in.Path == "" {
		return request, nil
	}
	info, err := regular(in.Path)
	if err != nil {
		return request, err
	} else if info.Size() > driver.MaxInputBytes {
		return request, fmt.Errorf("%s is too large", in.Path)
	}
	request.Dir = filepath.Dir(in.Path)
	request.Text, err = os.ReadFile(in.Path)
	return request, err
}

// regular refuses a device or a pipe, which could be the protocol's own stream.
func regular(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return info, err
}

// A Job is a program with the options that decide which plans are legal, and its data.
type Job struct {
	Source
	Drift   string   `json:"drift,omitempty" jsonschema:"exact, reorder, or the error that a rewrite may add, such as 1e-5"`
	Memory  string   `json:"memory,omitempty" jsonschema:"the most workspace, such as 8MiB"`
	Threads int      `json:"threads,omitempty" jsonschema:"the number of threads; by default one for each CPU"`
	Shape   []string `json:"shape,omitempty" jsonschema:"numbers for dynamic sizes, each a named size such as batch=8, or an argument such as x=8x512"`
	Inputs  []string `json:"inputs,omitempty" jsonschema:"files of arrays named for the arguments, or arg0, arg1, ...; by default inputs are random"`
	Weights []string `json:"weights,omitempty" jsonschema:"files of the arguments that are constants; of .npy files that name no argument, these are placed first"`
}

func (s *service) evaluatorFor(in Job) (*try.Evaluator, error) {
	request, err := in.request()
	if err != nil {
		return nil, err
	}
	request.Drift, request.Memory, request.Threads, request.Inputs, request.Weights = in.Drift, in.Memory, in.Threads, in.Inputs, in.Weights
	request.Shape = in.Shape
	stamps := ""
	for _, path := range slices.Concat(in.Inputs, in.Weights) {
		info, err := regular(path)
		if err != nil {
			return nil, err
		}
		stamps += fmt.Sprintln(info.Size(), info.ModTime())
	}
	if stamps != s.stamps || !reflect.DeepEqual(request, s.request) {
		s.evaluator, s.request, s.stamps = try.New(s.command, request, s.limits), request, stamps
	}
	return s.evaluator, nil
}

type classifyInput struct {
	Source
	Explain int `json:"explain,omitempty" jsonschema:"a line of the program; shows how the verdicts for its op were derived, or what blocked them"`
}

func (*service) classify(_ context.Context, in classifyInput) (string, any, error) {
	request, err := in.request()
	if err != nil {
		return "", nil, err
	}
	options, err := request.Options()
	if err != nil {
		return "", nil, err
	}
	module, err := request.Parse()
	if err != nil {
		return "", nil, err
	}
	survey, err := module.Survey(in.Entry)
	if err != nil {
		return "", nil, err
	} else if survey.Unread != nil {
		return "", nil, survey.Unread
	}
	report := driver.Classify(options, survey.Graphs...)
	if in.Explain == 0 {
		return report.String(), report, nil
	}
	text, err := report.Explain(in.Explain)
	return text, nil, err
}

type showInput struct {
	Job
	Steps   string `json:"steps,omitempty" jsonschema:"steps to apply first, as for try"`
	Default bool   `json:"default,omitempty" jsonschema:"show the default plan, and the loops that it gives"`
	Stage   string `json:"stage,omitempty" jsonschema:"another stage of compiling to show: graph, normal, plan, loops or asm"`
}

func (s *service) showLoops(ctx context.Context, in showInput) (string, any, error) {
	steps, stages := &in.Steps, []string{cmp.Or(in.Stage, "schedule")}
	switch {
	case !slices.Contains(driver.Stages(), stages[0]):
		return "", nil, fmt.Errorf("stage %q is not one of %s", in.Stage, strings.Join(driver.Stages(), ", "))
	case in.Default && in.Steps != "":
		return "", nil, errors.New("give either steps or default")
	case in.Default:
		if steps = nil; in.Stage == "" {
			stages = []string{"plan", "schedule"}
		}
	}
	evaluator, err := s.evaluatorFor(in.Job)
	if err != nil {
		return "", nil, err
	}
	var texts []string
	for _, stage := range stages {
		text, refusal, err := evaluator.Show(ctx, steps, stage)
		if err != nil {
			return "", nil, err
		} else if refusal != nil {
			return "", nil, errors.New(strings.TrimSpace(refusal.String()))
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n"), nil, nil
}

func steps(context.Context, struct{}) (string, any, error) { return try.Language, nil, nil }

type tryInput struct {
	Job
	Steps string `json:"steps" jsonschema:"steps separated by lines or semicolons"`
}

func (s *service) try(ctx context.Context, in tryInput) (string, *try.Answer, error) {
	evaluator, err := s.evaluatorFor(in.Job)
	if err != nil {
		return "", nil, err
	}
	answer, err := evaluator.Try(ctx, in.Steps)
	if err != nil {
		return "", nil, err
	}
	return answer.String() + answer.Schedule, answer, nil
}

type lawInput struct {
	Laws string `json:"laws" jsonschema:"the text of a law file"`
}

type lawOutput struct {
	Verdicts []lawVerdict `json:"verdicts"`
}

type lawVerdict struct {
	Subject string            `json:"subject"`
	Line    int               `json:"line"`
	Status  properties.Status `json:"status" jsonschema:"proved, tested or refuted"`
	Detail  string            `json:"detail" jsonschema:"how, or the counterexample"`
	Guard   string            `json:"guard,omitempty" jsonschema:"where floats break the law, so that using it takes a run-time test"`
	Losses  []string          `json:"losses,omitempty" jsonschema:"each direction in which the law loses accuracy in floats, with a witness"`
}

// checkLaw takes a false law for an answer, and only a text that cannot be checked for an error.
func (*service) checkLaw(_ context.Context, in lawInput) (string, *lawOutput, error) {
	verdicts, err := properties.Check(properties.Prelude(), "<laws>", []byte(in.Laws))
	if err != nil && !slices.ContainsFunc(verdicts, func(v properties.Verdict) bool { return v.Status == properties.Refuted }) {
		return "", nil, err
	}
	var text strings.Builder
	out := &lawOutput{Verdicts: []lawVerdict{}}
	for _, v := range verdicts {
		out.Verdicts = append(out.Verdicts, lawVerdict{v.Subject, v.Span.Line(), v.Status, v.Detail, v.Guard, v.Losses})
		if fmt.Fprintf(&text, "%s: %s, %s\n", v.Subject, v.Status, v.Detail); v.Guard != "" {
			fmt.Fprintf(&text, "  needs a guard: %s\n", v.Guard)
		}
		for _, loss := range v.Losses {
			fmt.Fprintf(&text, "  %s\n", loss)
		}
	}
	if err != nil {
		text.WriteString(diag.Render(err))
	}
	return cmp.Or(text.String(), "there is no law to check"), out, nil
}
