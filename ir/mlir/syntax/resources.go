package syntax

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
)

// resources holds the blobs that the constants of one part may name.
type resources struct {
	own    map[string]diag.Span
	shared map[string][]diag.Span // those of all the parts of its program, in order
}

// metadata reads one entry of the dictionaries between {-# and #-}, which lies
// under some keys. Other dialects and tools keep their own data there.
func (p *parser) metadata(keys ...string) {
	p.enter()
	defer p.leave()
	key := p.wordOrString()
	p.expect(":")
	switch start := p.pos; p.peek() {
	case '{':
		p.list("{", "}", func() { p.metadata(append(keys, key)...) })
	case '"':
		if p.rawString(); slices.Equal(keys, []string{"dialect_resources", "builtin"}) {
			p.resources.own[key] = p.since(start)
		}
	default:
		p.word()
	}
}

// share lets the parts that some parsers have read find each other's blobs.
func share(parsers []*parser) {
	shared := map[string][]diag.Span{}
	for _, p := range parsers {
		p.resources.shared = shared
		for key, blob := range p.resources.own {
			shared[key] = append(shared[key], blob)
		}
	}
}

// find returns the blob that a key means at an offset: that of the same part, or
// else the next, since a printer writes blobs last, or else the one before.
func (r *resources) find(key string, offset int) (blob diag.Span, ok bool) {
	blobs := r.shared[key]
	if blob, ok = r.own[key]; ok || len(blobs) == 0 {
		return blob, ok
	}
	next, _ := slices.BinarySearchFunc(blobs, offset, func(blob diag.Span, offset int) int { return cmp.Compare(blob.Start, offset) })
	return blobs[min(next, len(blobs)-1)], true
}
