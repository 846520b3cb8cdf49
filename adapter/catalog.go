package adapter

import (
	"bytes"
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
	key, payload := db.root.key(catalogKind), codec.Encode(catalog)
	err := db.write(context.Background(), append(with, put(key, payload))...)
	if err != nil { // memory must follow a commit that Badger kept all the same
		_ = db.read(func(v view) error {
			return v.get(key, func(stored []byte) error {
				if bytes.Equal(stored, payload) {
					db.catalog = catalog
				}
				return nil
			})
		})
		return err
	}
	db.catalog = catalog
	return nil
}

// recover finishes what a crash interrupted.
func (db *DB) recover() error {
	err := db.read(func(v view) error {
		return v.eachManifest(db.root, func(_ string, m codec.Manifest) error {
			space := db.root.collection(m.Number)
			interrupted, err := v.interrupted(space)
			switch {
			case err != nil:
				return err
			case interrupted && db.readOnly:
				return errNeedsRecovery
			case interrupted:
				return db.rollBack(context.Background(), space)
			case !db.readOnly:
				db.warn("deleting an old undo log", db.clear(context.Background(), space.key(undoKind), nil))
			}
			return nil
		})
	})
	if err != nil || db.readOnly {
		return err
	}
	if err := db.clearDropped(context.Background()); !errors.Is(err, plugin.ErrDiskFull) {
		return err
	}
	return nil
}

// eachManifest visits the collections of the store at root, in order of name.
func (v view) eachManifest(root keyspace, visit func(name string, m codec.Manifest) error) error {
	prefix := root.key(manifestKind)
	return v.scan(prefix, prefix, func(item *badger.Item) error {
		m, err := fetch[codec.Manifest](v, item.Key())
		if err != nil {
			return err
		}
		return visit(string(item.Key()[len(prefix):]), m)
	})
}

// Collections returns the names of the collections, in order.
func (db *DB) Collections() (names []string, err error) {
	if err := db.enter(); err != nil {
		return nil, err
	}
	defer db.calls.Done()
	err = db.read(func(v view) error {
		return v.eachManifest(db.root, func(name string, _ codec.Manifest) error {
			names = append(names, name)
			return nil
		})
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
	catalog := db.catalog
	catalog.LastCollection++
	m.Number = catalog.LastCollection
	return db.writeCatalog(catalog, put(db.root.named(manifestKind, name), codec.Encode(m)), db.root.label(name, m))
}

// label returns the entry that names a collection in the value log, so that a repair knows whose
// records it finds there when the tables are lost. A dropped collection has the name "".
func (k keyspace) label(name string, m codec.Manifest) entry {
	label := codec.Label{Name: name, Metric: m.Metric, RowWidth: m.RowWidth, Padding: make([]byte, valueThreshold)}
	return put(k.collection(m.Number).key(labelKind), codec.Encode(label))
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
	err := db.writeCatalog(catalog, remove(db.root.named(manifestKind, c.name)), db.root.label("", c.current.Manifest))
	if slices.Contains(db.catalog.Dropped, c.current.Number) {
		delete(db.collections, c.name)
		c.vacate()
	}
	return err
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
