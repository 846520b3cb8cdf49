package bisect

import (
	"context"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
)

// rowsPerProduct is how many points meet a matrix at once: enough to reuse it from the cache, and
// few enough to keep the results there too.
const rowsPerProduct = 32

// An encoder holds a batch of samples as points.
type encoder struct {
	*model
	points         []float32
	outlier        [rowsPerProduct]bool
	lifts, squared [rowsPerProduct]float32

	products, zeros []float32
	levels          []byte
	codes           *codeList // for whoever has no other place to encode the batch into
}

// inBatches reads samples on all cores, and passes each batch of n from keys[first] on to use.
func (m *model) inBatches(ctx context.Context, source VectorSource, keys []uint64, use func(e *encoder, first, n int)) error {
	rows, columns := min(len(keys), rowsPerProduct), m.anchorMatrix.Stride()
	if m.frame != nil {
		columns = max(columns, m.frame.matrix.Stride())
	}
	return parallel.Chunks(ctx, len(keys), 32*rowsPerProduct, func(start, end int) error {
		e := &encoder{
			model: m, points: make([]float32, rows*m.stride), products: make([]float32, rows*columns),
			zeros: make([]float32, m.stride), levels: make([]byte, m.levelRoom()),
		}
		return checkedVectors(source, m.metric, m.dimension, keys[start:end], func(i int, vector []float32) {
			row := i % rowsPerProduct
			norm, ok := m.point(e.points[row*m.stride:][:m.stride], vector)
			e.outlier[row], e.lifts[row] = !ok, float32(norm*norm*(1+0x1p-20))
			if row == rowsPerProduct-1 || start+i == end-1 {
				use(e, start+i-row, row+1)
			}
		})
	})
}

// encode takes a batch whose cells have been chosen. It sets their lengths, writes their codes from
// a slot of a list on, and turns the points into offsets.
func (e *encoder) encode(batch []entrant, list *codeList, first int) {
	for i := range batch {
		whole := list.at(wholeKind, first+i)
		if e.outlier[i] {
			e.squared[i] = 0
			clear(whole)
		} else {
			u := e.points[i*e.stride:][:e.stride]
			var largest float32
			largest, e.squared[i] = kernel.Offset(u, u, e.anchor(int(batch[i].cell)))
			e.wholeCode(whole, u, largest)
		}
		batch[i].offset, batch[i].lift = sqrt(e.squared[i])*(1+e.epsilon), e.lifts[i]
	}
	code, coordinates, stride, width := e.shortCode, e.points, e.stride, e.stride
	if e.fine {
		code = e.fineCode
	} else if e.frame != nil {
		coordinates, stride, width = e.products, e.frame.matrix.Stride(), kernel.Pad(e.frame.width)
		e.frame.matrix.Dots(coordinates, e.points, len(batch), e.stride)
	}
	for i := range batch {
		y := coordinates[i*stride:][:width]
		side := code(e.levels, y, e.zeros, e.squared[i])
		kernel.Pack(list.at(shortKind, first+i), side, e.levels[:e.groups()*kernel.GroupLevels])
		if e.secondGroups() > 0 {
			side = e.secondCode(e.levels, y, e.zeros, e.squared[i], side)
			kernel.Pack(list.at(secondKind, first+i), side, e.levels[:e.secondGroups()*kernel.GroupLevels])
		}
	}
}
