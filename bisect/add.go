package bisect

import (
	"context"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
)

// Add puts samples into the index, all of them or none. Their keys must ascend from above
// [Index.LastKey].
//
// It reads the samples twice: to choose their cells, and then, with room made for exactly those,
// to write their codes in place. So it needs little memory besides the index.
func (ix *Index) Add(ctx context.Context, source Source, keys []uint64) error {
	if len(keys) == 0 {
		return nil
	}
	if err := checkKeys(keys, ix.LastKey()); err != nil {
		return err
	}
	places, err := ix.chooseCells(ctx, source, keys)
	if err != nil {
		return err
	}
	return ix.admit(ctx, source, keys, places)
}

// admit makes samples members of the cells that were chosen for them, all of them or none.
func (ix *Index) admit(ctx context.Context, source VectorSource, keys []uint64, places []place) error {
	s := &ix.current
	sizes := make([]int, len(s.cells))
	for c := range sizes {
		sizes[c] = len(s.cells[c].keys)
	}
	for i := range places {
		places[i].member = uint32(sizes[places[i].cell])
		sizes[places[i].cell]++
	}
	ix.reserve(sizes)
	lengths := make([]struct{ offset, lift float32 }, len(keys))
	err := s.inBatches(ctx, source, keys, func(e *encoder, first, n int) {
		e.encode(s, places[first:first+n])
		for i := range n {
			lengths[first+i].offset, lengths[first+i].lift = sqrt(e.squared[i])*(1+s.epsilon), e.lifts[i]
		}
	})
	if err != nil {
		return err
	}

	for c := range s.outliers() {
		if sizes[c] > len(s.cells[c].keys) {
			ix.publishGaps(c)
		}
	}
	for i, p := range places {
		s.cells[p.cell].admit(s.model, keys[i], lengths[i].offset, lengths[i].lift)
	}
	s.keys, s.places, s.live = append(s.keys, keys...), append(s.places, places...), s.live+len(keys)
	return nil
}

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

// encode writes the batch's codes into the room reserved at their places. It turns the points into
// offsets.
func (e *encoder) encode(s *Snapshot, places []place) {
	for i, p := range places {
		if e.squared[i] = 0; !e.outlier[i] {
			u, whole := e.points[i*e.stride:][:e.stride], s.cells[p.cell].whole
			var largest float32
			largest, e.squared[i] = kernel.Offset(u, u, e.anchor(int(p.cell)))
			e.wholeCode(whole[int(p.member)*e.wholeBytes():cap(whole)], u, largest)
		}
	}
	code, coordinates, stride, width := e.shortCode, e.points, e.stride, e.stride
	if e.fine {
		code = e.fineCode
	} else if e.frame != nil {
		coordinates, stride, width = e.products, e.frame.matrix.Stride(), kernel.Pad(e.frame.width)
		e.frame.matrix.Dots(coordinates, e.points, len(places), e.stride)
	}
	for i, p := range places {
		y, cell := coordinates[i*stride:][:width], &s.cells[p.cell]
		side := code(e.levels, y, e.zeros, e.squared[i])
		e.pack(cell.blocks, e.groups(), p.member, side)
		if e.secondGroups() > 0 {
			e.pack(cell.second, e.secondGroups(), p.member, e.secondCode(e.levels, y, e.zeros, e.squared[i], side))
		}
	}
}

// pack writes the latest levels into a member's lane, which may lie past the length of blocks.
func (e *encoder) pack(blocks []byte, groups int, member uint32, side kernel.Side) {
	block := blocks[int(member/kernel.Lanes)*kernel.BlockBytes(groups) : cap(blocks)]
	kernel.Pack(block, int(member%kernel.Lanes), side, e.levels[:groups*kernel.GroupLevels])
}
