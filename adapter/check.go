package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A Report is the result of [DB.Check] or [Repair].
type Report struct {
	// Records counts the intact records of all collections.
	Records int `json:"records"`
	// Damage lists all that was found wrong.
	Damage []Damage `json:"damage,omitempty"`
	// Lost lists the records that a repair could not keep.
	Lost []Damage `json:"lost,omitempty"`
	// Incomplete is set if a repair found commits missing. More records may then be lost than are
	// listed, and some may be back as they were before a write or a delete.
	Incomplete bool `json:"incomplete,omitempty"`
	// SetAside is the directory to which a repair moved the damaged files. Delete it when satisfied.
	SetAside string `json:"set_aside,omitempty"`
}

// Damage is one thing wrong with a store.
type Damage struct {
	Collection string `json:"collection,omitempty"` // "" for the store as a whole
	ID         string `json:"id,omitempty"`         // of the record concerned, if that is known
	Problem    string `json:"problem"`
}

func (d Damage) String() string {
	switch {
	case d.ID != "":
		return fmt.Sprintf("collection %q, record %q: %s", d.Collection, d.ID, d.Problem)
	case d.Collection != "":
		return fmt.Sprintf("collection %q: %s", d.Collection, d.Problem)
	}
	return d.Problem
}

// Check reads the whole store, as it stood at one moment, and changes nothing. It verifies every
// checksum and count, and that IDs, records and rows agree. It also works out afresh up to 4,096
// rows of each collection, and compares the saved index with a new one.
//
// If it finds damage it fails with [plugin.ErrCorrupt], and the report lists all of it.
func (db *DB) Check(ctx context.Context) (report Report, err error) {
	err = db.call(ctx, func(ctx context.Context) error {
		v, err := db.snapshot(ctx)
		if err != nil {
			return err
		}
		defer v.txn.Discard()
		return db.check(ctx, v, &report)
	})
	if errors.Is(err, plugin.ErrCorrupt) {
		report.Damage = append(report.Damage, Damage{Problem: err.Error()})
	} else if n := len(report.Damage); err == nil && n > 0 {
		err = corruptf("%v (1 of %d problems)", report.Damage[0], n)
	}
	if err != nil {
		err = fmt.Errorf("check: %w", err)
	}
	return report, err
}

func (db *DB) check(ctx context.Context, v view, report *Report) error {
	if err := v.txn.engine.verifyTables(); err != nil {
		return err
	}
	catalog, err := fetch[codec.Catalog](v, db.root.key(catalogKind))
	if errors.Is(err, errAbsent) {
		return corruptf("the catalog is missing")
	} else if err != nil {
		return err
	}
	known := map[uint32]bool{0: true}
	for _, number := range catalog.Dropped {
		known[number] = true
	}
	err = v.eachManifest(db.root, func(name string, m codec.Manifest) error {
		known[m.Number] = true
		c := &checker{
			state: &state{contents: contents{Manifest: m, space: db.root.collection(m.Number)}, view: v},
			root:  db.root, name: name, report: report, ids: map[uint64]string{}, storesTable: db.home != nil,
		}
		return c.run(ctx)
	})
	if err != nil {
		return err
	}
	return v.scan(db.root, db.root, func(item *badger.Item) error {
		if number := db.root.locate(item.Key()).collection; !known[number] {
			known[number] = true
			report.Damage = append(report.Damage, Damage{Problem: fmt.Sprintf("collection number %d has keys but no manifest", number)})
		}
		return ctx.Err()
	})
}

// A checker checks one collection.
type checker struct {
	*state
	root        keyspace
	name        string
	report      *Report
	ids         map[uint64]string // by record key
	storesTable bool              // elsewhere, table rows may be left to be measured at each opening
}

// note reports a problem with the record that has a key, or with the collection if that is 0.
func (c *checker) note(key uint64, format string, args ...any) {
	c.report.Damage = append(c.report.Damage, Damage{c.name, c.ids[key], fmt.Sprintf(format, args...)})
}

