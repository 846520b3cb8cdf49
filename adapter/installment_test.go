package adapter

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/plugin"
)

// A handLoad steps a loader through its batches, so that each is prepared during the commit before.
type handLoad struct {
	*loader
	t       *testing.T
	batches []gathered
}

func newHandLoad(t *testing.T, c *Collection, batches ...[]plugin.Record) *handLoad {
	h := &handLoad{loader: &loader{Collection: c, source: Source{Name: "file"}, waiting: make(chan gathered)}, t: t}
	noError(t, h.findPlace())
	for _, records := range batches {
		for _, r := range records {
			h.next.position++
			noError(t, h.gather(r))
		}
		h.batches, h.next.records = append(h.batches, h.next), nil
	}
	return h
}

// step commits the next batch, and reports whether its early installment was used.
func (h *handLoad) step() (early bool, err error) {
	b, commit, prepared := h.batches[0], h.db.commit, h.early
	h.batches = h.batches[1:]
	rest := h.batches
	h.db.commit = func(e *engine, txn *badger.Txn) error {
		early = prepared != nil && txn == prepared.filled.Txn
		if len(rest) > 0 {
			h.waiting <- rest[0]
			rest = nil
		}
		return commit(e, txn)
	}
	defer func() { h.db.commit = commit }()
	err = h.writing(h.t.Context(), func(ctx context.Context) error {
		_, err := h.flush(ctx, b)
		return err
	})
	return early, err
}

// The same batches go into a twin collection by whole loads, which prepare nothing early.
func TestBatchesPreparedEarlyStoreWhatSeparateLoadsDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	records := func(n int) []plugin.Record {
		records := make([]plugin.Record, n)
		for i := range records {
			records[i] = plugin.Record{Vector: []float32{rng.Float32()}, Metadata: map[string]any{"odd": rng.IntN(2) == 1}}
			if rng.IntN(2) == 0 { // IDs that repeat, and that numbering must step over
				records[i].ID = strconv.Itoa(rng.IntN(150))
			}
		}
		return records
	}
	odd := plugin.Equal("odd", true)
	for _, stored := range []int{0, 40} { // with a census, and without
		for name, intrude := range map[string]func(*Collection, []plugin.Record) error{
			"nothing": nil,
			"a load": func(c *Collection, records []plugin.Record) error {
				_, err := c.Load(t.Context(), Source{Records: stream(records)})
				return err
			},
			"a deletion": func(c *Collection, _ []plugin.Record) error {
				_, err := c.DeleteWhere(t.Context(), odd)
				return err
			},
			"a compaction": func(c *Collection, _ []plugin.Record) error { return c.db.Compact(t.Context()) },
		} {
			c, twin := onDiskWithoutUpkeep(t), onDiskWithoutUpkeep(t)
			before, intruding := records(stored), records(10)
			batches := [][]plugin.Record{records(30), records(30), records(30), records(30), records(30)}
			for _, c := range []*Collection{c, twin} {
				must(c.Load(t.Context(), Source{Records: stream(before)}))
				must(c.Count(t.Context(), odd)) // so that the load must keep an index of metadata
			}
			h := newHandLoad(t, c, batches...)
			for i, batch := range batches {
				intruded := i == 3 && intrude != nil
				if intruded {
					noError(t, errors.Join(intrude(c, intruding), intrude(twin, intruding)))
				}
				if early := must(h.step()); early != (i > 0 && !intruded) {
					t.Errorf("%s after %d records: batch %d was committed early: %v", name, stored, i, early)
				}
				must(twin.Load(t.Context(), Source{Records: stream(batch)}))
			}
			for _, filter := range []plugin.Filter{{}, odd} {
				q := plugin.Query{Vector: []float32{0}, K: 1000, Filter: filter}
				if got, want := must(c.Search(t.Context(), q)), must(twin.Search(t.Context(), q)); !reflect.DeepEqual(got, want) {
					t.Errorf("%s after %d records: got %v, want %v", name, stored, idsOf(got), idsOf(want))
				}
			}
			if h.loaded.Stored != 150 || h.bookmark.Position != 150 {
				t.Errorf("%s after %d records: the load has got to %+v", name, stored, h.progress)
			}
			must(c.db.Check(t.Context()))
			if witnessed, committed := c.db.home.witness.version, c.db.engine().MaxVersion(); witnessed != committed {
				t.Errorf("%s: the witness has version %d of %d", name, witnessed, committed)
			}
		}
	}
}

