package adapter

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestRecordsStepsOnlyOverTheRightOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	_, c := openDefault(t, t.TempDir())
	records := gaussian("", 1500, 70) // numbered, so in order of ID their keys come in runs with stragglers between
	must(c.Load(t.Context(), Source{Records: stream(records)}))
	var gone []string
	for range 40 { // holes in the runs, and retired records that still lie in them
		i := rng.IntN(len(records))
		if rng.IntN(2) == 0 {
			records[i].Vector[0]++
			must(c.Load(t.Context(), Source{Records: stream(records[i : i+1])}))
		} else {
			gone = append(gone, records[i].ID)
			records = slices.Delete(records, i, i+1)
		}
	}
	noError(t, c.Delete(t.Context(), gone...))
	slices.SortFunc(records, func(a, b plugin.Record) int { return strings.Compare(a.ID, b.ID) })
	for got, err := range c.Records(t.Context(), plugin.Filter{}, "") {
		if noError(t, err); got.ID != records[0].ID || !slices.Equal(got.Vector, records[0].Vector) {
			t.Fatalf("seed %d: listed %v, want %v", *seed, got, records[0])
		}
		records = records[1:]
	}
	if len(records) > 0 {
		t.Errorf("seed %d: %d records were not listed", *seed, len(records))
	}
}
