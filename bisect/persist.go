package bisect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// savedVersion changes with the layout or the meaning of anything saved. An index is derived
// data, so one in an unknown version is refused and built again. Version 2 lacks only second codes,
// and the number after the header that says where they start.
const savedVersion, oldestVersion = 3, 2

type savedHeader struct {
	Version, Metric, Dimension, Cells, FrameWidth uint32
	TrainedOn, Keys                               uint64
	Scale, TypicalLength                          float64
	Fine                                          bool
}

type savedCell struct {
	Live, DeadWords uint32
	Radius, MaxLift float32
}

// Save writes the snapshot, without its reaches, for [Restore].
func (s *Snapshot) Save(w io.Writer) error {
	h := savedHeader{
		Version: savedVersion, Metric: uint32(slices.Index(metrics, s.metric)), Dimension: uint32(s.dimension),
		Cells: uint32(s.outliers()), TrainedOn: uint64(s.trainedOn), Keys: uint64(len(s.keys)),
		Scale: s.scale, TypicalLength: s.typicalLength, Fine: s.fine,
	}
	var axes, centre []float32
	var firstAxes uint32
	if f := s.frame; f != nil {
		h.FrameWidth, firstAxes, axes, centre = uint32(f.width), uint32(f.first), f.axes, f.centre
	}
	gaps, homes := make([]float32, len(s.gaps)), make([]uint32, len(s.places))
	for i := range gaps {
		gaps[i] = loadFloat(&s.gaps[i])
	}
	for i, p := range s.places {
		homes[i] = p.cell
	}
	out := stream{w: w}
	out.put(h, firstAxes, s.anchors, axes, centre, gaps, s.keys, homes)
	for _, c := range s.cells {
		out.put(savedCell{uint32(c.live), uint32(len(c.dead)), c.radius, c.maxLift})
		out.put(c.dead, c.lifts[:min(len(c.lifts), len(c.keys))])
		out.putBlocks(c.blocks, s.groups(), len(c.keys))
		out.putBlocks(c.second, s.secondGroups(), len(c.keys))
		out.put(c.whole)
	}
	return out.err
}

// Restore reads an index that [Snapshot.Save] wrote. The bytes must be intact, so keep a checksum
// with them. An index whose layout this version does not know gives an error: build it again.
func Restore(r io.Reader) (*Index, error) {
	in := stream{r: r}
	var h savedHeader
	in.get(&h)
	firstAxes := h.FrameWidth
	if h.Version == savedVersion {
		in.get(&firstAxes)
	}
	if in.err != nil {
		return nil, in.err
	}
	if h.Version < oldestVersion || h.Version > savedVersion || !isSplit(firstAxes, h.FrameWidth) ||
		int(h.Metric) >= len(metrics) || h.Dimension-1 >= plugin.MaxDimension ||
		h.FrameWidth > h.Dimension || h.Cells == 0 || uint64(h.Cells)*uint64(h.Cells) > h.TrainedOn || h.TrainedOn > h.Keys {
		return nil, fmt.Errorf("bisect: not a saved index of version %d to %d", oldestVersion, savedVersion)
	}
	m := newModel(metrics[h.Metric], int(h.Dimension))
	m.scale, m.typicalLength, m.trainedOn = h.Scale, h.TypicalLength, int(h.TrainedOn)
	m.setAnchors(read[float32](&in, int(h.Cells)*m.stride))
	if h.Fine {
		m = m.withFineCodes()
	} else if h.FrameWidth > 0 {
		m = m.withFrame(read[float32](&in, int(h.FrameWidth)*m.stride), read[float32](&in, m.stride), int(firstAxes))
	}
	ix := newIndex(m)
	s := &ix.current
	in.get(s.gaps)
	for i, gap := range s.gaps {
		ix.gapsByCell[i%s.outliers()*s.outliers()+i/s.outliers()] = gap
	}
	s.keys, s.places = read[uint64](&in, int(h.Keys)), make([]place, h.Keys)
	sizes := make([]int, len(s.cells))
	for i, home := range read[uint32](&in, int(h.Keys)) {
		if home > h.Cells {
			return nil, errors.New("bisect: a saved index has a sample in no cell")
		}
		s.places[i] = place{home, uint32(sizes[home])}
		sizes[home]++
	}
	s.laySlabs(sizes)
	for c, size := range sizes {
		s.cells[c].read(m, &in, size)
		s.live += s.cells[c].live
	}
	if in.err != nil {
		return nil, in.err
	}
	for i, p := range s.places {
		s.cells[p.cell].keys[p.member] = s.keys[i]
	}
	return ix, nil
}

func isSplit(first, width uint32) bool {
	return first == width || first > 0 && first < width && first%kernel.Lanes == 0
}

// read fills a cell that has the room for its codes, except for its keys.
func (c *cell) read(m *model, in *stream, members int) {
	var h savedCell
	if in.get(&h); in.err == nil && (uint64(h.Live) > uint64(members) || uint64(h.DeadWords) > uint64(members+63)/64) {
		in.err = errors.New("bisect: a saved index has a cell of the wrong size")
		return
	}
	c.live, c.radius, c.maxLift, c.dead = int(h.Live), h.Radius, h.MaxLift, read[uint64](in, int(h.DeadWords))
	c.grow(m, members)
	if m.metric == plugin.Dot {
		in.get(c.lifts[:members])
	}
	for _, codes := range c.codes() {
		in.get(*codes)
	}
}

// A stream reads or writes little-endian values, and does nothing after its first error.
type stream struct {
	r   io.Reader
	w   io.Writer
	err error
}

func (s *stream) put(values ...any) {
	for _, v := range values {
		if s.err == nil {
			s.err = binary.Write(s.w, binary.LittleEndian, v)
		}
	}
}

// putBlocks leaves out the last block's other lanes, which the writer may be filling.
func (s *stream) putBlocks(blocks []byte, groups, members int) {
	if len(blocks) > 0 {
		full := blockBytes(groups, members/kernel.Lanes*kernel.Lanes)
		s.put(blocks[:full], kernel.CopyLanes(blocks[full:], members%kernel.Lanes))
	}
}

func (s *stream) get(into any) {
	if s.err != nil {
		return
	}
	if raw, ok := into.([]byte); ok { // binary.Read would copy them twice
		_, s.err = io.ReadFull(s.r, raw)
	} else {
		s.err = binary.Read(s.r, binary.LittleEndian, into)
	}
}

func read[T uint32 | uint64 | float32](s *stream, n int) []T {
	values := make([]T, n)
	s.get(values)
	return values
}
