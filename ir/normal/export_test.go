package normal

import "github.com/lawloom/lawloom/ir"

// Traced is [Form], and shows the graph after each pass.
func Traced(g *ir.Graph, after func(pass string, g *ir.Graph)) *ir.Graph {
	return run(g, func(pass string, w *work) { after(pass, w.graph()) })
}
