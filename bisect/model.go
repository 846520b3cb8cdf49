package bisect

import (
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// The bounds are worked out in float32 on points. A point is a vector, made unit under cosine,
// times a power of two that brings a typical length near 1, and padded with zeros.
const (
	// longestPoint keeps every square and product far from overflow. Longer samples are outliers,
	// which get no code and are always measured.
	longestPoint = 0x1p40
	// smallestStep keeps the reciprocal of a code's step finite.
	smallestStep = 0x1p-64
	// underflow is more than squares that vanish in float32 can take from a bound.
	underflow = 0x1p-100
	// unbounded is larger than any bound, and unlike infinity it cannot turn into NaN.
	unbounded = 1e35
)

// A model is what training learns. It never changes, and it is sound for any data: samples unlike
// those it was trained on cost time, never an answer.
type model struct {
	metric        plugin.Metric
	dimension     int
	stride        int     // of a point
	scale         float64 // from vectors to points
	typicalLength float64 // of a point
	trainedOn     int     // samples

	anchors      []float32 // one point for each cell
	anchorMatrix *kernel.Matrix
	slopes       []float32 // [j][k]: at most 1 / 2·d(anchor j, anchor k)

	frame *frame // nil when short codes describe the whole point
	fine  bool   // short codes are fine ones; never with a frame

	// epsilon is twice the relative error that a float32 sum over a point can have, and more.
	epsilon float32
}

func newModel(metric plugin.Metric, dimension int) *model {
	return &model{
		metric: metric, dimension: dimension, stride: kernel.Pad(dimension),
		scale: 1, typicalLength: 1,
		epsilon: float32(dimension+64) * 0x1p-23,
	}
}

func (m *model) cells() int { return len(m.anchors) / m.stride }

func (m *model) anchor(cell int) []float32 { return m.anchors[cell*m.stride:][:m.stride] }

func (m *model) setAnchors(anchors []float32) {
	m.anchors = anchors
	cells := m.cells()
	m.anchorMatrix = kernel.NewMatrix(anchors, cells, m.dimension, m.stride)
	m.slopes = make([]float32, cells*m.anchorMatrix.Stride())
	m.anchorMatrix.SquaredDistances(m.slopes, anchors, cells, m.stride)
	for i, squared := range m.slopes {
		m.slopes[i] = (0.5 - m.epsilon) / sqrt(squared+underflow)
	}
}

// codeLevels is how many levels a short code has.
func (m *model) codeLevels() int {
	switch {
	case m.frame != nil:
		return m.frame.first
	case m.fine:
		return m.stride / 2 * 3
	}
	return m.dimension
}

// levelRoom is enough room for the levels of any code, or for a point.
func (m *model) levelRoom() int { return max(m.stride, kernel.Pad(m.codeLevels())) }

func (m *model) groups() int { return groupsFor(m.codeLevels()) }

func groupsFor(levels int) int { return (levels + kernel.GroupLevels - 1) / kernel.GroupLevels }

// blockBytes is the size of the short codes of a cell with that many members.
func (m *model) blockBytes(members int) int { return blockBytes(m.groups(), members) }

func blockBytes(groups, members int) int {
	return kernel.Pad(members) / kernel.Lanes * kernel.BlockBytes(groups)
}

// memberBytes is one member's share of a block.
func memberBytes(groups int) int { return kernel.BlockBytes(groups) / kernel.Lanes }

// codeBytes gives the sizes of [cell.codes] for that many members.
func (m *model) codeBytes(members int) [codeKinds]int {
	return [...]int{m.blockBytes(members), m.secondBytes(members), members * m.wholeBytes()}
}

// point writes a vector's point to dst and returns its length. An outlier leaves zeros.
func (m *model) point(dst, vector []float32) (pointLength float64, ok bool) {
	factor, norm := m.scale, length(vector)
	if m.metric == plugin.Cosine {
		factor = 1 / norm
	}
	if norm*factor > longestPoint {
		clear(dst)
		return 0, false
	}
	scaleInto(dst, vector, factor)
	return norm * factor, true
}

func scaleInto(dst, vector []float32, factor float64) {
	dst = dst[:len(vector)]
	for i, x := range vector {
		dst[i] = float32(float64(x) * factor)
	}
}

// loosen rounds a squared distance up far enough to compare it with bounds on points.
//
// Under cosine, rounding two unit vectors moves their distance d by f = 2⁻²³ at most, and
// (d + f)² ≤ d²(1 + 2⁻¹⁷) + 2⁻²⁸·⁹. A bound may make that trip twice.
func (m *model) loosen(squared float64) float32 {
	squared = min(max(squared, -unbounded), unbounded)
	floor := underflow
	if m.metric == plugin.Cosine {
		floor = 0x1p-27
	}
	return float32(squared + math.Abs(squared)*0x1p-15 + floor)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
