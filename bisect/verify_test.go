package bisect

import (
	"math/rand/v2"
	"runtime"
	"testing"
)

func TestABatchForManyNeighboursReadsEachSampleAboutOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each core has a group of its own
	const n, k = 1500, 300
	for _, metric := range metrics {
		next := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 23)), 24)
		m := filled(t, metric, n, next)
		queries := make([]Query, 100)
		for i := range queries {
			queries[i] = Query{Vector: next(), K: k - i}
		}
		source := &countingSource{memorySource: &m.source}
		hits, err := m.index.Snapshot().Search(t.Context(), source, queries...)
		expectScan(t, metric, m.source.samples, queries, hits, err)
		if reads := source.reads.Load(); reads > 2*n {
			t.Errorf("%s: %d searches among %d samples took %d reads", metric, len(queries), n, reads)
		}
	}
}
