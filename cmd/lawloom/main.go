// Command lawloom classifies, compiles and runs MLIR Linalg programs and ONNX models.
//
// It holds flags and printing only, one file for each subcommand. The manual
// is docs/reference/commands.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
)

// commands lists the subcommands. Each has a method Run, which may ask for a
// context.Context and a *console, and a method Help that gives an example.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Classify   classifyCommand   `cmd:"" without:"inputs,shape,random-weights,seed" help:"Say which properties and classes each op and region has."`
	Run        runCommand        `cmd:"" help:"Compile a function and execute it."`
	Bench      benchCommand      `cmd:"" help:"Time a function, beside this machine's peak."`
	Verify     verifyCommand     `cmd:"" help:"Measure the error of generated code, beside its bounds."`
	Report     reportCommand     `cmd:"" help:"Write a page that shows the graph, its derivations, the plan and its speed."`
	Build      buildCommand      `cmd:"" without:"inputs" help:"Compile a function to an object file and a C header."`
	Opt        optCommand        `cmd:"" without:"inputs,shape,random-weights,seed" help:"Rewrite MLIR into tiled, fused and vectorized MLIR."`
	Tune       tuneCommand       `cmd:"" without:"plan" set:"policy_role=proposes the plans to try" help:"Search for a faster plan by measuring."`
	Train      trainCommand      `cmd:"" help:"Learn a policy from measurements on this machine, or on workers."`
	Env        envCommand        `cmd:"" without:"policy" help:"Serve an environment for reinforcement learning, as JSON lines over standard input and output."`
	Try        tryCommand        `cmd:"" help:"Say whether some steps are a legal plan, and measure it."`
	Agent      agentCommand      `cmd:"" help:"Let a language model search for a plan."`
	MCP        mcpCommand        `cmd:"" name:"mcp" help:"Serve the compiler's tools to an agent, over standard input and output."`
	Worker     workerCommand     `cmd:"" help:"Measure plans for other machines, from a NATS work queue."`
	Check      checkCommand      `cmd:"" help:"Prove, test or refute the laws of a file."`
	Fmt        fmtCommand        `cmd:"" help:"Format law files."`
	LSP        lspCommand        `cmd:"" name:"lsp" help:"Serve law files to an editor, over standard input and output."`
	Demo       demoCommand       `cmd:"" help:"Classify, compile, verify and time an attention example."`
	Completion completionCommand `cmd:"" help:"Print the script that makes bash, zsh or fish complete commands and flags."`

	Child childCommand `cmd:"" hidden:""`
}

// A console is the standard streams, and the files that are written.
type console struct {
	in       io.Reader
	out, err io.Writer
	outputs  []string // the files that the command is to write
}

// A watchedWriter remembers its first failure, so that no command has to check what it prints.
type watchedWriter struct {
	io.Writer
	failure atomic.Pointer[error]
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (w *watchedWriter) err() error { return *cmp.Or(w.failure.Load(), new(error)) }

// read returns the name to show for a file, and its contents. "-" is standard input.
func (c *console) read(path string) (name string, text []byte, err error) {
	if path == "-" {
		text, err = io.ReadAll(io.LimitReader(c.in, driver.MaxInputBytes+1))
		return "<stdin>", text, err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > driver.MaxInputBytes {
		return "", nil, fmt.Errorf("%s is larger than the limit of %s", path, humanize.IBytes(driver.MaxInputBytes))
	}
	text, err = driver.ReadFile(path)
	return path, text, err
}

func main() {
	_, _ = memlimit.Set() // has the collector keep within a container's limit, if there is one
	exit(execute(os.Args[1:], &console{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

func exit(err error) {
	if err != nil {
		fmt.Fprint(os.Stderr, diag.Render(err))
		os.Exit(1)
	}
	os.Exit(0)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return "lawloom " + info.Main.Version
	}
	return "lawloom"
}

func newParser(c *console) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("lawloom"),
		kong.Description("Derive the algebra of MLIR programs and ONNX models from laws, and compile them to fused x86 code."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"stages": strings.Join(driver.Stages(), ","), "version": version()},
		kong.PostBuild(dropUnwantedFlags),
		kong.PostBuild(readStdinByDefault),
		kong.Writers(c.out, c.err),
		kong.BindTo(context.Background(), (*context.Context)(nil)))
}

func execute(args []string, c *console) error {
	out := &watchedWriter{Writer: c.out}
	c = &console{in: c.in, out: out, err: c.err}
	parser := newParser(c)
	parser.Exit = func(int) { exit(out.err()) } // after help, the version or completions
	answerShell(parser)
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(len(args), 1):]), "--help")
	}
	command, err := parser.Parse(args)
	if err != nil {
		return usageError(err)
	}
	if w, ok := command.Selected().Target.Addr().Interface().(writer); ok {
		if err := c.checkOutputs(w); err != nil {
			return err
		}
	}
	return cmp.Or(command.Run(c), out.err())
}

func usageError(err error) error {
	d := diag.Errorf(diag.Span{}, "%v", err)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
		return d.WithHint("%s --help has its flags and an example", failure.Context.Selected().FullPath())
	}
	return d.WithHint("lawloom --help lists the commands")
}
