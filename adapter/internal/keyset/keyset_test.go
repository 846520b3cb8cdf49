package keyset

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetsAgreeWithMapsAndNeverChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	key := func() uint64 { // near the edges of words and pages, where faults would be
		return []uint64{2, 64, PageKeys, 2 * PageKeys, 9 * PageKeys, 1 << 40}[rng.IntN(6)] + rng.Uint64N(4) - 2
	}
	keys := func() (some []uint64) {
		for range rng.IntN(8) {
			some = append(some, key())
		}
		return some
	}
	sets, models := []Set{{}}, []map[uint64]bool{{}}
	for range 500 {
		from, added, removed := rng.IntN(len(sets)), keys(), keys()
		model := maps.Clone(models[from])
		for _, key := range added {
			model[key] = true
		}
		for _, key := range removed {
			delete(model, key)
		}
		sets, models = append(sets, sets[from].With(added, removed)), append(models, model)
	}
	for i, set := range sets {
		want, pages := slices.Sorted(maps.Keys(models[i])), map[uint64]*Page{}
		for _, key := range want {
			pages[key/PageKeys] = new(set.Page(key / PageKeys))
		}
		for _, set := range []Set{set, Set{}.WithPages(pages)} {
			if got := slices.Collect(set.Between(0, math.MaxUint64)); !slices.Equal(got, want) || set.Len() != len(want) {
				t.Fatalf("set %d has %v and length %d, want %v", i, got, set.Len(), want)
			}
		}
		start, end := key(), key()
		want = slices.DeleteFunc(want, func(key uint64) bool { return key < start || key >= end })
		if got := slices.Collect(set.Between(start, end)); !slices.Equal(got, want) || set.Count(start, end) != len(want) {
			t.Fatalf("set %d has %v from %d to %d, want %v", i, got, start, end, want)
		}
		if set.Contains(start) != models[i][start] {
			t.Fatalf("set %d is wrong about %d", i, start)
		}
	}
}
