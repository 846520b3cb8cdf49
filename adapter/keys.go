package adapter

import (
	"encoding/binary"
	"slices"
)

// formatVersion is the version of the keys and values, which docs/format.md describes.
const formatVersion = 1

// A kind is the byte that says what a key is for.
type kind byte

// Keys of the store as a whole.
const (
	catalogKind    kind = 'A' // → codec.Catalog
	manifestKind   kind = 'M' // collection name → codec.Manifest
	tickKind       kind = 'T' // → nothing; rewritten by every commit
	collectionKind kind = 'c' // collection number, then one of the kinds below
)

// Keys of one collection.
const (
	labelKind      kind = 'L' // → codec.Label
	bookmarkKind   kind = 'b' // source name → codec.Bookmark
	idKind         kind = 'i' // ID → record key
	pageKind       kind = 'p' // page number → which keys are live, and which retired
	recordKind     kind = 'r' // record key → record
	tableKind      kind = 't' // record key → its row of the full table
	undoMarkKind   kind = 'U' // present while the undo log must be played back
	undoKind       kind = 'u' // chunk number → codec.Undo
	rowKind        kind = 'w' // record key → distance row and threshold
	checkpointKind kind = 'X' // → codec.Checkpoint
	chunkKind      kind = 'x' // generation, chunk number → part of a saved index
)

// A keyspace is the prefix of a family of Badger keys.
type keyspace []byte

// rootKeyspace ends a host's prefix with a zero, so that "v" and "vectors" do not overlap.
func rootKeyspace(prefix string) keyspace { return append(keyspace(prefix), 0) }

func (k keyspace) collection(number uint32) keyspace {
	return binary.BigEndian.AppendUint32(k.key(collectionKind), number)
}

// key returns a Badger key that sorts by its numbers.
func (k keyspace) key(kind kind, numbers ...uint64) []byte {
	key := append(append(make([]byte, 0, len(k)+1+8*len(numbers)), k...), byte(kind))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

func (k keyspace) named(kind kind, name string) []byte {
	return slices.Concat([]byte(k), []byte{byte(kind)}, []byte(name))
}

// lastNumber returns the number that a key ends with.
func lastNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// A place is where a key belongs.
type place struct {
	collection uint32 // 0 for the store as a whole
	kind       kind
	rest       []byte
}

// locate takes apart a key under a root keyspace. The kind is 0 if it is no key of ours.
func (k keyspace) locate(key []byte) (p place) {
	key = key[len(k):]
	if len(key) > 5 && kind(key[0]) == collectionKind {
		p.collection, key = binary.BigEndian.Uint32(key[1:]), key[5:]
	}
	if len(key) == 0 {
		return place{}
	}
	switch p.kind, p.rest = kind(key[0]), key[1:]; p.kind {
	case pageKind, recordKind, rowKind, tableKind:
		if len(p.rest) != 8 {
			return place{}
		}
	}
	return p
}
