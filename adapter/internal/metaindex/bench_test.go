package metaindex

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

const benchRecords = 100_000

var benchShares = []float64{0.0001, 0.01, 0.05, 0.5, 0.99}

// benchChanges makes records of eight fields, two of them distinct in every record.
func benchChanges() []Change {
	changes := make([]Change, benchRecords)
	for key, rank := range rand.New(rand.NewPCG(1, 0)).Perm(benchRecords) {
		m := object{"rank": int64(rank), "percent": int64(rank / 1000), "body": fmt.Sprint(rank, strings.Repeat("x", 500))}
		for _, share := range benchShares {
			m[fmt.Sprint(share)] = float64(rank) < share*benchRecords
		}
		changes[key] = Change{Key: uint64(key), Metadata: m}
	}
	return changes
}

// BenchmarkSelect uses an index written one record at a time, with some rewritten, so that it has
// many segments and dead keys.
func BenchmarkSelect(b *testing.B) {
	var x Index
	changes := benchChanges()
	for _, c := range changes {
		x = x.Apply(c)
	}
	for key := 0; key < benchRecords; key += 37 {
		x = x.Apply(changes[key])
	}
	shuffled := rand.New(rand.NewPCG(3, 0)).Perm(100)
	percents := slices.Sorted(slices.Values(shuffled))
	for _, share := range benchShares {
		n := share * benchRecords
		in := plugin.In("percent", percents[:int(share*100)]...)
		scattered := plugin.In("percent", shuffled[:int(share*100)]...)
		if share < 0.01 {
			in, scattered = plugin.In("rank", percents[:int(n)]...), plugin.In("rank", shuffled[:int(n)]...)
		}
		for _, c := range []struct {
			name   string
			filter plugin.Filter
		}{
			{"equal", plugin.Equal(fmt.Sprint(share), true)},
			{"not", plugin.NotEqual(fmt.Sprint(share), false)},
			{"in", in},
			{"in-scattered", scattered},
			{"less", plugin.Less("rank", n)},
			{"between", plugin.And(plugin.GreaterOrEqual("rank", 700), plugin.Less("rank", 700+n))},
		} {
			b.Run(fmt.Sprintf("%s/%g%%", c.name, share*100), func(b *testing.B) {
				for b.Loop() {
					if set, err := x.Select(b.Context(), c.filter, nil); err != nil || set.Len() != int(n) {
						b.Fatal("wrong count, or error", err)
					}
				}
			})
		}
	}
}

func BenchmarkContains(b *testing.B) {
	set, err := Index{}.Apply(benchChanges()...).Select(b.Context(), plugin.Equal("0.05", true), nil)
	if err != nil {
		b.Fatal(err)
	}
	keys := rand.New(rand.NewPCG(2, 0)).Perm(benchRecords)
	for i := 0; b.Loop(); i++ {
		set.Contains(uint64(keys[i%benchRecords]))
	}
}

func BenchmarkApply(b *testing.B) {
	changes := benchChanges()
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, batch := range []int{1, 1000, benchRecords} {
		b.Run(fmt.Sprint("batch=", batch), func(b *testing.B) {
			var x Index
			before := heap()
			for b.Loop() {
				x = Index{}
				for chunk := range slices.Chunk(changes, batch) {
					x = x.Apply(chunk...)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchRecords), "ns/record")
			b.ReportMetric((heap()-before)/benchRecords, "B/record")
			runtime.KeepAlive(x)
		})
	}
}
