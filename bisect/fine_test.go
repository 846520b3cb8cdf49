package bisect

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// recode makes the index afresh under another model.
func recode(t *testing.T, m *Memory, under *model) {
	m.index = newIndex(under)
	if err := m.index.Add(t.Context(), &m.source, liveKeys(m)); err != nil {
		t.Fatal(err)
	}
}

// Training chooses fine codes only for noise, but later samples may be anything.
func useFineCodes(t *testing.T, m *Memory) {
	plain := *m.index.current.model
	plain.frame = nil
	recode(t, m, plain.withFineCodes())
}

func TestFineCodesBoundEveryShape(t *testing.T) {
	eachCase(t, func(t *testing.T, rng *rand.Rand, metric plugin.Metric, n int, next func() []float32) {
		if rng.IntN(2) == 0 {
			next = blend(rng, metric, oracle.Shapes[rng.IntN(len(oracle.Shapes))], len(next()))
		}
		m := filled(t, metric, min(n, 700), next)
		useFineCodes(t, m)
		checkBounds(t, m, next)
		queries := slices.Concat(mixedQueries(rng, m, next), extremeQueries(m, next))
		hits, err := m.Search(t.Context(), queries...)
		expectScan(t, metric, m.source.samples, queries, hits, err)
	})
}

// Random queries come nowhere near the bound in many dimensions, so each of these is aimed at one
// of its terms.
func TestTheFineBoundAllowsForBothRoundings(t *testing.T) {
	const dimension, half = 2048, 1024
	m := newModel(plugin.L2, dimension).withFineCodes()
	u := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 13)), dimension)()
	zeros, levels, block := make([]float32, dimension), make([]byte, m.levelRoom()), make([]byte, m.blockBytes(1))
	_, squared := kernel.Offset(u, u, zeros)
	side := m.fineCode(levels, u, zeros, squared)
	code := make([]byte, memberBytes(m.groups()))
	kernel.Pack(code, side, levels[:m.groups()*kernel.GroupLevels])
	kernel.SetLane(block, 0, code)

	alongResidual, belowOneLevel := slices.Clone(u), slices.Clone(u)
	level := func(i int) float32 { return (float32(levels[i]) - midLevel) * side.Step }
	for i := range half {
		alongResidual[i] = 50 * (u[i] - level(i) - level(dimension+i)*thirdInX)
		alongResidual[half+i] = 50 * (u[half+i] - level(half+i) - level(dimension+i)*thirdInY)
	}
	belowOneLevel[0] = 1000 // the query's code rounds the rest to zero

	for name, v := range map[string][]float32{"sample's": alongResidual, "query's": belowOneLevel} {
		w := make([]float32, m.levelRoom())
		probes := []kernel.Probe{{Code: make([]byte, len(w)), Masks: make([]uint64, 1), Bounds: make([]float32, 64)}}
		largest, squared := kernel.Offset(w[:dimension], v, zeros)
		m.aimFine(&probes[0], w, largest, squared)
		kernel.Scan(block, block, m.groups(), 1, nil, probes)
		if bound, d := probes[0].Bounds[0], oracle.Distance(plugin.L2, u, v); float64(bound) > d*d {
			t.Errorf("against the %s rounding, the bound %v is over the squared distance %v", name, bound, d*d)
		}
	}
}

func TestWideNoiseGetsFineCodesAndKeepsThemWhenSaved(t *testing.T) {
	next := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 12)), 700)
	m := filled(t, plugin.L2, 3500, next)
	restore(t, m, saved(t, m))
	if !m.index.current.fine {
		t.Fatal("the index has no fine codes")
	}
	checkBounds(t, m, next)

	var stats plugin.Stats
	if _, err := m.Search(t.Context(), Query{Vector: next(), K: 1, Stats: &stats}); err != nil || stats.RuledOut.Frame < stats.Samples*3/4 {
		t.Errorf("got %+v, %v", stats, err)
	}
}
