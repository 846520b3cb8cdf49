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
// data, so one in another version is refused and built again.
const savedVersion = 1

type savedHeader struct {
	Version, Metric, Dimension, Cells, FrameWidth uint32
	TrainedOn, Keys                               uint64
	Scale, TypicalLength                          float64
}

type savedCell struct {
	Members, Live, DeadWords uint32
	Radius, MaxLift          float32
}

// Save writes the snapshot, without its reaches, for [Restore].
func (s *Snapshot) Save(w io.Writer) error {
	h := savedHeader{
		Version: savedVersion, Metric: uint32(slices.Index(metrics, s.metric)), Dimension: uint32(s.dimension),
		Cells: uint32(s.outliers()), TrainedOn: uint64(s.trainedOn), Keys: uint64(len(s.keys)),
		Scale: s.scale, TypicalLength: s.typicalLength,
	}
	var axes, centre []float32
	if s.frame != nil {
		h.FrameWidth, axes, centre = uint32(s.frame.width), s.frame.axes, s.frame.centre
	}
	gaps, homes := make([]float32, len(s.gaps)), make([]uint32, len(s.places))
	for i := range gaps {
		gaps[i] = loadFloat(&s.gaps[i])
	}
	for i, p := range s.places {
		homes[i] = p.cell
	}
	out := stream{w: w}
	out.put(h, s.anchors, axes, centre, gaps, s.keys, homes)
	for _, c := range s.cells {
		out.put(savedCell{uint32(len(c.keys)), uint32(c.live), uint32(len(c.dead)), c.radius, c.maxLift})
		out.put(c.dead, c.lifts, c.blocks, c.whole)
	}
	return out.err
}

// Restore reads an index that [Snapshot.Save] wrote. The bytes must be intact, so keep a checksum
// with them. An index from another version of this package gives an error: build it again.
func Restore(r io.Reader) (*Index, error) {
	in := stream{r: r}
	var h savedHeader
	if in.get(&h); in.err != nil {
		return nil, in.err
	}
	if h.Version != savedVersion || int(h.Metric) >= len(metrics) || h.Dimension-1 >= plugin.MaxDimension ||
		h.FrameWidth > h.Dimension || h.Cells == 0 || uint64(h.Cells)*uint64(h.Cells) > h.TrainedOn || h.TrainedOn > h.Keys {
		return nil, fmt.Errorf("bisect: not a saved index of version %d", savedVersion)
	}
	m := newModel(metrics[h.Metric], int(h.Dimension))
	m.scale, m.typicalLength, m.trainedOn = h.Scale, h.TypicalLength, int(h.TrainedOn)
	m.setAnchors(read[float32](&in, int(h.Cells)*m.stride))
	if h.FrameWidth > 0 {
		m = m.withFrame(read[float32](&in, int(h.FrameWidth)*m.stride), read[float32](&in, m.stride))
	}
	s := Snapshot{model: m, cells: make([]cell, h.Cells+1), gaps: read[float32](&in, int(h.Cells*h.Cells))}
	s.keys, s.places = read[uint64](&in, int(h.Keys)), make([]place, h.Keys)
	homes := read[uint32](&in, int(h.Keys))
	for i := range s.cells {
		s.cells[i] = m.readCell(&in)
		s.live += s.cells[i].live
	}
	if in.err != nil {
		return nil, in.err
	}
	for i, home := range homes {
		if home > h.Cells || len(s.cells[home].keys) == cap(s.cells[home].keys) {
			return nil, errors.New("bisect: a saved index has samples that fit no cell")
		}
		c := &s.cells[home]
		s.places[i] = place{home, uint32(len(c.keys))}
		c.keys = append(c.keys, s.keys[i])
	}
	return &Index{s}, nil
}

// readCell leaves the cell's keys empty, with room for them all.
func (m *model) readCell(in *stream) cell {
	var h savedCell
	in.get(&h)
	lanes := kernel.Pad(int(h.Members))
	c := cell{
		keys: make([]uint64, 0, h.Members), live: int(h.Live), radius: h.Radius, maxLift: h.MaxLift,
		reaches: slices.Repeat([]float32{noReach}, lanes),
		dead:    read[uint16](in, int(h.DeadWords)),
	}
	if m.metric == plugin.Dot {
		c.lifts = read[float32](in, lanes)
	}
	c.blocks = read[byte](in, lanes/kernel.Lanes*kernel.BlockBytes(m.groups()))
	c.whole = read[byte](in, int(h.Members)*m.wholeBytes())
	return c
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

func read[T byte | uint16 | uint32 | uint64 | float32](s *stream, n int) []T {
	values := make([]T, n)
	s.get(values)
	return values
}
