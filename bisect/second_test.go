package bisect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// useRandomFrame gives the index a frame that suits no data, since later samples may be anything.
func useRandomFrame(t *testing.T, rng *rand.Rand, m *Memory, first, width int, centre float32) {
	trainer := trainer{model: new(*m.index.current.model), rng: rng}
	trainer.fine = false
	axes, err := trainer.orthonormal(t.Context(), trainer.noise(width, trainer.stride), trainer.stride, 2)
	if err != nil {
		t.Fatal(err)
	}
	middle := make([]float32, trainer.stride)
	copy(middle, slices.Repeat([]float32{centre}, trainer.dimension))
	recode(t, m, trainer.withFrame(axes, middle, first))
}

func saved(t *testing.T, m *Memory) []byte {
	var out bytes.Buffer
	if err := m.index.Snapshot().Save(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func restore(t *testing.T, m *Memory, saved []byte) {
	var err error
	if m.index, err = Restore(bytes.NewReader(saved)); err != nil {
		t.Fatal(err)
	}
}

func TestSecondCodesBoundEveryShape(t *testing.T) {
	for i, shape := range oracle.Shapes {
		for _, metric := range metrics {
			t.Run(shape.Name+"/"+string(metric), func(t *testing.T) {
				rng := rand.New(rand.NewPCG(*seed, uint64(100+i)))
				first := kernel.Lanes * (1 + i%2)
				width := first + 1 + rng.IntN(20)
				next := shape.Vectors(rng, width+i%3*5)
				m := filled(t, metric, 700, next)
				useRandomFrame(t, rng, m, first, width, float32(i%2*50))
				restore(t, m, saved(t, m))
				if err := m.Add(Sample{ID: "7", Vector: next()}, Sample{ID: "new", Vector: next()}); err != nil {
					t.Fatal(err)
				}
				checkBounds(t, m, next)
				queries := slices.Concat(mixedQueries(rng, m, next), extremeQueries(m, next))
				hits, err := m.Search(t.Context(), queries...)
				expectScan(t, metric, m.source.samples, queries, hits, err)
			})
		}
	}
}

// Random queries come nowhere near the bound, so each of these is aimed at one of its terms.
func TestTheSecondBoundAllowsForEachThingThatItLeavesOut(t *testing.T) {
	const first, width, dimension = 16, 528, 544
	axes := make([]float32, width*dimension)
	for i := range width {
		axes[i*dimension+i] = 1
	}
	zeros := make([]float32, dimension)
	plain := newModel(plugin.L2, dimension)
	plain.setAnchors(zeros)
	m := plain.withFrame(axes, zeros, first)

	noise := shapeNamed("gaussian").Vectors(rand.New(rand.NewPCG(*seed, 17)), dimension)()
	part := func(start, end int, at func(i int) float32) []float32 {
		v := make([]float32, dimension)
		for i := start; i < end; i++ {
			v[i] = at(i)
		}
		return v
	}
	rounded := part(first, width, func(i int) float32 { return noise[i] })
	levels := make([]byte, dimension)
	step := m.secondCode(levels, rounded, zeros, float32(math.Pow(length(rounded), 2)), kernel.Side{}).Step
	residual := part(first, width, func(i int) float32 { return 50 * (noise[i] - (float32(levels[i-first])-midLevel)*step) })
	onLevels := part(first+1, width, func(i int) float32 { return float32(math.Copysign(midLevel, float64(noise[i]))) })
	onLevels[first] = 0.5
	belowOneLevel := slices.Clone(onLevels)
	belowOneLevel[first] = 2000 // the query's code rounds the rest to zero
	outside := part(width, dimension, func(i int) float32 { return noise[i] })

	for name, pair := range map[string][2][]float32{
		"the sample's rounding": {rounded, residual}, "the query's rounding": {onLevels, belowOneLevel}, "the rests": {outside, outside},
	} {
		u, v := pair[0], pair[1]
		memory := &Memory{metric: plugin.L2, dimension: dimension, source: memorySource{map[uint64]Sample{1: {Vector: u}}}, index: newIndex(m)}
		if err := memory.index.Add(t.Context(), &memory.source, []uint64{1}); err != nil {
			t.Fatal(err)
		}
		hits, err := memory.Search(t.Context(), Query{Vector: v, Radius: new(Distance(plugin.L2, u, v))})
		if err != nil || len(hits[0]) != 1 {
			t.Errorf("against %s, the sample was ruled out at its own distance: %v", name, err)
		}
	}
}

func TestManySamplesOfFallingVarianceGetSecondCodesThatRuleSomeOut(t *testing.T) {
	const dimension = 200
	rng := rand.New(rand.NewPCG(*seed, 18))
	next := func() []float32 {
		v := make([]float32, dimension)
		for i := range v {
			v[i] = float32(rng.NormFloat64() / float64(i+8))
		}
		return v
	}
	m := filled(t, plugin.L2, 6000, next)
	trainer := trainer{model: newModel(plugin.L2, dimension), rng: rng}
	trainer.trainedOn = 1_000_000 // of which these stand for the training sample
	if err := errors.Join(trainer.draw(t.Context(), &m.source, liveKeys(m), 1024), trainer.placeAnchors(t.Context(), 20)); err != nil {
		t.Fatal(err)
	}
	split, err := trainer.tune(t.Context())
	if err != nil || split.secondGroups() == 0 {
		t.Fatalf("training chose no second codes: %v", err)
	}
	recode(t, m, split)
	checkBounds(t, m, next)

	var stats plugin.Stats
	q := Query{Vector: next(), K: 10, Stats: &stats}
	refined := func() int {
		hits, err := m.Search(t.Context(), q)
		expectScan(t, plugin.L2, m.source.samples, []Query{q}, hits, err)
		return stats.RuledOut.Code
	}
	with, f := refined(), split.frame
	recode(t, m, split.withFrame(f.axes[:f.first*split.stride], f.centre, f.first))
	if without := refined(); with > without/2 {
		t.Errorf("%d samples were left with second codes, and %d without", with, without)
	}
}

func TestAnIndexSavedInVersion2IsRestored(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 19))
	next := shapeNamed("falling variance").Vectors(rng, 35)
	m := filled(t, plugin.L2, 700, next)
	useRandomFrame(t, rng, m, 24, 24, 0)
	current, header := saved(t, m), binary.Size(savedHeader{})
	restore(t, m, slices.Concat([]byte{2, 0, 0, 0}, current[4:header], current[header+4:]))
	if !bytes.Equal(saved(t, m), current) {
		t.Error("the index changed")
	}
	checkBounds(t, m, next)
}

