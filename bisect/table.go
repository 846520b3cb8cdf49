package bisect

import (
	"context"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
	"github.com/bisectdb/bisectdb/plugin"
)

// A Table holds the distance between every two of a changing set of samples, and their vectors. It
// takes 4n² bytes. It has one writer: its methods must not run concurrently with each other, though
// they may with searches of its snapshots.
type Table struct {
	current TableSnapshot
}

// A TableSnapshot is a [Table] as it stood at one moment. It is safe for concurrent use.
type TableSnapshot struct {
	metric    plugin.Metric
	dimension int
	entries   grid

	// The rest is by slot. Slots follow the order of keys, and a removed sample keeps its own until
	// the table is compacted.
	keys    []uint64
	vectors [][]float32
	squares []float64 // of the vectors' lengths
	blank   []float32 // the bounds that a search starts with: 0, or closed for a removed sample
	nearest []float32 // the least entry to another live sample: twice the termination threshold
	live    int
}

// closed is the lower bound of a sample that a search is done with.
var closed = float32(math.Inf(1))

// NewTable returns an empty table.
func NewTable(metric plugin.Metric, dimension int) (*Table, error) {
	if err := CheckMetric(metric); err != nil {
		return nil, err
	}
	return &Table{TableSnapshot{metric: metric, dimension: dimension}}, nil
}

// Snapshot returns the table as it stands.
func (t *Table) Snapshot() *TableSnapshot { return new(t.current) }

// Len returns the number of samples.
func (s *TableSnapshot) Len() int { return s.live }

// LastKey returns a key that is at least that of every sample, and that new ones must exceed.
func (t *Table) LastKey() uint64 {
	if keys := t.current.keys; len(keys) > 0 {
		return keys[len(keys)-1]
	}
	return 0
}

// find returns the slot of a live sample.
func (s *TableSnapshot) find(key uint64) (int, bool) {
	slot, ok := slices.BinarySearch(s.keys, key)
	return slot, ok && s.blank[slot] != closed
}

// Add adds samples, whose keys ascend, or none of them if it fails. Each costs one row of distances
// to the samples before it. If saved is not nil, it is asked for that row first, from several
// goroutines at once. Add returns the keys whose rows it had to measure.
func (t *Table) Add(ctx context.Context, source Source, keys []uint64, saved func(key uint64) (TableRow, error)) (measured []uint64, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	s, first := t.current, len(t.current.keys)
	if err := s.admit(source, keys, t.LastKey()); err != nil {
		return nil, err
	}
	s.entries.grow(len(s.keys))
	restored := make([]bool, len(keys))
	err = parallel.Chunks(ctx, len(keys), kernel.Lanes, func(start, end int) error {
		var missing []int
		for i := start; i < end; i++ {
			if saved != nil {
				row, err := saved(keys[i])
				if err != nil {
					return err
				}
				restored[i] = s.restoreRow(first+i, row)
			}
			if !restored[i] {
				missing = append(missing, first+i)
			}
		}
		s.measureRows(missing)
		s.entries.mirror(first+start, first+end)
		return nil
	})
	if err == nil {
		err = s.lowerThresholds(ctx, first)
	}
	if err != nil {
		return nil, err
	}
	t.current = s
	for i, key := range keys {
		if !restored[i] {
			measured = append(measured, key)
		}
	}
	return measured, nil
}

// admit gives slots to new samples. Appending is safe, since no snapshot looks past its own length.
func (s *TableSnapshot) admit(source Source, keys []uint64, last uint64) error {
	if err := checkKeys(keys, last); err != nil {
		return err
	}
	vectors := make([][]float32, len(keys))
	if err := checkedVectors(source, s.metric, s.dimension, keys, func(i int, v []float32) { vectors[i] = slices.Clone(v) }); err != nil {
		return err
	}
	for _, v := range vectors {
		s.dimension = len(v)
		s.squares, s.blank = append(s.squares, kernel.ExactDot(v, v)), append(s.blank, 0)
	}
	s.keys, s.vectors, s.live = append(s.keys, keys...), append(s.vectors, vectors...), s.live+len(keys)
	return nil
}

