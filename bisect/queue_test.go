package bisect

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestABacklogThatOverflowsLosesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that one worker takes the whole batch
	const dimension, width = 96, 8
	for _, metric := range metrics {
		next := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 14)), dimension)
		m := filled(t, metric, 6000, next)
		poor, axes := *m.index.current.model, make([]float32, width*dimension)
		for i := range width {
			axes[i*dimension+i] = 1
		}
		poor.fine = false
		recode(t, m, poor.withFrame(axes, make([]float32, dimension), width))

		queries := make([]Query, groupSize)
		for i := range queries {
			queries[i] = Query{Vector: next(), K: 1 + i%5, Stats: new(plugin.Stats)}
		}
		hits, err := m.Search(t.Context(), queries...)
		expectScan(t, metric, m.source.samples, queries, hits, err)
		refined := 0
		for _, q := range queries {
			refined += q.Stats.RuledOut.Code
		}
		if refined <= mostSuspects {
			t.Errorf("%s: %d suspects are too few to fill the backlog", metric, refined)
		}
	}
}

func TestListLiveNamesEachSetBitOfALiveMember(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 15))
	const first = 128
	c := cell{dead: []uint64{1, 2, 0, 0, 0, rng.Uint64()}}
	masks := []uint64{0, 1 << 63, 1<<64 - 1, rng.Uint64(), 7, 1<<64 - 1}
	var want []uint32
	for i := range uint32(64 * len(masks)) {
		if masks[i/64]>>(i%64)&1 == 1 && !c.isDead(first+i) {
			want = append(want, first+i)
		}
	}
	if got := c.listLive(nil, first, masks); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
