package bisect

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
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

// A Builder moves codes about in place, and Add writes each where it belongs.
func TestABuilderLaysOutTheCodesAsAddDoes(t *testing.T) {
	eachCase(t, func(t *testing.T, rng *rand.Rand, metric plugin.Metric, n int, next func() []float32) {
		m := filled(t, metric, n, next)
		if m.dimension > kernel.Lanes {
			useRandomFrame(t, rng, m, kernel.Lanes, m.dimension, 0)
		}
		model := new(*m.index.current.model)
		b := &Builder{index: newIndex(model), codes: model.newCodeList(0)}
		keys := liveKeys(m) // more than it was trained for, so the list must grow
		for part := range slices.Chunk(slices.DeleteFunc(slices.Clone(keys), func(uint64) bool { return rng.IntN(9) == 0 }), n/5) {
			if err := b.Place(t.Context(), &m.source, part); err != nil {
				t.Fatal(err)
			}
		}
		keys = slices.DeleteFunc(keys, func(uint64) bool { return rng.IntN(9) == 0 })
		cut := len(keys) - rng.IntN(n/10)
		built, err := b.Finish(t.Context(), &m.source, keys[:cut])
		if err != nil {
			t.Fatal(err)
		}
		added := newIndex(model)
		if err := errors.Join(built.Add(t.Context(), &m.source, keys[cut:]), added.Add(t.Context(), &m.source, keys)); err != nil {
			t.Fatal(err)
		}
		if got, want := built.current, added.current; !slices.EqualFunc(got.cells, want.cells, sameCell) || !slices.Equal(got.places, want.places) {
			t.Error("the cells differ")
		}
	})
}

func sameCell(a, b cell) bool {
	return bytes.Equal(a.blocks, b.blocks) && bytes.Equal(a.second, b.second) && bytes.Equal(a.whole, b.whole) &&
		slices.Equal(a.keys, b.keys) && slices.Equal(a.reaches, b.reaches) && slices.Equal(a.lifts, b.lifts) &&
		a.live == b.live && a.radius == b.radius && a.maxLift == b.maxLift
}

// flaky fails once, at the given key, and counts the vectors that it gives.
type flaky struct {
	Source
	failAt, given atomic.Uint64
}

func (f *flaky) Vectors(keys []uint64, visit func(int, []float32)) error {
	if at := slices.Index(keys, f.failAt.Load()); at >= 0 {
		f.failAt.Store(0)
		return errors.Join(f.Source.Vectors(keys[:at], visit), errors.New("unreadable"))
	}
	f.given.Add(uint64(len(keys)))
	return f.Source.Vectors(keys, visit)
}

func TestABuilderReadsEachSampleOnceAndSurvivesAFailure(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	next := oracle.Shapes[0].Vectors(rng, 5)
	m := filled(t, plugin.L2, 3000, next)
	keys, source := liveKeys(m), &flaky{Source: &m.source}
	b, err := NewBuilder(t.Context(), m.metric, m.dimension, &m.source, keys)
	if err != nil {
		t.Fatal(err)
	}
	source.failAt.Store(keys[1500])
	if b.Place(t.Context(), source, keys[:2000]) == nil {
		t.Fatal("the failure was not reported")
	}
	source.given.Store(0)
	if err := b.Place(t.Context(), source, keys[700:2500]); err != nil {
		t.Fatal(err)
	}
	if m.index, err = b.Finish(t.Context(), source, keys); err != nil {
		t.Fatal(err)
	}
	if given := source.given.Load(); given != uint64(len(keys)) {
		t.Errorf("it read %d vectors for %d samples", given, len(keys))
	}
	checkBatch(t, m, mixedQueries(rng, m, next))
}
