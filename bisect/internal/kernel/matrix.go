package kernel

// PanelRows is how many rows of a [Matrix] are interleaved, so that one load serves them all and
// no sum has to be gathered across lanes.
const PanelRows = 64

// A panelFunc combines each of n vectors, xStride apart in xs, with a panel's rows. It writes
// PanelRows results a vector, dstStride apart in dst.
type panelFunc func(dst []float32, dstStride int, panel, xs []float32, xStride, n int)

// A Matrix is a set of rows laid out for comparing with many vectors. It never changes.
type Matrix struct {
	rows, cols int
	panels     []float32 // [panel][column][row within the panel]
}

// NewMatrix copies rows of cols numbers, which lie stride apart in data.
func NewMatrix(data []float32, rows, cols, stride int) *Matrix {
	m := &Matrix{rows: rows, cols: cols}
	m.panels = make([]float32, m.Stride()*cols)
	for r := range rows {
		panel := m.panels[r/PanelRows*PanelRows*cols+r%PanelRows:]
		for c, v := range data[r*stride:][:cols] {
			panel[c*PanelRows] = v
		}
	}
	return m
}

// NewTransposed returns a matrix whose rows are the columns of data, which has n rows of the given width.
func NewTransposed(data []float32, n, width int) *Matrix {
	m := &Matrix{rows: width, cols: n}
	m.panels = make([]float32, m.Stride()*n)
	for c := range n {
		for r := 0; r < width; r += PanelRows {
			copy(m.panels[r*n+c*PanelRows:][:PanelRows], data[c*width:][r:width])
		}
	}
	return m
}

// Stride is how many results the matrix writes for each vector: one a row, then results for rows
// of zeros.
func (m *Matrix) Stride() int { return (m.rows + PanelRows - 1) / PanelRows * PanelRows }

// Dots writes the dot products of every row with each of n vectors, which lie stride apart in xs.
func (m *Matrix) Dots(dst, xs []float32, n, stride int) { m.apply(active.dots, dst, xs, n, stride) }

// SquaredDistances is like Dots. It subtracts before it squares, so that its error is relative
// to the result however far the vectors are from the origin.
func (m *Matrix) SquaredDistances(dst, xs []float32, n, stride int) {
	m.apply(active.distances, dst, xs, n, stride)
}

func (m *Matrix) apply(f panelFunc, dst, xs []float32, n, stride int) {
	if n == 0 {
		return
	}
	dst, xs = dst[:n*m.Stride()], xs[:(n-1)*stride+m.cols]
	for r := 0; r < m.rows; r += PanelRows {
		f(dst[r:], m.Stride(), m.panels[r*m.cols:][:PanelRows*m.cols], xs, stride, n)
	}
}

func dotsGo(dst []float32, dstStride int, panel, xs []float32, xStride, n int) {
	for i := range n {
		x := xs[i*xStride:][:len(panel)/PanelRows]
		for r := 0; r < PanelRows; r += 4 {
			var s0, s1, s2, s3 float32
			for c, v := range x {
				p := (*[4]float32)(panel[c*PanelRows+r:])
				s0, s1, s2, s3 = s0+v*p[0], s1+v*p[1], s2+v*p[2], s3+v*p[3]
			}
			*(*[4]float32)(dst[i*dstStride+r:]) = [4]float32{s0, s1, s2, s3}
		}
	}
}

func distancesGo(dst []float32, dstStride int, panel, xs []float32, xStride, n int) {
	for i := range n {
		x := xs[i*xStride:][:len(panel)/PanelRows]
		for r := 0; r < PanelRows; r += 4 {
			var s0, s1, s2, s3 float32
			for c, v := range x {
				p := (*[4]float32)(panel[c*PanelRows+r:])
				d0, d1, d2, d3 := v-p[0], v-p[1], v-p[2], v-p[3]
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
			*(*[4]float32)(dst[i*dstStride+r:]) = [4]float32{s0, s1, s2, s3}
		}
	}
}
