package episode

import "slices"

// A Kind is a kind of move.
type Kind int

// The kinds. Stop is for every place, the next ones for a nest, and those from Apply on for a decision.
const (
	Stop        Kind = iota // leave the rest as it stands, and go to the next place
	Parallelize             // cut a loop into parallel tiles, or a summary's blocks into parts
	Tile                    // cut a reduction into blocks
	Vectorize
	Unroll
	Interchange
	Pack    // or stop packing
	Reverse // the order of the tiles
	Hint    // or stop prefetching and bypassing
	Apply   // a law, or a transformation of a loop nest
	Inline
	Fuse
	Split
	Store // what was inlined or fused
	Undo  // what was applied or split
	Kinds
)

// A Move is one step of an episode.
type Move struct {
	Kind   Kind
	Target int   // a loop of the nest, or for Pack the place of an access in its audit
	Option int   // a place in the kind's menu
	Size   int   // what the option comes to here: iterations, copies or pieces
	Order  []int // of all the nest's loops, for Interchange
}

// Options is the length of the longest menu.
const Options = 13

var (
	// A loop is cut into so many pieces, or into pieces of so many register tiles.
	piecesMenu, granulesMenu = []int{1, 2, 3, 4, 6, 8, 16, 32, 64}, []int{8, 4, 2, 1}
	copiesMenu               = []int{1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16}
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// sizeOf returns the size of so many pieces, in whole granules.
func sizeOf(extent, pieces, granule int) int {
	return min(ceilDiv(ceilDiv(extent, pieces), granule)*granule, extent)
}

// sizesOf returns the size that each option cuts an extent to.
func sizesOf(extent, granule int) []int {
	sizes := make([]int, 0, Options)
	for _, pieces := range piecesMenu {
		sizes = append(sizes, sizeOf(extent, pieces, granule))
	}
	for _, granules := range granulesMenu {
		sizes = append(sizes, min(granules*granule, extent))
	}
	return sizes
}

// appendSized adds a move for each size that is neither the current one nor an earlier option's.
func appendSized(moves []Move, kind Kind, target int, sizes []int, current int) []Move {
	for option, size := range sizes {
		if size != current && !slices.Contains(sizes[:option], size) {
			moves = append(moves, Move{Kind: kind, Target: target, Option: option, Size: size})
		}
	}
	return moves
}
