package integration_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func openHost(t testing.TB, options badger.Options) *badger.DB {
	t.Helper()
	host, err := badger.Open(options.WithLogger(nil))
	noError(t, err)
	t.Cleanup(func() { noError(t, host.Close()) })
	return host
}

func memoryHostOptions() badger.Options { return badger.DefaultOptions("").WithInMemory(true) }

// smallHostOptions bring Badger's limit on a transaction down to a few thousand keys.
func smallHostOptions() badger.Options {
	return memoryHostOptions().WithMemTableSize(2 << 20).WithValueThreshold(256 << 10)
}

func setKey(host *badger.DB, key, value string) error {
	return host.Update(func(txn *badger.Txn) error {
		_, _ = txn.Get([]byte(key)) // a read, so that another's write to the key would be a conflict
		return txn.Set([]byte(key), []byte(value))
	})
}

// keysOutside returns the latest value of each key outside a prefix, with "" for one deleted.
func keysOutside(t testing.TB, host *badger.DB, prefix string) map[string]string {
	t.Helper()
	values := map[string]string{}
	noError(t, host.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{AllVersions: true})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			key := string(it.Item().Key())
			if _, seen := values[key]; !seen && !strings.HasPrefix(key, prefix) {
				value, err := it.Item().ValueCopy(nil)
				noError(t, err)
				values[key] = string(value)
			}
		}
		return nil
	}))
	return values
}

func TestAttachWhileTheHostWrites(t *testing.T) {
	for name, options := range map[string]badger.Options{"default": badger.DefaultOptions(t.TempDir()), "in memory": memoryHostOptions()} {
		t.Run(name, func(t *testing.T) {
			const prefix = "vec/"
			host, written := openHost(t, options), map[string]string{}
			ctx, stop := context.WithCancel(t.Context())
			finished := make(chan error, 1)
			go func() {
				neighbours := []string{"\x00", "vec", "vec.\xff", "vec0", "\xff"}
				var err error
				for i := 0; err == nil && (ctx.Err() == nil || i < len(neighbours)); i++ {
					key := neighbours[i%len(neighbours)] + strings.Repeat("x", i/len(neighbours)%50)
					written[key] = fmt.Sprint(i)
					err = setKey(host, key, written[key])
					time.Sleep(200 * time.Microsecond)
				}
				finished <- err
			}()
			func() {
				defer func() { stop(); noError(t, <-finished) }()
				useAttached(t, host, prefix)
			}()
			if got := keysOutside(t, host, prefix); !maps.Equal(got, written) {
				t.Fatalf("outside the prefix are %q, want %q", got, written)
			}
			noError(t, setKey(host, "still", "open"))
		})
	}
}

// useAttached does some of everything with a store, and closes it.
func useAttached(t *testing.T, host *badger.DB, prefix string) {
	db := attachStore(t, host, prefix)
	c := openCollection(t, db, "default")
	records := gaussian(newRand(), "", 1500, 4)
	for i := range records {
		records[i].Metadata = map[string]any{"n": i}
	}
	records[999].Text = strings.Repeat("long ", 200_000)
	expectLoaded(t, c, adapter.Source{Name: "file", Records: stream(records[:1000])}, adapter.Loaded{Stored: 1000})
	noError(t, c.BuildRows(t.Context(), nil))
	upsert(t, c, records[1000:]...)
	noError(t, errorOf(c.DeleteWhere(t.Context(), plugin.Less("n", 500))))
	upsert(t, openCollection(t, db, "dropped"), records[:500]...)
	noError(t, db.Drop(t.Context(), "dropped"))
	closeStore(t, db)

	db = attachStore(t, host, prefix, adapter.ReadOnly())
	c = openCollection(t, db, "default")
	expectListed(t, c, plugin.TextContains("long"), "", "999")
	expectExact(t, c, vectorsOf(records[500:]), nearest(10, records[0].Vector...))
	closeStore(t, db)
}

func TestAttachedStoreOutlivesARestartOfItsHost(t *testing.T) {
	options := badger.DefaultOptions(t.TempDir())
	host := openHost(t, options)
	db := attachStore(t, host, "v/")
	upsert(t, openCollection(t, db, "default"), point("a", 1))
	closeStore(t, db)
	noError(t, host.Close())
	expectError(t, errorOf(adapter.Attach(host, "v/")), plugin.ErrClosed)

	c := openCollection(t, attachStore(t, openHost(t, options.WithReadOnly(true)), "v/"), "default")
	expectNearest(t, c, nearest(1, 0), "a")
	expectError(t, errorOf(c.Upsert(t.Context(), point("b", 2))), plugin.ErrReadOnly)
}

func TestAttachedStoresKeepApart(t *testing.T) {
	host := openHost(t, memoryHostOptions())
	prefixes := []string{"v", "v1", "v10", "v/", "v\x00"}
	for _, prefix := range prefixes {
		noError(t, setKey(host, prefix, "the host's"))
		db := attachStore(t, host, prefix)
		upsert(t, openCollection(t, db, "default"), point(prefix, 1))
		expectError(t, errorOf(adapter.Attach(host, prefix)), plugin.ErrLocked)
		closeStore(t, db)
	}
	for _, prefix := range prefixes {
		db := attachStore(t, host, prefix)
		expectRecords(t, openCollection(t, db, "default"), point(prefix, 1))
		noError(t, db.Drop(t.Context(), "default"))
		if got := keysOutside(t, host, "none")[prefix]; got != "the host's" {
			t.Fatalf("the host's key %q holds %q", prefix, got)
		}
	}
}

func TestAttachRefuses(t *testing.T) {
	managed, err := badger.OpenManaged(memoryHostOptions().WithLogger(nil))
	noError(t, err)
	defer managed.Close()
	host := openHost(t, memoryHostOptions())
	for phrase, err := range map[string]error{
		"managed":     errorOf(adapter.Attach(managed, "v/")),
		"nil":         errorOf(adapter.Attach(nil, "v/")),
		"prefix must": errorOf(adapter.Attach(host, "")),
		"not found":   errorOf(adapter.Attach(host, "v/", adapter.MustExist())),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
	if keys := keysOutside(t, host, "none"); len(keys) > 0 {
		t.Errorf("the refusals wrote %q", keys)
	}
}

func TestDamagedValuesAreReportedAsCorrupt(t *testing.T) {
	host := openHost(t, memoryHostOptions())
	db, err := adapter.Attach(host, "v/") // not attachStore, which expects a sound store
	noError(t, err)
	upsert(t, openCollection(t, db, "default"), plugin.Record{ID: "a", Vector: []float32{1}, Text: "sound"})
	noError(t, db.Close())
	for key, value := range keysOutside(t, host, "none") {
		noError(t, setKey(host, key, strings.Replace(value, "sound", "found", 1)))
	}
	db, err = adapter.Attach(host, "v/")
	noError(t, err)
	defer db.Close()
	expectError(t, errorOf(openCollection(t, db, "default").Get(t.Context(), "a")), plugin.ErrCorrupt)
}
