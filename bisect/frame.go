package bisect

import "github.com/bisectdb/bisectdb/bisect/internal/kernel"

// A frame is a few orthonormal axes. A sample's signed distance from a bisector is a coordinate,
// so comparing coordinates on these axes applies many bisector tests at once. What the axes leave
// out is known by its length alone: the n-simplex bound of Connor and Vadicamo.
type frame struct {
	width int
	// first is how many of the axes the short code takes. If that is not all, it is a multiple of
	// kernel.Lanes, and the second code takes the others.
	first  int
	axes   []float32 // width points
	centre []float32 // taken from a point before projecting, which keeps the rounding small
	matrix *kernel.Matrix

	anchors     []float32 // the anchors' coordinates, matrix.Stride() apart
	anchorDrift []float32 // how far rounding may have moved each

	// drift bounds the error of a projection, for each unit of the projected length. It allows for
	// the axes being orthonormal only before they were rounded to float32.
	drift float32
}

// withFrame returns a copy of the model whose codes lie on the given axes.
func (m *model) withFrame(axes, centre []float32, first int) *model {
	width := len(axes) / m.stride
	f := &frame{
		width: width, first: first, axes: axes, centre: centre,
		matrix:      kernel.NewMatrix(axes, width, m.dimension, m.stride),
		anchorDrift: make([]float32, m.cells()),
		drift:       sqrt(float32(width)) * m.epsilon * 0.6,
	}
	f.anchors = make([]float32, m.cells()*f.matrix.Stride())
	f.project(f.anchors, f.anchorDrift, m.anchors, make([]float32, len(m.anchors)))
	framed := *m
	framed.frame = f
	return &framed
}

func (f *frame) anchor(cell int) []float32 { return f.anchors[cell*f.matrix.Stride():] }

// project writes the coordinates of points, and their drift. It overwrites scratch.
func (f *frame) project(coordinates, drifts, points, scratch []float32) {
	stride := len(f.centre)
	for i := range drifts {
		_, squared := kernel.Offset(scratch[i*stride:][:stride], points[i*stride:], f.centre)
		drifts[i] = f.drift * sqrt(squared+underflow)
	}
	f.matrix.Dots(coordinates, scratch, len(drifts), stride)
}

// rest bounds the length that the frame leaves out of a vector, given the squares of its length
// and of its coordinates' length. The subtraction cancels, so the slack is added before the root.
func (m *model) rest(whole, inFrame, drift float32) float32 {
	return sqrt(larger(0, whole-inFrame+m.epsilon*(whole+inFrame)+2*drift*sqrt(inFrame)))
}