func TestATransactionFilledBeforeACompactionIsNotCommitted(t *testing.T) {
	db := onDiskWithoutUpkeep(t).db
	txn := db.begin()
	defer txn.Discard()
	noError(t, errors.Join(txn.fill([]entry{tick}), db.Compact(t.Context())))
	if tried, err := db.commitEarly(txn); tried || err != nil {
		t.Errorf("it went to the former generation: %v", err)
	}
}

func TestAFailedCommitEndsALoadAndDiscardsWhatFollows(t *testing.T) {
	for _, f := range []fault{{name: "once"}, {name: "landing", lands: true}} {
		c := onDiskWithoutUpkeep(t)
		f.inject(c.db, 2)
		loaded, err := c.Load(t.Context(), Source{Records: stream(gaussian("r", 4*loadRecords, 1))})
		want := loadRecords
		if f.lands {
			want += loadRecords
		}
		if !errors.Is(err, errInjected) || loaded.Stored != loadRecords || must(c.Info()).Records != want {
			t.Errorf("%s: loaded %+v, %v", f.name, loaded, err)
		}
		if views := c.db.engine().views.Load(); views != 1 {
			t.Errorf("%s: %d transactions are open, where the collection needs one", f.name, views)
		}
	}
}

// A transaction left open would keep a host from ever discarding old versions.
func TestClosingWhileALoadPreparesLeavesAHostNoTransaction(t *testing.T) {
	host := must(badger.Open(badger.DefaultOptions("").WithInMemory(true).WithLogger(nil)))
	defer host.Close()
	db := must(Attach(host, "vectors"))
	c := must(db.Collection("default"))
	gathered, closed := make(chan struct{}), make(chan error, 1)
	var first sync.Once
	db.commit = func(e *engine, txn *badger.Txn) error {
		first.Do(func() {
			<-gathered
			time.Sleep(20 * time.Millisecond) // for the second batch to be offered
			go func() { closed <- db.Close() }()
			<-db.closing.Done()
		})
		return e.commit(txn)
	}
	loaded, err := c.Load(t.Context(), Source{Records: func(yield func(plugin.Record, error) bool) {
		for i := 1; yield(plugin.Record{Vector: []float32{1}}, nil); i++ {
			if i == 2*loadRecords-1 {
				close(gathered)
			}
		}
	}})
	if noError(t, <-closed); !errors.Is(err, plugin.ErrClosed) || loaded.Stored != loadRecords {
		t.Errorf("loaded %+v, %v", loaded, err)
	}
	if open := db.engine().views.Load(); open != 0 {
		t.Errorf("%d transactions are open", open)
	}
}

func TestSteppingOverManyNumbersListsTheBatchBeforeOnce(t *testing.T) {
	const n = 2000
	taken := make([]plugin.Record, n)
	for i := range taken {
		taken[i] = plugin.Record{ID: strconv.Itoa(i), Vector: []float32{1}}
	}
	h := newHandLoad(t, onDiskWithoutUpkeep(t), taken, []plugin.Record{{Vector: []float32{2}}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(h.step())
	runtime.ReadMemStats(&after)
	if bytes := (after.TotalAlloc - before.TotalAlloc) / n; bytes > 10<<10 {
		t.Errorf("each number cost %d bytes", bytes)
	}
	must(h.step())
	expectNearest(t, h.Collection, plugin.Query{Vector: []float32{2}, K: 1}, strconv.Itoa(n))
}
