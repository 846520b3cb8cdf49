package adapter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A DB is an open store.
type DB struct {
	storage
	root       keyspace
	readOnly   bool
	log        *slog.Logger
	attachment attachment // zero unless the database is a host's

	compacting chan struct{} // held to replace the engine, and guards retired
	retired    []*engine     // former generations that views still read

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

func newDB(s storage, prefix string, o options) (*DB, error) {
	db := &DB{
		storage: s, compacting: make(chan struct{}, 1),
		root: rootKeyspace(prefix), readOnly: o.readOnly, log: o.log,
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
	if !db.readOnly || db.attachment.host != nil {
		db.calls.Go(db.keepUp)
	}
	return db
}

// Close stops long work, waits for the calls under way, and releases the store. Later calls fail
// with [plugin.ErrClosed], except Close itself. No write depends on it, but the next Open is
// quicker for it.
//
// If something else has filled the disk, Close fails with [plugin.ErrDiskFull]. Nothing is lost:
// the store stays locked, and finishes closing once there is room or the process ends.
func (db *DB) Close() error { return db.close() }

func (db *DB) shutDown() error {
	db.gate.Lock()
	db.startClose()
	db.gate.Unlock()
	db.calls.Wait()
	for _, c := range db.collections {
		if db.hostClosed() {
			c.current = nil // nothing is left to release its view to
		}
		c.warn("saving the index", c.saveIndex(context.Background(), closingShare))
		c.vacate()
	}
	if db.attachment.host != nil {
		attached.Delete(db.attachment)
		return nil
	}
	var err error
	for _, e := range db.retired {
		err = errors.Join(err, e.delete())
	}
	if full := db.engine().checkRoomToClose(); full != nil {
		go func() {
			for db.engine().checkRoomToClose() != nil {
				time.Sleep(100 * time.Millisecond)
			}
			db.warn("closing", db.closeFiles())
		}()
		return errors.Join(err, full)
	}
	return errors.Join(err, db.closeFiles())
}

func (db *DB) closeFiles() error {
	err := db.engine().close()
	if db.home != nil {
		err = errors.Join(err, db.home.release())
	}
	return err
}

// warn logs the failure of work that no call waits for.
func (db *DB) warn(doing string, err error, attributes ...any) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, plugin.ErrClosed) {
		db.log.Warn("bisectdb: "+doing+" failed", append(attributes, "error", err)...)
	}
}

// enter starts a call, which must end with db.calls.Done.
func (db *DB) enter() error {
	db.gate.RLock()
	defer db.gate.RUnlock()
	if db.closing.Err() != nil || db.hostClosed() {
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
	s := settings{mustExist: true}
	if metric != "" {
		s = settings{metric: &metric}
	}
	c, err := db.collection(name, s)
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
	if errors.Is(err, plugin.ErrNotFound) && !db.readOnly && !s.mustExist {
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

// eachCollection opens and visits every collection, except those dropped meanwhile.
func (db *DB) eachCollection(visit func(*Collection) error) error {
	names, err := db.Collections()
	for _, name := range names {
		db.mu.Lock()
		c, err := db.existing(name)
		db.mu.Unlock()
		if err == nil {
			err = visit(c)
		}
		if err != nil && !errors.Is(err, plugin.ErrNotFound) {
			return fmt.Errorf("collection %.80q: %w", name, err)
		}
	}
	return err
}