func (c *checker) run(ctx context.Context) error {
	before := len(c.report.Damage)
	if err := c.loadPages(); errors.Is(err, plugin.ErrCorrupt) {
		c.note(0, "the list of its records is damaged: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	stored := map[kind]map[uint64]bool{recordKind: {}, rowKind: {}, tableKind: {}}
	err := c.scan(c.space, c.space, func(item *badger.Item) error {
		p := c.root.locate(item.Key())
		var key uint64
		if stored[p.kind] != nil {
			key = lastNumber(p.rest)
			stored[p.kind][key] = true
		}
		err := unseal(item, func(payload []byte) error { return c.checkValue(p, key, payload) })
		switch {
		case err == nil, p.kind == undoKind:
		case !errors.Is(err, plugin.ErrCorrupt):
			return err
		case p.kind == idKind:
			c.report.Damage = append(c.report.Damage, Damage{c.name, string(p.rest), "its ID's entry is damaged"})
		default:
			c.note(key, "%s is damaged", describeKind(p.kind, c.live.Contains(key)))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	c.checkPresence(stored)
	if len(c.report.Damage) > before || c.Count == 0 {
		return nil
	}
	return c.recompute(ctx)
}

func describeKind(k kind, live bool) string {
	switch {
	case k == recordKind && live:
		return "the record"
	case k == recordKind:
		return "a deleted record that rows still list"
	case k == rowKind:
		return "its distance row"
	case k == tableKind:
		return "its row of the table"
	case k == checkpointKind, k == chunkKind:
		return "the saved index"
	case k == labelKind:
		return "its label"
	case k == bookmarkKind:
		return "the progress of a load"
	}
	return fmt.Sprintf("a value of kind %q", byte(k))
}

// checkValue checks a payload by itself. IDs sort before the records and rows.
func (c *checker) checkValue(p place, key uint64, payload []byte) (err error) {
	switch p.kind {
	case idKind:
		if key, err = c.decodeKey(payload); err == nil && c.ids[key] != "" {
			c.note(key, "the ID %q leads to it too", p.rest)
		} else if err == nil {
			c.ids[key] = string(p.rest)
		}
	case recordKind:
		err = c.split(payload, func(raw codec.RawRecord) error { return c.checkRecord(key, raw) })
	case rowKind:
		err = c.checkRow(key, payload)
	case tableKind:
		_, err = codec.DecodeTableRow(payload)
	case bookmarkKind:
		_, err = codec.Decode[codec.Bookmark](payload)
	case labelKind, pageKind, checkpointKind, chunkKind, undoKind:
	default:
		c.note(0, "it has a key of the unknown kind %q", byte(p.kind))
	}
	return err
}

func (c *checker) checkRecord(key uint64, raw codec.RawRecord) error {
	record, err := raw.Record()
	if err != nil || !c.live.Contains(key) {
		return err
	}
	if err := bisect.CheckVector(c.Metric, c.Dimension, record.Vector); err != nil {
		return corruptf("%v", err)
	}
	if c.report.Records++; c.ids[key] != record.ID {
		c.ids[key] = record.ID
		c.note(key, "its ID does not lead to it")
	}
	return nil
}

// checkPresence compares the keys that are stored with those that should be.
func (c *checker) checkPresence(stored map[kind]map[uint64]bool) {
	if c.live.Count(firstKey, c.NextKey) != c.Count || c.Watermark > c.NextKey {
		c.note(0, "its manifest is older than its records")
	}
	for key := range c.retired.Between(firstKey, c.NextKey) {
		if !stored[recordKind][key] {
			c.note(key, "%s is missing", describeKind(recordKind, false))
		}
	}
	for _, k := range []kind{recordKind, rowKind, tableKind} {
		end := c.Watermark
		if k == recordKind {
			end = c.NextKey
		} else if k == tableKind && (c.RowWidth != AllRows || !c.storesTable) {
			end = firstKey
		}
		for key := range c.live.Between(firstKey, end) {
			if !stored[k][key] {
				c.note(key, "%s is missing", describeKind(k, true))
			}
		}
		maps.DeleteFunc(stored[k], func(key uint64, _ bool) bool { return c.live.Contains(key) || c.retired.Contains(key) })
		for _, key := range slices.Sorted(maps.Keys(stored[k])) {
			c.note(0, "a value of kind %q is left under the key %d, which is not in use", byte(k), key)
		}
	}
}
