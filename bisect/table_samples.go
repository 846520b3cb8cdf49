package bisect

import (
	"fmt"

	"github.com/bisectdb/bisectdb/plugin"
)

// Samples is a [Source] in memory, for using a [Table] by itself. The sample at index i has key i+1.
type Samples []Sample

// Keys returns the keys of all the samples.
func (s Samples) Keys() []uint64 {
	keys := make([]uint64, len(s))
	for i := range s {
		keys[i] = uint64(i + 1)
	}
	return keys
}

// Sample implements [Source].
func (s Samples) Sample(key uint64, _ []float32) (Sample, error) {
	if key-1 >= uint64(len(s)) {
		return Sample{}, fmt.Errorf("sample with key %d: %w", key, plugin.ErrNotFound)
	}
	return s[key-1], nil
}

// Vectors implements [Source].
func (s Samples) Vectors(keys []uint64, visit func(int, []float32)) error {
	for i, key := range keys {
		sample, err := s.Sample(key, nil)
		if err != nil {
			return err
		}
		visit(i, sample.Vector)
	}
	return nil
}

// Row implements [Source]. There are no rows.
func (Samples) Row(uint64) (Row, bool, error) { return Row{}, false, nil }
