package bisect

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// Add puts samples into the index. Their keys must ascend from above [Index.LastKey]. After an
// error the index is sound, and holds some leading part of them.
func (ix *Index) Add(ctx context.Context, source Source, keys []uint64) error {
	if len(keys) == 0 {
		return nil
	}
	if keys[0] <= ix.LastKey() || !slices.IsSorted(keys) {
		return fmt.Errorf("bisect: keys must ascend from above %d", ix.LastKey())
	}
	s := &ix.current
	size := min(len(keys), max(16, 1<<17/s.stride))
	chunks := slices.Collect(slices.Chunk(keys, size))
	encoders := make([]*encoder, min(len(chunks), runtime.GOMAXPROCS(0)))
	for i := range encoders {
		encoders[i] = newEncoder(s, size)
	}
	for wave := range slices.Chunk(chunks, len(encoders)) {
		if err := inParallel(ctx, len(wave), func(i int) error { return encoders[i].read(source, wave[i]) }); err != nil {
			return err
		}
		for i, chunk := range wave {
			encoders[i].appendTo(s, chunk)
		}
	}
	return nil
}

// An encoder assigns a chunk of samples to cells and codes them.
type encoder struct {
	*model
	gaps []float32

	points  []float32 // turned into offsets as they are coded
	samples []coded
	levels  []byte
	whole   []byte

	distances, coordinates, zeros []float32
}

type coded struct {
	cell          int
	outlier       bool
	squared, lift float32
	side          kernel.Side
}

// rowsPerProduct is how many points meet a matrix at once: enough to reuse it from the cache, and
// few enough to keep the results there too.
const rowsPerProduct = 32

func newEncoder(s *Snapshot, size int) *encoder {
	rows := min(size, rowsPerProduct)
	e := &encoder{
		model: s.model, gaps: s.gaps,
		points:    make([]float32, size*s.stride),
		samples:   make([]coded, size),
		levels:    make([]byte, size*s.stride),
		whole:     make([]byte, size*s.wholeBytes()),
		distances: make([]float32, rows*s.anchorMatrix.Stride()),
		zeros:     make([]float32, s.stride),
	}
	if s.frame != nil {
		e.coordinates = make([]float32, rows*s.frame.matrix.Stride())
	}
	return e
}

func (e *encoder) read(source Source, keys []uint64) error {
	err := source.Vectors(keys, func(i int, vector []float32) {
		norm, ok := e.point(e.points[i*e.stride:][:e.stride], vector)
		e.samples[i] = coded{outlier: !ok, lift: float32(norm * norm * (1 + 0x1p-20))}
	})
	if err == nil {
		e.encode(len(keys))
	}
	return err
}

// encode codes the first n points.
func (e *encoder) encode(n int) {
	for first := 0; first < n; first += rowsPerProduct {
		rows, points := min(rowsPerProduct, n-first), e.points[first*e.stride:]
		e.anchorMatrix.SquaredDistances(e.distances, points, rows, e.stride)
		for r := range rows {
			e.assign(first+r, e.distances[r*e.anchorMatrix.Stride():][:e.cells()])
		}
		coordinates, stride := points, e.stride
		if e.frame != nil {
			coordinates, stride = e.coordinates, e.frame.matrix.Stride()
			e.frame.matrix.Dots(coordinates, points, rows, e.stride)
		}
		for r := range rows {
			sample, y := &e.samples[first+r], coordinates[r*stride:][:kernel.Pad(e.codeLevels())]
			sample.side = e.shortCode(e.levels[(first+r)*e.stride:], y, e.zeros, sample.squared)
		}
	}
}

// assign picks point i's cell, lowers that cell's gaps, and makes the whole code.
func (e *encoder) assign(i int, anchorDistances []float32) {
	sample := &e.samples[i]
	if sample.outlier {
		sample.cell = e.cells()
		return
	}
	sample.cell = nearest(anchorDistances)
	own, shrink := anchorDistances[sample.cell]*(1+e.epsilon), 1-e.epsilon
	gaps := e.gaps[sample.cell*len(anchorDistances):][:len(anchorDistances)]
	for j, other := range anchorDistances {
		if gap := other*shrink - own; gap < loadFloat(&gaps[j]) {
			lowerFloat(&gaps[j], gap)
		}
	}
	u := e.points[i*e.stride:][:e.stride]
	var largest float32
	largest, sample.squared = kernel.Offset(u, u, e.anchor(sample.cell))
	e.wholeCode(e.whole[i*e.wholeBytes():], u, largest)
}

func (e *encoder) appendTo(s *Snapshot, keys []uint64) {
	blockBytes, lifted := kernel.BlockBytes(e.groups()), e.metric == plugin.Dot
	for i, key := range keys {
		sample := &e.samples[i]
		c := &s.cells[sample.cell]
		member := len(c.keys)
		if member%kernel.Lanes == 0 {
			c.addBlock(blockBytes, lifted)
		}
		levels := e.levels[i*e.stride:][:e.groups()*kernel.GroupLevels]
		kernel.Pack(c.blocks[member/kernel.Lanes*blockBytes:], member%kernel.Lanes, sample.side, levels)
		c.whole = append(c.whole, e.whole[i*e.wholeBytes():][:e.wholeBytes()]...)
		c.keys = append(c.keys, key)
		c.live++
		c.radius = max(c.radius, sqrt(sample.squared)*(1+e.epsilon))
		if lifted {
			c.lifts[member], c.maxLift = sample.lift, max(c.maxLift, sample.lift)
		}
		s.keys = append(s.keys, key)
		s.places = append(s.places, place{uint32(sample.cell), uint32(member)})
	}
	s.live += len(keys)
}

// nearest returns the index of the smallest distance.
func nearest(distances []float32) int {
	best, least := 0, distances[0]
	for i, d := range distances {
		if d < least {
			best, least = i, d
		}
	}
	return best
}
