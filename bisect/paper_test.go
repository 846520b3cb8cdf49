package bisect

import (
	"math/rand/v2"
	"testing"

	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

func TestTheBallTestAsPrintedMissesTheNeighbour(t *testing.T) {
	// c is 3 from the query, and x is 1 from it on the other side: d(c,x) = 4 is not below R = 3.
	query, vectors := []float32{0}, [][]float32{{-3}, {1}}
	printed := 0
	for x := range vectors {
		best := oracle.Distance(plugin.L2, query, vectors[printed])
		if oracle.Distance(plugin.L2, vectors[printed], vectors[x]) < best && oracle.Distance(plugin.L2, query, vectors[x]) < best {
			printed = x
		}
	}
	table, samples := tableOf(t, plugin.L2, vectors...)
	ours, err := table.Snapshot().SearchAsPaper(t.Context(), samples, Procedure{}, Query{Vector: query, K: 1})
	if err != nil || printed != 0 || ours[0][0].ID != "1" {
		t.Fatalf("the printed test gives %d, and ours %v, %v; want 0 and 1", printed, ours, err)
	}
}

func TestEachPartOfTheProcedureSparesMeasurements(t *testing.T) {
	next := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(1, 0)), 8)
	table, samples := tableOf(t, plugin.L2, drawn(1000, next)...)
	queries, stats := make([]Query, 100), make([]plugin.Stats, 100)
	for i := range queries {
		queries[i] = Query{Vector: next(), K: 1, Stats: &stats[i]}
	}
	measured := func(_ [][]Hit, err error) (n int) {
		var out plugin.RuledOut
		for _, s := range stats {
			n, out.Ball, out.Bisector = n+s.Distances, out.Ball+s.RuledOut.Ball, out.Bisector+s.RuledOut.Bisector
		}
		if err != nil || out.Ball == 0 || out.Bisector == 0 {
			t.Fatalf("a test ruled out nothing: %+v, %v", out, err)
		}
		return n
	}
	s, ctx := table.Snapshot(), t.Context()
	one := measured(s.SearchAsPaper(ctx, samples, Procedure{Bisectors: 1}, queries...))
	many := measured(s.SearchAsPaper(ctx, samples, Procedure{Bisectors: 16}, queries...))
	scheduled := measured(s.SearchAsPaper(ctx, samples, Procedure{Bisectors: 16, Radii: []float64{1, 1.5}}, queries...))
	lowest := measured(s.Search(ctx, samples, queries...))
	if one <= many || many <= scheduled || scheduled <= 2*lowest {
		t.Errorf("measured %d with one bisector, %d with 16, %d with radii too, and %d lowest first", one, many, scheduled, lowest)
	}

	q := Query{Vector: samples[0].Vector, K: 1, Stats: &stats[0]}
	if _, err := s.SearchAsPaper(ctx, samples, Procedure{}, q); err != nil || !q.Stats.EndedByThreshold || q.Stats.Distances != 1 {
		t.Errorf("a query on the first sample gave %+v, %v", *q.Stats, err)
	}
}