// Long samples lie alone, so their rows reach much farther than a search from a short one looks.
func TestSecondCodesKeepTheRowsThatASampleMustEnter(t *testing.T) {
	const width = 4
	rng := rand.New(rand.NewPCG(*seed, 20))
	noise := shapeNamed("gaussian").Vectors(rng, 37)
	next := func() []float32 {
		v := noise()
		scaleInto(v, v, math.Exp(rng.NormFloat64()))
		return v
	}
	m := filled(t, plugin.L2, 700, next)
	useRandomFrame(t, rng, m, 16, 37, 0)
	source := linked(t, m, width)
	for range 40 {
		m.lastKey++
		m.source.samples[m.lastKey] = Sample{Vector: next()}
		if err := m.index.Add(t.Context(), source, []uint64{m.lastKey}); err != nil {
			t.Fatal(err)
		}
		enter(t, m, source, []uint64{m.lastKey}, width)
	}
	checkRows(t, m, source.rows)
}

// The race detector sees only the portable kernels, which must keep off the lanes being filled.
func TestSecondCodesAreSearchedWhileTheWriterAdds(t *testing.T) {
	defer kernel.Use(kernel.Use(kernel.Tiers()[len(kernel.Tiers())-1]))
	rng := rand.New(rand.NewPCG(*seed, 21))
	next := shapeNamed("gaussian").Vectors(rng, 40)
	m := filled(t, plugin.Dot, 100, next)
	useRandomFrame(t, rng, m, 16, 32, 0)
	for range 20 {
		before, snapshot, queries := memorySource{maps.Clone(m.source.samples)}, m.index.Snapshot(), []Query{{Vector: next(), K: 50}}
		var search sync.WaitGroup
		search.Go(func() {
			hits, err := snapshot.Search(t.Context(), &before, queries...)
			expectScan(t, plugin.Dot, before.samples, queries, hits, err)
		})
		err := m.Add(Sample{ID: fmt.Sprint("new", m.lastKey), Vector: next()})
		if search.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASavedIndexWithAnImpossibleSplitIsRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 22))
	m := filled(t, plugin.L2, 300, shapeNamed("gaussian").Vectors(rng, 50))
	useRandomFrame(t, rng, m, 16, 48, 0)
	index := saved(t, m)
	for _, first := range []byte{0, 8, 40, 64} {
		index[binary.Size(savedHeader{})] = first
		if _, err := Restore(bytes.NewReader(index)); err == nil {
			t.Errorf("an index split after 16 axes was restored as if after %d", first)
		}
	}
}
