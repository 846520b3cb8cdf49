package adapter

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

var errInjected = errors.New("injected failure")

// A fault says how a storage write fails.
type fault struct {
	name    string
	lands   bool // Badger keeps the transaction all the same
	lasting bool // so do all later ones, as far as the end of the call
}

// inject makes the write with that number fail, and returns a function that ends the fault and
// reports whether it struck.
func (f fault) inject(db *DB, number int) (stop func() bool) {
	count := 0
	db.commit = func(e *engine, txn *badger.Txn) error {
		if count++; count < number || count > number && !f.lasting {
			return e.commit(txn)
		}
		if f.lands {
			return errors.Join(errInjected, e.commit(txn))
		}
		return errInjected
	}
	return func() bool {
		db.commit = (*engine).commit
		return count >= number
	}
}

// faultyCalls change the model to what it should be if they succeed.
var faultyCalls = map[string]func(m *model) error{
	"upsert": func(m *model) error { return m.tryUpsert(append(m.fresh(3), m.replacements(3)...)) },
	"upsert beyond a draft": func(m *model) error {
		return m.tryUpsert(append(m.fresh(mostDrafted), m.replacements(3)...))
	},
	"large upsert": func(m *model) error {
		records := m.replacements(3)
		for i := range 30 {
			records = append(records, m.record(fmt.Sprint(i, strings.Repeat("x", 4000))))
		}
		return m.tryUpsert(records)
	},
	"delete": func(m *model) error {
		ids := m.someIDs(9)
		maps.DeleteFunc(m.records, func(id string, _ plugin.Record) bool { return slices.Contains(ids, id) })
		return m.c.Delete(m.Context(), ids...)
	},
	"load and build rows": func(m *model) error {
		records := m.fresh(10)
		m.remember(records)
		if _, err := m.c.Load(m.Context(), Source{Records: stream(records), Name: records[0].ID}); err != nil {
			return err
		}
		return m.c.BuildRows(m.Context(), nil)
	},
	"drop": func(m *model) error {
		clear(m.records)
		return m.db.Drop(m.Context(), "default")
	},
	"compact": func(m *model) error { return m.db.Compact(m.Context()) },
}

func (m *model) tryUpsert(records []plugin.Record) error {
	m.remember(records)
	_, err := m.c.Upsert(m.Context(), records...)
	return err
}

// withoutUpkeep opens a store in which only the test writes, so that its writes can be counted.
func withoutUpkeep(t *testing.T, s storage, prefix string) *DB {
	db := must(newDB(s, prefix, newOptions(nil)))
	db.closing = t.Context()
	return db
}

func TestEachWriteFailsInTurn(t *testing.T) {
	// Small memtables make for small transactions.
	host := must(badger.Open(badger.DefaultOptions(t.TempDir()).WithLogger(nil).WithMemTableSize(512 << 10).WithValueThreshold(256)))
	defer host.Close()
	for name, call := range faultyCalls {
		for i, f := range []fault{{name: "once"}, {name: "landing", lands: true}, {name: "lasting", lasting: true}} {
			t.Run(name+"/"+f.name, func(t *testing.T) {
				s := newStorage(&engine{DB: host}, nil)
				if name == "compact" { // which copies only a store's own files
					home := must(claimDirectory(t.TempDir(), options{}))
					s = newStorage(must(openEngine(home.generation(1), 0, newOptions(nil))), home)
					defer func() { noError(t, errors.Join(s.engine().close(), home.release())) }()
				}
				for number := 1; ; number++ {
					prefix := fmt.Sprint(t.Name(), number)
					if s.home != nil {
						prefix = ""
					}
					if !failOnce(t, s, prefix, []int{4, AllRows}[(i+number)%2], call, f, number) {
						if number == 1 {
							t.Fatal("the call wrote nothing")
						}
						return
					}
				}
			})
		}
	}
}

