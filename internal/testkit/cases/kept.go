package cases

import "github.com/lawloom/lawloom/ir/loop"

// KeptBytes returns the size of the constants, packed or not, that a program's calls read.
func KeptBytes(p *loop.Program) (bytes int) {
	seen := map[*loop.Buffer]bool{nil: true}
	for stmt := range p.Body.All {
		if v, ok := stmt.(*loop.Value); ok && !seen[v.Buffer] && (v.Buffer.Kind == loop.Constant || v.Buffer.Kind == loop.Packed) {
			seen[v.Buffer], bytes = true, bytes+v.Buffer.Len*v.Buffer.Type.Size()
		}
	}
	return bytes
}
