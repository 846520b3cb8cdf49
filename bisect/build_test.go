package bisect

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

func TestABuilderIndexesTheFinalSamplesWhateverItWasShown(t *testing.T) {
	eachCase(t, func(t *testing.T, rng *rand.Rand, metric plugin.Metric, n int, next func() []float32) {
		m := filled(t, metric, n, next)
		keys := liveKeys(m)
		unlike := oracle.Shapes[rng.IntN(len(oracle.Shapes))].Vectors(rng, m.dimension)
		shown := &memorySource{map[uint64]Sample{}}
		for _, key := range keys {
			shown.samples[key] = Sample{Vector: unlike()}
		}
		b, err := NewBuilder(t.Context(), metric, m.dimension, shown, keys)
		if err != nil {
			t.Fatal(err)
		}
		placed := slices.DeleteFunc(slices.Clone(keys), func(uint64) bool { return rng.IntN(5) == 0 })
		for part := range slices.Chunk(placed, n/3) {
			if err := b.Place(t.Context(), &m.source, part); err != nil {
				t.Fatal(err)
			}
		}
		if b.Place(t.Context(), &m.source, placed[:1]) == nil {
			t.Error("a key was placed twice")
		}
		for i := 0; i < n; i += 7 {
			m.Remove(strconv.Itoa(i))
		}
		if m.index, err = b.Finish(t.Context(), &m.source, liveKeys(m)); err != nil {
			t.Fatal(err)
		}
		restore(t, m, saved(t, m))
		checkBatch(t, m, mixedQueries(rng, m, next))
	})
}

func TestABuilderRefusesFarTooFewSamples(t *testing.T) {
	m := filled(t, plugin.L2, 2000, oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(*seed, 0)), 3))
	b, err := NewBuilder(t.Context(), m.metric, m.dimension, &m.source, liveKeys(m))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.Finish(t.Context(), &m.source, liveKeys(m)[:100]); err == nil {
		t.Error("it made an index that could not be restored")
	}
}
