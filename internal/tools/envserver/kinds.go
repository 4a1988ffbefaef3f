package envserver

import (
	"context"
	"io"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/tools/eviction"
)

// Serve answers requests until the input ends. The environment is number 0. A bad request gets an error, and changes nothing.
func Serve(ctx context.Context, env *costpolicy.Env, in io.Reader, out io.Writer) error {
	return serve[costpolicy.Action](ctx, plans{env}, in, out)
}

// ServeEvictions is [Serve] for the register allocator's decisions.
func ServeEvictions(ctx context.Context, env *eviction.Env, in io.Reader, out io.Writer) error {
	return serve[eviction.Action](ctx, evictions{env}, in, out)
}

type plans struct{ *costpolicy.Env }

func (p plans) fork() environment[costpolicy.Action] { return plans{p.Fork()} }

func (p plans) reply(s status) any {
	return struct {
		status
		Observation costpolicy.Observation `json:"observation"`
		Mask        costpolicy.Mask        `json:"mask"`
		Plan        string                 `json:"plan"`
	}{s, p.Observe(), p.Mask(), p.Plan().String()}
}

type evictions struct{ *eviction.Env }

func (e evictions) fork() environment[eviction.Action] { return evictions{new(*e.Env)} }

func (e evictions) reply(s status) any {
	type mask struct {
		Actions []eviction.Action `json:"actions"`
	}
	return struct {
		status
		Observation eviction.Observation `json:"observation"`
		Mask        mask                 `json:"mask"`
	}{s, e.Observation, mask{e.Mask()}}
}
