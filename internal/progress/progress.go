// Package progress lets long work say how far it is, to whoever made its context.
package progress

import "context"

type key struct{}

// With returns a context under which [Report] calls listen.
func With(ctx context.Context, listen func(done, total int)) context.Context {
	return context.WithValue(ctx, key{}, listen)
}

// Report says that so many parts of the work are done.
func Report(ctx context.Context, done, total int) {
	if listen, ok := ctx.Value(key{}).(func(done, total int)); ok {
		listen(done, total)
	}
}
