package bisect

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestOnlyDataThatCellsCannotDivideGetsLargeOnes(t *testing.T) {
	for shape, wantLarge := range map[string]bool{"gaussian": true, "tight clusters": false} {
		for _, metric := range metrics {
			rng := rand.New(rand.NewPCG(*seed, 16))
			next := shapeNamed(shape).Vectors(rng, 64)
			m := filled(t, metric, 11_000, next)
			restore(t, m, saved(t, m))
			if s := m.index.current; metric == plugin.L2 && fewCells(s.outliers(), s.trainedOn) != wantLarge {
				t.Errorf("%d samples of %s got %d cells", s.trainedOn, shape, s.outliers())
			}
			checkBounds(t, m, next)
			queries := slices.Concat(mixedQueries(rng, m, next), extremeQueries(m, next))
			hits, err := m.Search(t.Context(), queries...)
			expectScan(t, metric, m.source.samples, queries, hits, err)
		}
	}
}

// Searches in a group visit their nearest cells first, unless there are so few that none stands out.
func TestTheUsualCellsAreNeverFew(t *testing.T) {
	for _, dimension := range []int{2, 500, 768, plugin.MaxDimension} {
		for n := leastForCells; n < 100_000_000; n += n / 50 {
			trainer := trainer{model: newModel(plugin.L2, dimension)}
			trainer.trainedOn = n
			if cells := trainer.anchorsWanted(); fewCells(cells, n) || cells*cells > n {
				t.Fatalf("%d samples of %d numbers get %d cells", n, dimension, cells)
			}
		}
	}
}
