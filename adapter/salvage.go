package adapter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/bisectdb/bisectdb/adapter/internal/badgerfile"
	"github.com/bisectdb/bisectdb/adapter/internal/keyset"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A salvager makes a sound store from the values that are left of a damaged one.
type salvager struct {
	*badgerfile.Salvage
	root    keyspace
	report  *Report
	hadRows map[string]bool
}

// remains are the intact payloads of one collection.
type remains struct {
	name      string
	manifest  *codec.Manifest
	label     *codec.Label
	ids       map[uint64]string // by record key
	pages     map[uint64]*keyset.Page
	records   map[uint64][]byte
	bookmarks map[string][]byte
}

func (s *salvager) get(key []byte, use func(payload []byte) error) error {
	value, ok := s.Values[string(key)]
	if !ok {
		return errAbsent
	}
	payload, err := codec.Unseal(key, value)
	if err != nil {
		return err
	}
	return use(payload)
}

func (s *salvager) run(out *batch) error {
	// After a gap, a mark may be all that is left of a write that did commit.
	if !s.Gaps {
		s.rollBack()
	}
	var old codec.Catalog
	_ = s.get(s.root.key(catalogKind), func(payload []byte) (err error) { // only Dropped is needed, and labels say that too
		old, err = codec.Decode[codec.Catalog](payload)
		return err
	})
	if old.Format > formatVersion {
		return checkFormat(old.Format)
	}
	collections, taken := s.gather(), map[string]bool{}
	catalog := codec.Catalog{Format: formatVersion}
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(collections))) {
		r := collections[number]
		if r.manifest == nil && r.label != nil {
			r.name, r.manifest = r.label.Name, &codec.Manifest{Number: number, Metric: r.label.Metric, RowWidth: r.label.RowWidth}
		}
		if slices.Contains(old.Dropped, number) || r.label != nil && r.label.Name == "" || taken[r.name] || r.manifest == nil && len(r.records) == 0 {
			continue
		}
		if r.manifest == nil {
			r.name, r.manifest = fmt.Sprintf("recovered-%d", number), &codec.Manifest{Number: number, Metric: plugin.L2, RowWidth: DefaultRowWidth}
			s.report.Damage = append(s.report.Damage, Damage{Collection: r.name, Problem: "its former name, metric and row width are lost"})
		}
		taken[r.name], catalog.LastCollection = true, max(catalog.LastCollection, number)
		if err := s.store(out, r); err != nil {
			return err
		}
	}
	return out.add(put(s.root.key(catalogKind), codec.Encode(catalog)))
}

func (s *salvager) rollBack() {
	for key := range s.Values {
		p := s.root.locate([]byte(key))
		if p.kind != undoMarkKind {
			continue
		}
		err := playBack(s.root.collection(p.collection), s.get, func(entries ...entry) error {
			for _, e := range entries {
				if s.Values[string(e.key)] = e.value; e.value == nil {
					delete(s.Values, string(e.key))
				}
			}
			return nil
		})
		s.report.Incomplete = s.report.Incomplete || err != nil
	}
}

// gather sorts the intact values by collection number.
func (s *salvager) gather() map[uint32]*remains {
	collections := map[uint32]*remains{}
	of := func(number uint32) *remains {
		if collections[number] == nil {
			collections[number] = &remains{
				ids: map[uint64]string{}, pages: map[uint64]*keyset.Page{}, records: map[uint64][]byte{}, bookmarks: map[string][]byte{},
			}
		}
		return collections[number]
	}
	for key := range s.Values {
		p := s.root.locate([]byte(key))
		_ = s.get([]byte(key), func(payload []byte) error { // what is damaged is treated as missing
			switch p.kind {
			case manifestKind:
				if m, err := codec.Decode[codec.Manifest](payload); err == nil {
					of(m.Number).name, of(m.Number).manifest = string(p.rest), &m
				}
			case labelKind:
				if label, err := codec.Decode[codec.Label](payload); err == nil {
					of(p.collection).label = &label
				}
			case idKind:
				number, _ := binary.Uvarint(payload)
				of(p.collection).ids[number] = string(p.rest)
			case pageKind:
				var page storedPage
				if _, err := binary.Decode(payload, binary.LittleEndian, &page); err == nil {
					of(p.collection).pages[lastNumber(p.rest)] = &page.Live
				}
			case recordKind:
				of(p.collection).records[lastNumber(p.rest)] = payload
			case bookmarkKind:
				of(p.collection).bookmarks[string(p.rest)] = payload
			}
			return nil
		})
	}
	return collections
}

// liveKeys goes by the pages, and where one is lost by the IDs. A record's being stored proves
// nothing, since it may have been deleted.
func (r *remains) liveKeys() []uint64 {
	var unpaged []uint64
	for key := range r.ids {
		if r.pages[key/keyset.PageKeys] == nil {
			unpaged = append(unpaged, key)
		}
	}
	return slices.Collect(keyset.Set{}.WithPages(r.pages).With(unpaged, nil).Between(firstKey, ^uint64(0)))
}

// store writes a collection with no derived data.
func (s *salvager) store(out *batch, r *remains) error {
	next := contents{Manifest: *r.manifest, space: s.root.collection(r.manifest.Number)}
	s.hadRows[r.name] = next.Watermark == next.NextKey
	live, seen := r.liveKeys(), map[string]bool{}
	var kept []uint64
	var lost []Damage
	for _, key := range slices.Backward(live) { // of two with one ID, the later is the replacement
		next.NextKey = max(next.NextKey, key+1)
		raw, err := codec.SplitRecord(r.records[key])
		if err == nil {
			_, err = raw.Record()
			next.Dimension = cmp.Or(next.Dimension, len(raw.Vector)/4)
		}
		id := cmp.Or(string(raw.ID), r.ids[key])
		switch {
		case id != "" && seen[id]:
		case err != nil || len(raw.Vector) != 4*next.Dimension:
			lost = append(lost, Damage{r.name, id, "the record is damaged or missing"})
		default:
			kept = append(kept, key)
			err := out.add(put(next.space.key(recordKind, key), bytes.Clone(r.records[key])),
				put(next.space.named(idKind, id), binary.AppendUvarint(nil, key)))
			if err != nil {
				return err
			}
		}
		seen[id] = true
	}
	if unknown := next.Count - len(live); unknown > 0 && s.Gaps {
		s.report.Damage = append(s.report.Damage, Damage{Collection: r.name, Problem: fmt.Sprintf("up to %d more records are lost, with their IDs", unknown)})
	}
	slices.Reverse(lost)
	s.report.Records, s.report.Lost = s.report.Records+len(kept), append(s.report.Lost, lost...)

	next.NextKey = max(next.NextKey, firstKey)
	next.live, next.Count, next.Watermark, next.LoadedTo = next.live.With(kept, nil), len(kept), firstKey, next.NextKey
	entries := append(next.pageEntries(kept), s.root.label(r.name, next.Manifest), put(s.root.named(manifestKind, r.name), codec.Encode(next.Manifest)))
	for name, payload := range r.bookmarks {
		entries = append(entries, put(next.space.named(bookmarkKind, name), bytes.Clone(payload)))
	}
	return out.add(entries...)
}
