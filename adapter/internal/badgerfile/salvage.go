package badgerfile

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
)

// A Salvage is what can still be read of a database.
type Salvage struct {
	// Values holds the last known value of each key that is not known to be deleted, or nil where
	// that value is lost. Those from a value log are unchecked. They are valid until Close.
	Values map[string][]byte
	// Gaps is set if commits were lost, so that a value may be outdated or its key since deleted.
	Gaps bool

	unmaps []func()
}

// Close releases the files.
func (s *Salvage) Close() {
	for _, unmap := range s.unmaps {
		unmap()
	}
}

// Salvage reads every intact entry, and changes nothing.
func (in *Inspection) Salvage() (_ *Salvage, err error) {
	s := &Salvage{Values: map[string][]byte{}, Gaps: in.gaps}
	read := func(name string) []byte {
		data, unmap, failure := mapFile(in.path(name))
		if failure != nil {
			err = failure
			return nil
		}
		s.unmaps = append(s.unmaps, unmap)
		return data
	}
	valueLogs := map[uint32][]byte{}
	for number := range in.values {
		valueLogs[number] = read(valueLogName(number))
	}
	versions := map[string]uint64{}
	note := func(e entry) {
		key := string(e.key)
		if e.version > in.version || e.version < versions[key] {
			return // never committed, or overwritten
		}
		switch versions[key] = e.version; {
		case e.flags&deleted != 0:
			delete(s.Values, key)
		case e.flags&inValueLog != 0:
			s.Values[key] = follow(e, valueLogs)
		default:
			s.Values[key] = e.value
		}
	}
	// The value logs also hold what was deleted long ago, so they are a last resort.
	if in.gaps {
		for _, number := range slices.Sorted(maps.Keys(valueLogs)) {
			intactEntries(valueLogs[number], note)
		}
	}
	for _, name := range in.tables {
		blocks, _ := tableBlocks(read(name))
		for _, block := range blocks {
			blockEntries(block, note)
		}
	}
	for name := range in.logs {
		intactEntries(read(name), note)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// follow returns the bytes where an entry's value should be, or nil. It does not read the header
// there, whose damage need not cost the value. A pointer is three native uint32s: a value log's
// number, and the length and offset of an entry in it.
func follow(pointer entry, valueLogs map[uint32][]byte) []byte {
	field := func(i int) int64 { return int64(binary.NativeEndian.Uint32(pointer.value[4*i:])) }
	uvarintBytes := func(n int64) int64 { return int64(len(binary.AppendUvarint(nil, uint64(n)))) }
	log, end, keyBytes := valueLogs[uint32(field(0))], field(2)+field(1)-crc32.Size, int64(len(pointer.key)+versionBytes)
	const flagsAndExpiryBytes = 3
	rest := field(1) - crc32.Size - flagsAndExpiryBytes - uvarintBytes(keyBytes) - keyBytes // the value and its length
	size := rest - 1
	for size+uvarintBytes(size) > rest {
		size--
	}
	if end > int64(len(log)) {
		return nil
	}
	return log[end-size : end : end]
}
