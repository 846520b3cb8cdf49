package adapter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A DB is an open store.
type DB struct {
	storage
	root       keyspace
	readOnly   bool
	log        *slog.Logger
	ownsBadger bool
	attachment attachment

	// closing ends when Close is called. Close then waits for the calls under way.
	closing    context.Context
	startClose context.CancelFunc
	gate       sync.RWMutex // orders the start of each call against the start of Close
	calls      sync.WaitGroup
	close      func() error

	mu          sync.Mutex // guards what follows
	catalog     codec.Catalog
	collections map[string]*Collection // those that have been opened
}

var _ plugin.Provider = (*DB)(nil)

func newDB(kv *badger.DB, prefix string, o options) (*DB, error) {
	db := &DB{
		storage: newStorage(kv),
		root:    rootKeyspace(prefix), readOnly: o.readOnly, log: o.log,
		collections: map[string]*Collection{},
	}
	if err := db.readCatalog(!o.mustExist); err != nil {
		return nil, err
	}
	return db, db.recover()
}

func (db *DB) start() *DB {
	db.closing, db.startClose = context.WithCancel(context.Background())
	db.close = sync.OnceValue(db.shutDown)
	if !db.readOnly || !db.ownsBadger {
		db.calls.Go(db.keepUp)
	}
	return db
}

// Close stops long work, waits for the calls under way, and releases the store. Later calls fail
// with [plugin.ErrClosed], except Close itself. No write depends on it, but the next Open is
// quicker for it.
func (db *DB) Close() error { return db.close() }

func (db *DB) shutDown() error {
	db.gate.Lock()
	db.startClose()
	db.gate.Unlock()
	db.calls.Wait()
	if !db.badger.IsClosed() {
		for _, c := range db.collections {
			c.warn("saving the index", c.saveIndex(context.Background(), closingShare))
			c.current.release()
		}
	}
	if !db.ownsBadger {
		attached.Delete(db.attachment)
		return nil
	}
	return db.badger.Close()
}

// enter starts a call, which must end with db.calls.Done.
func (db *DB) enter() error {
	db.gate.RLock()
	defer db.gate.RUnlock()
	if db.closing.Err() != nil || db.badger.IsClosed() {
		return plugin.ErrClosed
	}
	db.calls.Add(1)
	return nil
}

// call runs work that may be long, under a context that Close ends too.
func (db *DB) call(ctx context.Context, work func(context.Context) error) error {
	if err := db.enter(); err != nil {
		return err
	}
	defer db.calls.Done()
	if err := ctx.Err(); err != nil {
		return err
	}
	joined, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(db.closing, cancel)()
	err := work(joined)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil && db.closing.Err() != nil {
		return plugin.ErrClosed
	}
	return err
}

// Collection opens the named collection, creating it if need be. A name is any string of 1 to 1,024
// bytes. Opened without options, a collection has its stored settings; options that differ from
// those fail with [plugin.ErrSettings]. In a read-only store, a missing one is [plugin.ErrNotFound].
func (db *DB) Collection(name string, opts ...CollectionOption) (*Collection, error) {
	var s settings
	for _, apply := range opts {
		apply(&s)
	}
	c, err := db.collection(name, s)
	if err == nil {
		err = c.adopt(s)
	}
	if err != nil {
		return nil, fmt.Errorf("collection %.80q: %w", name, err)
	}
	return c, nil
}

// Store implements [plugin.Provider].
func (db *DB) Store(name string, metric plugin.Metric) (plugin.Store, error) {
	c, err := db.collection(name, settings{metric: &metric})
	if err != nil {
		return nil, fmt.Errorf("collection %.80q: %w", name, err)
	}
	return c, nil
}

// collection opens a collection. The settings apply only if it is new.
func (db *DB) collection(name string, s settings) (*Collection, error) {
	if err := db.enter(); err != nil {
		return nil, err
	}
	defer db.calls.Done()
	manifest, err := s.manifest()
	if err != nil {
		return nil, err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	c, err := db.existing(name)
	if errors.Is(err, plugin.ErrNotFound) && !db.readOnly {
		if err = db.create(name, manifest); err == nil {
			c, err = db.existing(name)
		}
	}
	return c, err
}

// opened lists the collections that have been opened.
func (db *DB) opened() []*Collection {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Collect(maps.Values(db.collections))
}
