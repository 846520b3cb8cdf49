package adapter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// This file reads a state's records and rows, for the store and for the search.
var _ bisect.Source = (*state)(nil)

// keyOf returns the key of the live record with an ID, or 0.
func (st *state) keyOf(id string) (key uint64, err error) {
	if len(id) > plugin.MaxIDBytes {
		return 0, nil
	}
	err = st.get(st.space.named(idKind, id), func(payload []byte) error {
		key, err = st.decodeKey(payload)
		return err
	})
	if errors.Is(err, errAbsent) {
		return 0, nil
	}
	return key, err
}

func (st *state) decodeKey(payload []byte) (uint64, error) {
	key, _ := binary.Uvarint(payload)
	if !st.live.Contains(key) {
		return 0, corruptf("an ID leads to record %d, which is not live", key)
	}
	return key, nil
}

// lookUp returns the record with an ID, and its key.
func (st *state) lookUp(id string) (uint64, plugin.Record, error) {
	key, err := st.keyOf(id)
	if err != nil {
		return 0, plugin.Record{}, err
	}
	if key == 0 {
		return 0, plugin.Record{}, fmt.Errorf("record %.80q: %w", id, plugin.ErrNotFound)
	}
	record, err := st.record(key)
	return key, record, err
}

func (st *state) record(key uint64) (record plugin.Record, err error) {
	err = st.rawRecord(key, func(raw codec.RawRecord) error {
		record, err = raw.Record()
		return err
	})
	return record, err
}

// rawRecord passes a record that must exist to use, which must not keep it.
func (st *state) rawRecord(key uint64, use func(codec.RawRecord) error) error {
	if first := st.NextKey - uint64(len(st.drafted)); key >= first && key < st.NextKey {
		return st.split(st.drafted[key-first], use)
	}
	err := st.get(st.space.key(recordKind, key), func(payload []byte) error { return st.split(payload, use) })
	if errors.Is(err, errAbsent) {
		return corruptf("record %d is missing", key)
	}
	return err
}

func (st *state) split(payload []byte, use func(codec.RawRecord) error) error {
	raw, err := codec.SplitRecord(payload)
	if err != nil {
		return err
	}
	if len(raw.Vector) != 4*st.Dimension {
		return corruptf("record %.80q has %d numbers, not %d", raw.ID, len(raw.Vector)/4, st.Dimension)
	}
	return use(raw)
}

// rawRecords is like rawRecord for many ascending keys. It scans if they lie close together.
func (st *state) rawRecords(keys []uint64, use func(i int, raw codec.RawRecord) error) error {
	i := 0
	useNext := func(raw codec.RawRecord) error { return use(i, raw) }
	if n := uint64(len(keys)); n >= 32 && keys[n-1]-keys[0] < 6*n {
		err := st.scan(st.space.key(recordKind), st.space.key(recordKind, keys[0]), func(item *badger.Item) error {
			if i == len(keys) || lastNumber(item.Key()) > keys[i] {
				return errStop
			}
			if lastNumber(item.Key()) < keys[i] {
				return nil
			}
			err := unseal(item, func(payload []byte) error { return st.split(payload, useNext) })
			i++
			return err
		})
		if err != nil {
			return err
		}
	}
	for ; i < len(keys); i++ {
		if err := st.rawRecord(keys[i], useNext); err != nil {
			return err
		}
	}
	return nil
}

// Sample implements [bisect.Source]. The payload is the record's encoded attachments.
func (st *state) Sample(key uint64, buffer []float32) (sample bisect.Sample, err error) {
	err = st.rawRecord(key, func(raw codec.RawRecord) error {
		sample = bisect.Sample{ID: string(raw.ID), Vector: raw.Floats(buffer), Payload: bytes.Clone(raw.Attachments)}
		return nil
	})
	return sample, err
}

// Vectors implements [bisect.Source].
func (st *state) Vectors(keys []uint64, visit func(int, []float32)) error {
	buffer := make([]float32, st.Dimension)
	return st.rawRecords(keys, func(i int, raw codec.RawRecord) error {
		visit(i, raw.Floats(buffer))
		return nil
	})
}

// Row implements [bisect.Source]. While any record waits for its row, the others' rows may lack it.
func (st *state) Row(key uint64) (bisect.Row, bool, error) {
	if st.Watermark < st.NextKey {
		return bisect.Row{}, false, nil
	}
	return st.storedRow(key)
}

// storedRow reads a row. Rows are derived, so one that is missing or damaged is no error.
func (st *state) storedRow(key uint64) (row bisect.Row, ok bool, err error) {
	err = st.get(st.space.key(rowKind, key), func(payload []byte) error {
		row, err = codec.DecodeRow(payload)
		return err
	})
	if errors.Is(err, errAbsent) || errors.Is(err, plugin.ErrCorrupt) {
		return bisect.Row{}, false, nil
	}
	return row, err == nil, err
}
