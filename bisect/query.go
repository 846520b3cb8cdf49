package bisect

import (
	"cmp"
	"fmt"
	"iter"
	"math"

	"github.com/bisectdb/bisectdb/plugin"
)

// A Query asks for the samples nearest to a vector. K, Radius and Stats are as in [plugin.Query].
type Query struct {
	Vector []float32
	K      int
	Radius *float64
	// Among, if set, limits the search to these keys.
	Among KeySet
	// Self, if not 0, is the key of the sample whose vector this is. It is left out of the answer.
	Self  uint64
	Stats *plugin.Stats
}

// Check reports why a query cannot be answered, if it cannot. A dimension of 0 accepts any length.
func (q *Query) Check(metric plugin.Metric, dimension int) error {
	switch {
	case q.K < 0:
		return fmt.Errorf("%w: K is %d", plugin.ErrBadQuery, q.K)
	case q.K == 0 && q.Radius == nil:
		return fmt.Errorf("%w: it needs a K of 1 or more, or a radius", plugin.ErrBadQuery)
	case q.Radius != nil && math.IsNaN(*q.Radius):
		return fmt.Errorf("%w: the radius is NaN", plugin.ErrBadQuery)
	}
	return CheckVector(metric, dimension, q.Vector)
}

func checkQueries(metric plugin.Metric, dimension int, queries []Query) error {
	for i := range queries {
		if err := queries[i].Check(metric, dimension); err != nil {
			return fmt.Errorf("query %d: %w", i, err)
		}
	}
	return nil
}

// eligible reports whether a live sample may be in the answer.
func (q *Query) eligible(key uint64) bool {
	return key != q.Self && (q.Among == nil || q.Among.Contains(key))
}

// A KeySet is a set of sample keys. It may hold keys that are not in the index.
type KeySet interface {
	Len() int
	Contains(key uint64) bool
	All() iter.Seq[uint64]
}

// A Hit is a sample that answers a query.
type Hit struct {
	Key      uint64
	ID       string
	Distance float64
	Payload  []byte
}

// A Sample is a stored vector.
type Sample struct {
	// ID orders samples that are equally far.
	ID     string
	Vector []float32
	// Payload is handed on to the Hit, which saves a store from reading the sample twice.
	Payload []byte
}

// checkKeys reports whether keys ascend from above last.
func checkKeys(keys []uint64, last uint64) error {
	for _, key := range keys {
		if key <= last {
			return fmt.Errorf("bisect: key %d does not come after key %d", key, last)
		}
		last = key
	}
	return nil
}

// checkedVectors is [VectorSource.Vectors], but visits nothing from the first vector that fails [CheckVector] on.
func checkedVectors(source VectorSource, metric plugin.Metric, dimension int, keys []uint64, visit func(int, []float32)) error {
	var bad error
	err := source.Vectors(keys, func(i int, vector []float32) {
		if bad != nil {
			return
		}
		if err := CheckVector(metric, dimension, vector); err != nil {
			bad = fmt.Errorf("sample with key %d: %w", keys[i], err)
			return
		}
		dimension = len(vector)
		visit(i, vector)
	})
	return cmp.Or(err, bad)
}

// A Source holds the samples that an index has only codes of, under keys from 1 up. It must be
// safe for concurrent use.
type Source interface {
	VectorSource
	// Sample returns one sample. It may put the vector in buffer, which has room for it.
	Sample(key uint64, buffer []float32) (Sample, error)
	// Row returns a sample's distance row, but only if the row allows for every live sample.
	Row(key uint64) (row Row, ok bool, err error)
}

// A VectorSource is as much of a [Source] as building an index needs.
type VectorSource interface {
	// Vectors calls visit for each of the keys, which ascend. A vector lasts until visit returns.
	Vectors(keys []uint64, visit func(i int, vector []float32)) error
}
