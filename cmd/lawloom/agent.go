package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/tools/agent"
)

// keyVariable is our own, so that a key meant for one provider is not sent to another's endpoint unasked.
const keyVariable = "LAWLOOM_API_KEY"

type agentCommand struct {
	programFlags
	limitFlags
	Output string `short:"o" required:"" placeholder:"OUT.plan" help:"The file for the best plan."`

	Endpoint       string        `required:"" placeholder:"URL" group:"Model" help:"An OpenAI-compatible API: the URL that /chat/completions follows."`
	Model          string        `required:"" placeholder:"NAME" group:"Model" help:"The model to ask."`
	Runs           uint          `default:"3" placeholder:"K" group:"Model" help:"How many conversations to take the best of (default: ${default})."`
	Turns          uint          `default:"20" placeholder:"N" group:"Model" help:"The most replies in each, after the analysis (default: ${default})."`
	Nudges         uint          `default:"2" placeholder:"N" group:"Model" help:"How often in each to ask a model that stops to go on (default: ${default})."`
	MaxTokens      uint          `placeholder:"N" group:"Model" help:"The longest reply (default: the server's limit)."`
	RequestTimeout time.Duration `default:"5m" placeholder:"DURATION" group:"Model" help:"How long to wait for one reply (default: ${default})."`
}

func (*agentCommand) Help() string {
	return "The program's loops are sent to the endpoint, with numbers for names. The key is taken from " + keyVariable + ".\n\n" +
		"Example:\n\n\tlawloom agent stencil.mlir --endpoint URL --model NAME -o stencil.plan"
}

func (a *agentCommand) files() (inputs, outputs []string) { return a.sources(), []string{a.Output} }

func (a *agentCommand) Run(ctx context.Context, c *console) error {
	if a.Runs == 0 || a.Turns == 0 || a.RequestTimeout <= 0 {
		return errors.New("--runs, --turns and --request-timeout must be positive")
	}
	evaluator, err := a.evaluator(c, &a.programFlags)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	search := &agent.Search{
		Server: agent.Server{
			Endpoint: a.Endpoint, Model: a.Model, Key: strings.TrimSpace(os.Getenv(keyVariable)),
			Timeout: a.RequestTimeout, MaxTokens: int(a.MaxTokens),
		},
		Named: evaluator, Anonymous: evaluator.Anonymous(), Runs: int(a.Runs), Turns: int(a.Turns), Nudges: int(a.Nudges),
		Save: func(plan string) error { return atomicfile.Write(a.Output, []byte(plan)) }, Log: c.err,
	}
	result, err := search.Run(ctx)
	if result.Saved {
		a.report(c, result)
	}
	return err
}

func (a *agentCommand) report(c *console, result agent.Result) {
	t := c.table()
	defer t.Flush()
	counts := []string{}
	for _, verdict := range slices.Sorted(maps.Keys(result.Verdicts)) {
		counts = append(counts, fmt.Sprintf("%d %s", result.Verdicts[verdict], verdict))
	}
	if len(counts) > 0 {
		t.row("schedules", "%s", strings.Join(counts, ", "))
	}
	t.row("tokens", "%d", result.Tokens)
	if result.Improved {
		t.row("best", "%s", result.Best.Reason)
	} else {
		t.row("best", "the default plan, which no schedule beat")
	}
	t.row("plan", "%s", a.Output)
}
