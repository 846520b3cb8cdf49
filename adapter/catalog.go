package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// maxNameBytes limits the names of collections and of sources, and a host's prefix.
const maxNameBytes = 1024

func (db *DB) readCatalog(create bool) error {
	return db.read(func(v view) (err error) {
		if db.catalog, err = fetch[codec.Catalog](v, db.root.key(catalogKind)); err == nil {
			return checkFormat(db.catalog.Format)
		} else if !errors.Is(err, errAbsent) {
			return err
		}
		err = v.scan(db.root, db.root, func(*badger.Item) error { return corruptf("it has keys but no catalog") })
		if err != nil {
			return err
		}
		if !create {
			return fmt.Errorf("store %w", plugin.ErrNotFound)
		}
		return db.writeCatalog(codec.Catalog{Format: formatVersion})
	})
}

// writeCatalog commits a catalog, and with it any entries.
func (db *DB) writeCatalog(catalog codec.Catalog, with ...entry) error {
	err := db.write(context.Background(), append(with, put(db.root.key(catalogKind), codec.Encode(catalog)))...)
	if err == nil {
		db.catalog = catalog
	}
	return err
}

// recover finishes what a crash interrupted.
func (db *DB) recover() error {
	err := db.eachManifest(func(v view, _ string, m codec.Manifest) error {
		space := db.root.collection(m.Number)
		if !db.readOnly {
			return db.rollBack(context.Background(), space)
		}
		interrupted, err := v.interrupted(space)
		if interrupted {
			return errNeedsRecovery
		}
		return err
	})
	if err != nil || db.readOnly {
		return err
	}
	return db.clearDropped(context.Background())
}

func (db *DB) eachManifest(visit func(v view, name string, m codec.Manifest) error) error {
	prefix := db.root.key(manifestKind)
	return db.read(func(v view) error {
		return v.scan(prefix, prefix, func(item *badger.Item) error {
			m, err := fetch[codec.Manifest](v, item.Key())
			if err != nil {
				return err
			}
			return visit(v, string(item.Key()[len(prefix):]), m)
		})
	})
}

// Collections returns the names of the collections, in order.
func (db *DB) Collections() (names []string, err error) {
	if err := db.enter(); err != nil {
		return nil, err
	}
	defer db.calls.Done()
	err = db.eachManifest(func(_ view, name string, _ codec.Manifest) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// existing opens a stored collection. The caller holds db.mu.
func (db *DB) existing(name string) (*Collection, error) {
	if name == "" || len(name) > maxNameBytes {
		return nil, fmt.Errorf("%w: a name must have 1 to %d bytes", plugin.ErrSettings, maxNameBytes)
	}
	if c := db.collections[name]; c != nil {
		return c, nil
	}
	st, err := db.loadState(name)
	if err != nil {
		return nil, err
	}
	db.collections[name] = newCollection(db, name, st)
	return db.collections[name], nil
}

// create stores a new collection. The caller holds db.mu.
func (db *DB) create(name string, m codec.Manifest) error {
	db.catalog.LastCollection++ // spent even if the commit fails, since it may have landed
	m.Number = db.catalog.LastCollection
	return db.writeCatalog(db.catalog, put(db.root.named(manifestKind, name), codec.Encode(m)))
}

// Drop deletes a collection and all its records, or fails with [plugin.ErrNotFound]. Calls on the
// dropped [Collection] then fail in the same way.
func (db *DB) Drop(ctx context.Context, name string) error {
	err := db.call(ctx, func(ctx context.Context) error {
		db.mu.Lock()
		c, err := db.existing(name)
		db.mu.Unlock()
		if err != nil {
			return err
		}
		if err := c.writing(ctx, func(context.Context) error { return db.forget(c) }); err != nil {
			return err
		}
		c.warn("deleting its keys", db.clearDropped(ctx)) // the next Open or Drop carries on
		return nil
	})
	if err != nil {
		return fmt.Errorf("drop collection %.80q: %w", name, err)
	}
	return nil
}

// forget commits the dropping of a collection. The caller has its turn to write.
func (db *DB) forget(c *Collection) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	db.mu.Lock()
	defer db.mu.Unlock()
	catalog := db.catalog
	catalog.Dropped = append(slices.Clip(catalog.Dropped), c.current.Number)
	if err := db.writeCatalog(catalog, remove(db.root.named(manifestKind, c.name))); err != nil {
		return err
	}
	delete(db.collections, c.name)
	c.index = nil
	c.publish(nil)
	return nil
}

// clearDropped deletes the keys of dropped collections.
func (db *DB) clearDropped(ctx context.Context) error {
	db.mu.Lock()
	dropped := db.catalog.Dropped
	db.mu.Unlock()
	if len(dropped) == 0 {
		return nil
	}
	for _, number := range dropped {
		if err := db.clear(ctx, db.root.collection(number), nil); err != nil {
			return err
		}
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	catalog := db.catalog
	catalog.Dropped = slices.DeleteFunc(slices.Clone(catalog.Dropped), func(n uint32) bool { return slices.Contains(dropped, n) })
	return db.writeCatalog(catalog)
}
