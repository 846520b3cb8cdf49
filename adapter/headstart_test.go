package adapter

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

func previewOf(records []plugin.Record) plugin.Preview {
	return plugin.Preview{Records: len(records), Vector: func(i int) ([]float32, error) { return records[i].Vector, nil }}
}

func savedIndex(t *testing.T, c *Collection) []byte {
	st := must(c.acquire(t.Context(), needs{vectors: true}))
	defer st.release()
	var saved bytes.Buffer
	noError(t, st.snapshot.Save(&saved))
	return saved.Bytes()
}

func expectExact(t *testing.T, c *Collection, stored map[string][]float32) {
	t.Helper()
	for _, r := range gaussian("query", 10, must(c.Info()).Dimension) {
		q := plugin.Query{Vector: r.Vector, K: 10}
		noError(t, oracle.Check(c.metric, stored, q, must(c.Search(t.Context(), q))))
	}
}

func vectorsByID(records []plugin.Record) map[string][]float32 {
	vectors := map[string][]float32{}
	for _, r := range records {
		vectors[r.ID] = r.Vector
	}
	return vectors
}

func TestAPreviewChangesNoAnswer(t *testing.T) {
	const n, dimension = loadRecords + 500, 4
	records := gaussian("", n, dimension)
	always := func(vector []float32, err error) plugin.Preview {
		return plugin.Preview{Records: n, Vector: func(int) ([]float32, error) { return vector, err }}
	}
	claiming := func(count int) plugin.Preview {
		return plugin.Preview{Records: count, Vector: func(i int) ([]float32, error) { return records[i%n].Vector, nil }}
	}
	load := func(t *testing.T, preview plugin.Preview) []byte {
		_, c := openDefault(t, t.TempDir())
		expectNearest(t, c, plugin.Query{Vector: records[0].Vector, K: 1}) // which leaves an empty index
		must(c.Load(t.Context(), Source{Records: stream(records), Preview: preview}))
		expectExact(t, c, vectorsByID(records))
		return savedIndex(t, c)
	}
	_, plain := openDefault(t, t.TempDir())
	must(plain.Load(t.Context(), Source{Records: stream(records)}))
	usual := savedIndex(t, plain)
	for name, c := range map[string]struct {
		preview   plugin.Preview
		sameIndex bool
	}{
		"true":            {previewOf(records), true},
		"other vectors":   {previewOf(gaussian("other", n, dimension)), false},
		"tiny vectors":    {always([]float32{1e-30, 0, 0, 0}, nil), false},
		"huge vectors":    {always([]float32{1e30, 0, 0, 0}, nil), false},
		"other dimension": {previewOf(gaussian("", n, dimension+1)), true},
		"failing":         {always(nil, errors.New("unreadable")), true},
		"not a number":    {always([]float32{float32(math.NaN()), 0, 0, 0}, nil), true},
		"panicking":       {plugin.Preview{Records: n, Vector: previewOf(records[:10]).Vector}, true},
		"a few too many":  {claiming(n + n/200), false},
		"too few":         {claiming(n - n/50), true},
		"too many":        {claiming(n + n/50), true},
	} {
		t.Run(name, func(t *testing.T) {
			if same := bytes.Equal(load(t, c.preview), usual); same != c.sameIndex {
				t.Errorf("the index is the usual one: %t", same)
			}
		})
	}
}

func TestAnImpossiblePreviewIsIgnored(t *testing.T) {
	records := gaussian("", 20, 4)
	vector := previewOf(records).Vector
	for _, preview := range []plugin.Preview{{Records: 20}, {Records: -1, Vector: vector}, {Records: math.MaxInt, Vector: vector}} {
		_, c := openDefault(t, t.TempDir())
		must(c.Load(t.Context(), Source{Records: stream(records), Preview: preview}))
		expectExact(t, c, vectorsByID(records))
	}
}

func TestAHeadStartAllowsForChangesDuringTheLoad(t *testing.T) {
	const n, dimension = 2*loadRecords + 500, 4
	for name, meanwhile := range map[string]func(*testing.T, *Collection, map[string][]float32){
		"nothing": func(*testing.T, *Collection, map[string][]float32) {},
		"a search": func(t *testing.T, c *Collection, _ map[string][]float32) {
			must(c.Search(t.Context(), plugin.Query{ID: "7", K: 1}))
		},
		"writes": func(t *testing.T, c *Collection, stored map[string][]float32) {
			r := gaussian("query", 10, dimension)[0]
			must(c.Upsert(t.Context(), r))
			noError(t, c.Delete(t.Context(), "7"))
			stored[r.ID] = r.Vector
			delete(stored, "7")
		},
	} {
		t.Run(name, func(t *testing.T) {
			records := gaussian("", n, dimension)
			for i := range 100 { // these replace records that may have been placed
				records[n-1-i].ID = records[100+i].ID
			}
			stored, dir := vectorsByID(records), t.TempDir()
			db, c := openDefault(t, dir)
			must(c.Load(t.Context(), Source{Preview: previewOf(records), Records: func(yield func(plugin.Record, error) bool) {
				for i := 0; i < n && yield(records[i], nil); i++ {
					if i == 2*loadRecords {
						meanwhile(t, c, stored)
					}
				}
			}}))
			expectExact(t, c, stored)
			noError(t, db.Close())
			_, c = openDefault(t, dir)
			expectExact(t, c, stored)
		})
	}
}