// measureRows fills in the entries from some ascending slots to the slots before each. Taking
// several at once reads each earlier vector from memory once.
func (s *TableSnapshot) measureRows(slots []int) {
	metric := rowMetric(s.metric)
	rulers := make([]ruler, len(slots))
	for i, slot := range slots {
		rulers[i] = newRuler(metric, s.vectors[slot])
	}
	for earlier := 0; len(slots) > 0; earlier++ {
		if earlier == slots[0] {
			slots, rulers = slots[1:], rulers[1:]
		}
		if s.blank[earlier] == closed {
			continue
		}
		for i, slot := range slots {
			*s.entries.at(slot, earlier) = tableEntry(euclidean(metric, rulers[i].to(s.vectors[earlier])))
		}
	}
}

// lowerThresholds makes the thresholds allow for the slots from first on.
func (s *TableSnapshot) lowerThresholds(ctx context.Context, first int) error {
	s.nearest = slices.Concat(s.nearest, slices.Repeat([]float32{largestEntry}, len(s.keys)-first))
	return parallel.Chunks(ctx, len(s.keys), tileSide, func(start, end int) error {
		for slot := start; slot < end; slot++ {
			from := first
			if slot >= first {
				from = 0
			}
			s.nearest[slot] = min(s.nearest[slot], s.leastEntry(slot, from, 0))
		}
		return nil
	})
}

// leastEntry returns the least entry from a slot to the other live ones, starting at from. It stops
// early at one that is no more than floor.
func (s *TableSnapshot) leastEntry(slot, from int, floor float32) float32 {
	least := float32(largestEntry)
	for from < len(s.keys) && least > floor {
		run := s.entries.run(slot, from, len(s.keys))
		for i, d := range run {
			if d < least && from+i != slot && s.blank[from+i] != closed {
				least = d
			}
		}
		from += len(run)
	}
	return least
}

// Remove takes samples out of the table. Keys that are not in it are ignored. Once an eighth of the
// slots are empty it moves the rest to a smaller table, so replacing samples does not grow it.
func (t *Table) Remove(keys []uint64) {
	s := &t.current
	var gone []int
	for _, key := range keys {
		if slot, ok := s.find(key); ok {
			if gone == nil {
				s.blank, s.nearest = slices.Clone(s.blank), slices.Clone(s.nearest)
			}
			gone, s.blank[slot] = append(gone, slot), closed
		}
	}
	s.live -= len(gone)
	for slot := 0; slot < len(s.keys) && gone != nil; slot++ {
		wasNearest := func(other int) bool { return *s.entries.at(other, slot) == s.nearest[slot] }
		if s.blank[slot] != closed && slices.ContainsFunc(gone, wasNearest) {
			s.nearest[slot] = s.leastEntry(slot, 0, s.nearest[slot])
		}
	}
	if len(s.keys)-s.live > len(s.keys)/8+kernel.Lanes {
		t.current = s.compacted()
	}
}

func (s *TableSnapshot) compacted() TableSnapshot {
	next := TableSnapshot{metric: s.metric, dimension: s.dimension, blank: make([]float32, s.live), live: s.live}
	var kept []int
	for slot, key := range s.keys {
		if s.blank[slot] != closed {
			kept, next.keys, next.vectors = append(kept, slot), append(next.keys, key), append(next.vectors, s.vectors[slot])
			next.squares, next.nearest = append(next.squares, s.squares[slot]), append(next.nearest, s.nearest[slot])
		}
	}
	next.entries.grow(s.live)
	for i, row := range kept {
		for j, column := range kept {
			*next.entries.at(i, j) = *s.entries.at(row, column)
		}
	}
	return next
}