// failOnce makes one write of a call fail, and reports whether the call had that many.
func failOnce(t *testing.T, s storage, prefix string, width int, call func(*model) error, f fault, number int) bool {
	rng := rand.New(rand.NewPCG(*seed, 0))
	m := &model{T: t, rng: rng, next: oracle.Shapes[0].Vectors(rng, 3), records: map[string]plugin.Record{}}
	m.db = withoutUpkeep(t, s, prefix)
	if s.home != nil {
		defer func() { noError(t, m.db.Drop(t.Context(), "default")) }()
	}
	open := func() { m.c = must(m.db.Collection("default", WithRowWidth(width))) }
	open()
	m.upsert(m.fresh(20))

	before, stop := maps.Clone(m.records), f.inject(m.db, number)
	err := call(m)
	struck := stop()
	if err != nil && !errors.Is(err, errInjected) {
		t.Fatalf("write %d: %v", number, err)
	}
	open()
	got := map[string]plugin.Record{}
	for r, err := range m.c.Records(t.Context(), plugin.Filter{}, "") {
		got[must(r, err).ID] = r
	}
	if !reflect.DeepEqual(got, m.records) && (err == nil || !reflect.DeepEqual(got, before)) {
		t.Fatalf("write %d: the call gave %v, and left %d records of %d, or %d", number, err, len(got), len(before), len(m.records))
	}
	m.records = got
	m.checkSearches()
	m.upsert(m.fresh(1))
	m.checkRows()
	must(m.db.Check(t.Context()))

	m.c.current.release()
	m.db = withoutUpkeep(t, s, prefix) // which knows only what Badger holds
	open()
	m.checkRecords()
	m.checkSearches()
	return struck
}

// Only a fault in the store itself could leave values like these, whose checksums are right.
func TestCheckFindsWrongValues(t *testing.T) {
	editRow := func(edit func(*bisect.Row)) func(*state) entry {
		return func(st *state) entry {
			row, _, _ := st.storedRow(5)
			edit(&row)
			return put(st.space.key(rowKind, 5), codec.EncodeRow(row))
		}
	}
	for i, c := range []struct {
		phrase string
		spoil  func(*state) entry
	}{
		{`"r4": its distance row is wrong`, editRow(func(r *bisect.Row) { r.Neighbours = r.Neighbours[1:] })},
		{`"r4": its distance row is wrong`, editRow(func(r *bisect.Row) { r.Neighbours[0].Distance *= 0.999 })},
		{`"r4": its distance row is wrong`, editRow(func(r *bisect.Row) { r.Reach *= 2 })},
		{`"r4": its distance row or threshold is inconsistent`, editRow(func(r *bisect.Row) { r.Neighbours[3].Key = 99 })},
		{`"r4": its row of the table is wrong`, func(st *state) entry {
			row := must(st.tableRow(5))
			row.Distances[2] *= 1.001
			return put(st.space.key(tableKind, 5), codec.EncodeTableRow(row))
		}},
		{`"r4": the record is missing`, func(st *state) entry { return remove(st.space.key(recordKind, 5)) }},
		{`"r4": its ID does not lead to it`, func(st *state) entry { return remove(st.space.named(idKind, "r4")) }},
		{"key 99, which is not in use", func(st *state) entry { return put(st.space.key(rowKind, 99), codec.EncodeRow(bisect.Row{})) }},
		{"the list of its records", func(st *state) entry { return remove(st.space.key(pageKind, 0)) }},
		{"no manifest", func(*state) entry { return remove(rootKeyspace("").named(manifestKind, "default")) }},
		{"the saved index does not match", func(st *state) entry {
			_, other := openDefault(t, t.TempDir())
			must(other.Upsert(t.Context(), gaussian("other", 40, 3)...))
			var saved bytes.Buffer
			noError(t, must(other.hold().buildIndex(t.Context())).Snapshot().Save(&saved))
			return put(st.space.key(chunkKind, 1, 0), saved.Bytes())
		}},
	} {
		db, collection := openDefault(t, t.TempDir(), WithRowWidth(AllRows))
		must(collection.Upsert(t.Context(), gaussian("r", 40, 3)...))
		noError(t, collection.saveIndex(t.Context(), closingShare))
		st := collection.hold()
		noError(t, db.write(t.Context(), c.spoil(st)))
		st.release()
		if _, err := db.Check(t.Context()); !errors.Is(err, plugin.ErrCorrupt) || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("case %d gave %v, want %s", i, err, c.phrase)
		}
		noError(t, db.Close())
	}
}
