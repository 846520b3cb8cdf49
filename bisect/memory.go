package bisect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bisectdb/bisectdb/plugin"
)

// Memory is the search by itself, over samples in RAM. Searches may run concurrently with each
// other, but not with Add or Remove.
type Memory struct {
	metric    plugin.Metric
	dimension int
	source    memorySource
	keys      map[string]uint64
	lastKey   uint64
	index     *Index
}

// NewMemory returns an empty set of samples. The first one added fixes the dimension.
func NewMemory(metric plugin.Metric) (*Memory, error) {
	if err := CheckMetric(metric); err != nil {
		return nil, err
	}
	return &Memory{metric: metric, source: memorySource{map[uint64]Sample{}}, keys: map[string]uint64{}}, nil
}

// Add adds samples, replacing any with the same ID, or none of them if one is invalid. It keeps
// their slices, which must not change afterwards.
func (m *Memory) Add(samples ...Sample) error {
	dimension := m.dimension
	for _, sample := range samples {
		if err := CheckVector(m.metric, dimension, sample.Vector); err != nil {
			return fmt.Errorf("sample %q: %w", sample.ID, err)
		}
		dimension = len(sample.Vector)
	}
	m.dimension = dimension
	added := make([]uint64, len(samples))
	for i, sample := range samples {
		m.Remove(sample.ID)
		m.lastKey++
		added[i], m.keys[sample.ID], m.source.samples[m.lastKey] = m.lastKey, m.lastKey, sample
	}
	added = slices.DeleteFunc(added, func(key uint64) bool { return m.source.samples[key].Vector == nil })
	if len(added) == 0 {
		return nil
	}
	if m.index != nil && !m.index.Stale(len(added)) {
		return m.index.Add(context.Background(), &m.source, added)
	}
	var err error
	m.index, err = Build(context.Background(), m.metric, m.dimension, &m.source, slices.Sorted(maps.Keys(m.source.samples)))
	return err
}

// Remove removes the samples with these IDs, if there are any.
func (m *Memory) Remove(ids ...string) {
	for _, id := range ids {
		key, ok := m.keys[id]
		if ok && m.index != nil {
			m.index.Remove([]uint64{key})
		}
		delete(m.keys, id)
		delete(m.source.samples, key)
	}
}

// Search answers each query, nearest hit first.
func (m *Memory) Search(ctx context.Context, queries ...Query) ([][]Hit, error) {
	if m.index == nil {
		return make([][]Hit, len(queries)), checkQueries(m.metric, 0, queries)
	}
	return m.index.current.Search(ctx, &m.source, queries...)
}

// memorySource is a Source without rows.
type memorySource struct{ samples map[uint64]Sample }

func (s *memorySource) Sample(key uint64, _ []float32) (Sample, error) { return s.samples[key], nil }

func (s *memorySource) Vectors(keys []uint64, visit func(int, []float32)) error {
	for i, key := range keys {
		visit(i, s.samples[key].Vector)
	}
	return nil
}

func (s *memorySource) Row(uint64) (Row, bool, error) { return Row{}, false, nil }