func TestAFailedLoadLetsGoOfItsPreview(t *testing.T) {
	_, c := openDefault(t, t.TempDir())
	var returned, late atomic.Bool
	reading := make(chan struct{})
	announce, broken := sync.OnceFunc(func() { close(reading) }), errors.New("broken")
	_, err := c.Load(t.Context(), Source{
		Records: func(yield func(plugin.Record, error) bool) {
			for range loadRecords {
				yield(plugin.Record{Vector: []float32{1}}, nil)
			}
			<-reading
			yield(plugin.Record{}, broken)
		},
		Preview: plugin.Preview{Records: 1 << 20, Vector: func(i int) ([]float32, error) {
			announce()
			late.CompareAndSwap(false, returned.Load())
			return []float32{float32(i)}, nil
		}},
	})
	returned.Store(true)
	noError(t, c.db.Close()) // which waits for any builder that is left
	if !errors.Is(err, broken) || late.Load() {
		t.Fatalf("load gave %v; the preview was read afterwards: %t", err, late.Load())
	}
}

// A preview of a text file can only skim forwards, and a source may take long over its first record.
func TestAHeadStartSamplesInOrderBeforeAnyRecord(t *testing.T) {
	records := gaussian("", loadRecords, 4)
	_, c := openDefault(t, t.TempDir())
	var asked []int
	sampled := make(chan struct{})
	must(c.Load(t.Context(), Source{
		Records: func(yield func(plugin.Record, error) bool) {
			select {
			case <-sampled:
				stream(records)(yield)
			case <-time.After(time.Minute):
				yield(plugin.Record{}, errors.New("the preview was not read first"))
			}
		},
		Preview: plugin.Preview{Records: len(records), Vector: func(i int) ([]float32, error) {
			if asked = append(asked, i); i == len(records)-1 { // so few are all sampled
				close(sampled)
			}
			return records[i].Vector, nil
		}},
	}))
	if !slices.IsSorted(asked) {
		t.Error("the rows were asked for out of order")
	}
}

func TestAHeadStartTakesNoMemoryOnThePreviewsWordAlone(t *testing.T) {
	const claimed = 1_000_000
	records := gaussian("", 20, 4)
	_, c := openDefault(t, t.TempDir())
	must(c.Upsert(t.Context(), records...))
	h := &headStart{fromKey: firstKey, nextKey: firstKey, preview: plugin.Preview{
		Records: claimed, Vector: func(i int) ([]float32, error) { return records[i%len(records)].Vector, nil },
	}}
	noError(t, h.train(t.Context(), c.metric))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	noError(t, c.reading(t.Context(), needs{}, func(st *state) error {
		unindexed := st.fork()
		defer unindexed.release()
		unindexed.indexed = false
		return h.catchUp(t.Context(), unindexed, written{keys: []uint64{st.NextKey}, payloads: [][]byte{must(codec.EncodeRecord(records[0]))}})
	}))
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 10*claimed {
		t.Errorf("%d records cost %d bytes", len(records), bytes)
	}
}

// loadOnceTrained loads records, but none until the head start is ready to take each batch.
func loadOnceTrained(t *testing.T, c *Collection, preview plugin.Preview, records []plugin.Record, after func(*headStart, int)) {
	l := &loader{Collection: c, waiting: make(chan gathered, 1)}
	l.source = Source{Preview: preview, Records: func(yield func(plugin.Record, error) bool) {
		for deadline := time.Now().Add(time.Minute); !l.ahead.placing.Load(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the head start never trained")
			}
		}
		for i := 0; i < len(records) && yield(records[i], nil); i++ {
			after(l.ahead, i)
		}
	}}
	noError(t, l.run(t.Context()))
}

func TestAHeadStartAllowsForAnotherWriterBetweenItsBatches(t *testing.T) {
	const n, dimension = 3*loadRecords + 10, 4
	records, between := gaussian("", n, dimension), gaussian("query", 10, dimension)
	_, c := openDefault(t, t.TempDir())
	var head *headStart
	loadOnceTrained(t, c, previewOf(records), records, func(h *headStart, i int) {
		if head = h; i == loadRecords { // a load that fails after one batch builds no index
			broken := slices.Concat(slices.Repeat(between, loadRecords/len(between)), []plugin.Record{{}})
			if loaded, err := c.Load(t.Context(), Source{Records: stream(broken)}); err == nil || loaded.Stored == 0 {
				t.Fatalf("the other load gave %+v, %v", loaded, err)
			}
		}
	})
	if passed := int(head.nextKey - firstKey); passed != 3*loadRecords+len(between) {
		t.Errorf("the head start got through %d records", passed)
	}
	expectExact(t, c, vectorsByID(slices.Concat(records, between)))
}

func TestAHeadStartThatIsOfNoUseFreesItsMemoryAndHoldsUpNothing(t *testing.T) {
	distinct := gaussian("", 5*loadRecords, 2)
	for name, c := range map[string]struct {
		shown, loaded []plugin.Record
		search        bool
	}{
		"a search builds an index": {distinct, distinct, true},
		"the IDs repeat":           {distinct[:loadRecords], slices.Repeat(distinct[:loadRecords], 5), false},
	} {
		t.Run(name, func(t *testing.T) {
			_, collection := openDefault(t, t.TempDir())
			loadOnceTrained(t, collection, previewOf(c.shown), c.loaded, func(h *headStart, i int) {
				if i == 0 && c.search {
					expectNearest(t, collection, plugin.Query{Vector: distinct[0].Vector, K: 1})
				} else if i == len(c.loaded)-1 {
					select {
					case <-h.ended:
					case <-time.After(time.Minute):
						t.Fatal("the head start goes on")
					}
					if h.builder != nil {
						t.Error("it has kept its builder")
					}
				}
			})
			expectExact(t, collection, vectorsByID(c.loaded))
		})
	}
}
