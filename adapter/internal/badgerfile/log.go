package badgerfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/dgraph-io/badger/v4/y"
)

// A write-ahead log (.mem) and a value log (.vlog) are both a header and then entries:
//
//	flags, user byte, uvarint key length, uvarint value length, uvarint expiry,
//	key and version, value, big-endian CRC-32C of all that
const logHeaderBytes = 20

// An entry's flags.
const (
	deleted       = 1 << 0
	inValueLog    = 1 << 1 // the value is a pointer
	inTransaction = 1 << 6
	endsCommit    = 1 << 7
)

const versionBytes = 8

// An entry is one version of a key.
type entry struct {
	key, value []byte
	version    uint64
	flags      byte
}

// logEntry parses the entry that data starts with. Its size is 0 unless it is intact.
func logEntry(data []byte) (e entry, size int) {
	if len(data) < 2 || data[0]&^(deleted|inValueLog|inTransaction|endsCommit) != 0 || data[1] != 0 {
		return entry{}, 0
	}
	start := 2
	var fields [3]int // key length, value length, expiry
	for i := range fields {
		field, n := binary.Uvarint(data[start:])
		if n <= 0 || field > uint64(len(data)) {
			return entry{}, 0
		}
		fields[i], start = int(field), start+n
	}
	middle := start + fields[0]
	end := middle + fields[1]
	if fields[0] <= versionBytes || fields[2] != 0 || end+crc32.Size > len(data) ||
		binary.BigEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], y.CastagnoliCrcTable) {
		return entry{}, 0
	}
	key := data[start:middle]
	return entry{y.ParseKey(key), data[middle:end:end], y.ParseTs(key), data[0]}, end + crc32.Size
}

// commits returns the versions that Badger would replay from a write-ahead log, and where they end.
func commits(log []byte) (versions []uint64, end int) {
	for at := logHeaderBytes; at < len(log); {
		e, size := logEntry(log[at:])
		if size == 0 {
			break
		}
		if at += size; e.flags&endsCommit != 0 {
			versions, end = append(versions, e.version), at
		}
	}
	return versions, end
}

// intactEntries visits a log's entries, and unlike Badger carries on past damage.
func intactEntries(log []byte, visit func(entry)) {
	for at, end := logHeaderBytes, usedBytes(log); at < end; {
		e, size := logEntry(log[at:])
		if size > 0 && e.flags&endsCommit == 0 {
			visit(e)
		}
		at += max(size, 1)
	}
}

// headerIntact checks the part of a log's header that Badger reads: the number of an encryption key.
func headerIntact(log []byte) bool { return usedBytes(log[:min(len(log), 8)]) == 0 }

// usedBytes returns the length of data without its trailing zeros.
func usedBytes(data []byte) int {
	var zeros [4096]byte
	for bytes.HasSuffix(data, zeros[:]) {
		data = data[:len(data)-len(zeros)]
	}
	return len(bytes.TrimRight(data, "\x00"))
}
