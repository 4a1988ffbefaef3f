package layout_test

import (
	"image"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lawloom/lawloom/internal/tools/report/layout"
)

func boxAt(p layout.Point) image.Rectangle {
	return image.Rect(p.X, p.Y, p.X+layout.BoxWidth, p.Y+layout.BoxHeight)
}

var command = regexp.MustCompile(`([A-Za-z])([-\d ]*)`)

// follow returns the points of each piece of an SVG path, with those that control its curves.
func follow(path string) (pieces [][]image.Point) {
	var at image.Point
	for _, m := range command.FindAllStringSubmatch(path, -1) {
		if m[1] == "M" {
			pieces = append(pieces, nil)
		}
		for i, word := range strings.Fields(m[2]) {
			switch n, _ := strconv.Atoi(word); {
			case m[1] == "h":
				at.X += n
			case m[1] == "v":
				at.Y += n
			case m[1] == "H":
				at.X = n
			case m[1] == "V" || i%2 == 1:
				at.Y = n
			default:
				at.X = n
				continue
			}
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], at)
		}
	}
	return pieces
}

// acyclic draws a graph whose edges are mostly short, as a program's are.
func acyclic(t *rapid.T) (n int, edges []layout.Edge) {
	n = rapid.IntRange(1, 150).Draw(t, "nodes")
	for to := 1; to < n; to++ {
		for range rapid.IntRange(0, 3).Draw(t, "operands") {
			edges = append(edges, layout.Edge{From: to - rapid.IntRange(1, to).Draw(t, "reach"), To: to})
		}
	}
	return n, edges
}

func TestNothingOverlapsABox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, edges := acyclic(t)
		d := layout.Draw(n, edges, nil)
		whole := image.Rect(0, 0, d.Width, d.Height)
		for i, a := range d.Boxes {
			if !boxAt(a).In(whole) {
				t.Fatalf("box %d is outside the drawing", i)
			}
			for j, b := range d.Boxes[:i] {
				if boxAt(a).Overlaps(boxAt(b)) {
					t.Fatalf("boxes %d and %d overlap", i, j)
				}
			}
		}
		for i, e := range edges {
			points, from, to := follow(d.Routes[i])[0], boxAt(d.Boxes[e.From]), boxAt(d.Boxes[e.To])
			if !points[0].Sub(image.Pt(0, 1)).In(from) || !points[len(points)-1].In(to) {
				t.Fatalf("%s does not lead from %v to %v", d.Routes[i], from, to)
			}
			for k := range points[1:] {
				segment := image.Rectangle{points[k], points[k+1]}.Canon().Inset(-1)
				for _, box := range d.Boxes {
					if segment.Overlaps(boxAt(box).Inset(1)) || !segment.In(whole) {
						t.Fatalf("%s passes behind %v, or leaves the drawing", d.Routes[i], box)
					}
				}
			}
		}
	})
}

func TestAnOutlineHoldsJustItsNodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, edges := acyclic(t)
		members := rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 1, n, rapid.ID).Draw(t, "members")
		d := layout.Draw(n, edges, [][]int{members})
		area, _ := d.Outline(members)
		covered := map[int]bool{}
		for _, piece := range follow(area) {
			for v, box := range d.Boxes {
				if (image.Rectangle{piece[0], piece[2]}).Overlaps(boxAt(box)) {
					covered[v] = true
				}
			}
		}
		for _, v := range members {
			if !covered[v] || len(covered) != len(members) {
				t.Fatalf("the outline of %v covers %v", members, covered)
			}
		}
	})
}

func TestLargeGraphsFitAScreen(t *testing.T) {
	const n = 1000
	for name, from := range map[string]func(int) int{
		"chain": func(v int) int { return v - 1 },
		"fan":   func(int) int { return 0 },
		"tree":  func(v int) int { return (v - 1) / 2 },
		"pairs": func(v int) int { return v - v%2 },
	} {
		var edges []layout.Edge
		for v := 1; v < n; v++ {
			if from(v) != v {
				edges = append(edges, layout.Edge{From: from(v), To: v})
			}
		}
		if d := layout.Draw(n, edges, nil); d.Width > 2*d.Height || d.Height > 2*d.Width {
			t.Errorf("a %s is drawn %d by %d", name, d.Width, d.Height)
		}
	}
}

func TestACycleLosesOneEdge(t *testing.T) {
	d := layout.Draw(3, []layout.Edge{{0, 1}, {1, 2}, {2, 0}}, nil)
	if drawn := len(follow(strings.Join(d.Routes, ""))); drawn != 2 {
		t.Errorf("%d edges are drawn", drawn)
	}
}
