package adapter

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// The collection is large enough for a frame, and for a retraining to span several writes.
func TestRowsAndAnswersHoldWhileRetraining(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(*seed, 200))
	shape := oracle.Shapes[slices.IndexFunc(oracle.Shapes, func(s oracle.Shape) bool { return s.Name == "low rank" })]
	m := newModel(t, rng, shape.Vectors(rng, 24), WithMetric([]plugin.Metric{plugin.Dot, plugin.L2, plugin.Cosine}[*seed%3]), WithRowWidth(4))
	m.upsert(m.fresh(2200))

	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	for range 2 {
		started := make(chan struct{})
		upkeep.Go(func() {
			if err := m.c.retrainIf(t.Context(), func(*bisect.Index) bool { close(started); return true }); err != nil {
				t.Error(err)
			}
		})
		<-started
		for range 3 {
			m.upsert(append(m.fresh(10), m.replacements(5)...))
			m.delete(m.someIDs(20))
		}
		m.checkSearches()
		upkeep.Wait()
		m.upsert(m.fresh(30)) // these rely on the new index's reaches
		m.delete(m.someIDs(20))
		m.checkSearches()
	}
	m.checkRows()
}

func TestRowsHoldAsCopiesComeAndGo(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(*seed, 201))
	noise := oracle.Shapes[0].Vectors(rng, 30)
	m := newModel(t, rng, noise, WithRowWidth(3))
	m.upsert(m.fresh(300))
	m.next = func() []float32 { return make([]float32, 30) }
	var copies []string
	for _, step := range []int{1, 1, 1, 1, 1, 1, 20, -2, -22, 1, 1, 1, 1, -5, 9} {
		if step < 0 {
			m.delete(slices.Clone(copies[:-step]))
			copies = copies[-step:]
		} else {
			records := m.fresh(step)
			m.upsert(records)
			for _, r := range records {
				copies = append(copies, r.ID)
			}
		}
		m.checkRows()
	}
}
