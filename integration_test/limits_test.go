package integration_test

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

// allocated returns the bytes that work allocates, and that anything else does meanwhile.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRecordsAtEachLimitAreKeptAndPastItRefused(t *testing.T) {
	nested := func(depth int) map[string]any {
		metadata := map[string]any{"end": true}
		for range depth - 1 {
			metadata = map[string]any{"in": metadata}
		}
		return metadata
	}
	const framing = 14 // around the text of a record with one number and an ID of one byte
	db, want := openStore(t, t.TempDir()), ledger{}
	for name, limit := range map[string]struct {
		most   int
		record func(int) plugin.Record
		err    error
	}{
		"dimension": {plugin.MaxDimension, func(n int) plugin.Record { return point("a", make([]float32, n)...) }, plugin.ErrBadVector},
		"ID":        {plugin.MaxIDBytes, func(n int) plugin.Record { return point(strings.Repeat("x", n), 1) }, plugin.ErrBadRecord},
		"size": {plugin.MaxRecordBytes - framing, func(n int) plugin.Record {
			return plugin.Record{ID: "a", Vector: []float32{1}, Text: strings.Repeat("x", n)}
		}, plugin.ErrBadRecord},
		"depth": {plugin.MaxMetadataDepth, func(n int) plugin.Record {
			return plugin.Record{ID: "a", Vector: []float32{1}, Metadata: nested(n)}
		}, plugin.ErrBadRecord},
	} {
		c := openCollection(t, db, name)
		expectError(t, errorOf(c.Upsert(t.Context(), limit.record(limit.most+1))), limit.err)
		upsert(t, c, limit.record(limit.most))
		want.put(name, limit.record(limit.most))
	}
	expectHolds(t, restored(t, backUp(t, db)), want)
}

func TestADeepFilterIsRefused(t *testing.T) {
	const depth = 100 * plugin.MaxFilterDepth
	text := strings.Repeat(`{"$and":[{"a":1},`, depth) + `{"a":1}` + strings.Repeat(`]}`, depth)
	expectError(t, errorOf(plugin.ParseFilter([]byte(text))), plugin.ErrBadFilter)
}

func TestAHugeKAllocatesOnlyWhatItReturns(t *testing.T) {
	db := openStore(t, "")
	for _, l := range layouts {
		c, records := l.open(t, db), gaussian(newRand(), "r", 50, l.dimension)
		upsert(t, c, records...)
		for _, k := range []int{1 << 28, math.MaxInt} {
			bytes := allocated(func() { expectExact(t, c, vectorsOf(records), plugin.Query{Vector: records[0].Vector, K: k}) })
			if bytes > 4<<20 {
				t.Errorf("%s: K = %d took %d bytes for 50 matches", l.name, k, bytes)
			}
		}
	}
}
