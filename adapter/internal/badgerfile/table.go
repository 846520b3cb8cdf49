package badgerfile

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/y"
	"google.golang.org/protobuf/proto"
)

// A table (.sst) is a run of blocks and then an index of them. With big-endian uint32s:
//
//	block  entries, their offsets, uint32 count, checksum, uint32 checksum length
//	index  flatbuffer, uint32 its length, checksum, uint32 checksum length
const mostChecksumBytes = 16

// cutChecksum takes the checksum off the end of a block or an index.
func cutChecksum(data []byte) (rest []byte, sum uint32, ok bool) {
	rest, encoded, ok := cutSized(data)
	var checksum pb.Checksum
	if !ok || len(encoded) > mostChecksumBytes || proto.Unmarshal(encoded, &checksum) != nil ||
		checksum.Algo != pb.Checksum_CRC32C || checksum.Sum>>32 != 0 {
		return nil, 0, false
	}
	return rest, uint32(checksum.Sum), true
}

// cutSized takes off the end of data a field that is followed by its length.
func cutSized(data []byte) (rest, field []byte, ok bool) {
	end := len(data) - 4
	if end < 0 || uint64(binary.BigEndian.Uint32(data[end:])) > uint64(end) {
		return nil, nil, false
	}
	start := end - int(binary.BigEndian.Uint32(data[end:]))
	return data[:start], data[start:end], true
}

// checkedBlock returns a block without its checksum, or nil if it is damaged.
func checkedBlock(data []byte) []byte {
	block, sum, ok := cutChecksum(data)
	if !ok || len(block) < 4 || crc32.Checksum(block, y.CastagnoliCrcTable) != sum {
		return nil
	}
	return block
}

// tableBlocks returns a table's intact blocks. If all of it is intact, it also returns its highest
// version, which is otherwise 0.
func tableBlocks(table []byte) (blocks [][]byte, version uint64) {
	rest, sum, _ := cutChecksum(table)
	rest, encoded, _ := cutSized(rest)
	if len(encoded) == 0 || crc32.Checksum(encoded, y.CastagnoliCrcTable) != sum {
		return leadingBlocks(table), 0
	}
	index := fb.GetRootAsTableIndex(encoded, 0)
	version = index.MaxVersion()
	var place fb.BlockOffset
	for i := range index.OffsetsLength() {
		index.Offsets(&place, i)
		start, end := min(len(rest), int(place.Offset())), min(len(rest), int(place.Offset())+int(place.Len()))
		if block := checkedBlock(rest[start:end]); block != nil {
			blocks = append(blocks, block)
		} else {
			version = 0
		}
	}
	return blocks, version
}

// leadingBlocks finds blocks without an index, by trying each place where one could end.
func leadingBlocks(table []byte) (blocks [][]byte) {
	const longestBlock = 128 << 10
	for end := 1; end <= min(len(table), longestBlock); end++ {
		if block := checkedBlock(table[:end]); block != nil {
			blocks, table, end = append(blocks, block), table[end:], 0
		}
	}
	return blocks
}

// blockEntries visits the entries of a block that has passed its checksum. Each is, in native byte order:
//
//	uint16 bytes shared with the block's first key, uint16 bytes that follow, those bytes,
//	flags, user byte, uvarint expiry, value
func blockEntries(block []byte, visit func(entry)) {
	count := int(binary.BigEndian.Uint32(block[len(block)-4:]))
	offsets := len(block) - 4 - 4*count
	var first []byte
	for i := range count {
		end := offsets
		if i+1 < count {
			end = int(binary.NativeEndian.Uint32(block[offsets+4*i+4:]))
		}
		data := block[binary.NativeEndian.Uint32(block[offsets+4*i:]):end:end]
		shared, own := binary.NativeEndian.Uint16(data), int(binary.NativeEndian.Uint16(data[2:]))
		key := slices.Concat(first[:shared], data[4:4+own])
		if i == 0 {
			first = key
		}
		var value y.ValueStruct
		value.Decode(data[4+own:])
		visit(entry{y.ParseKey(key), value.Value, y.ParseTs(key), value.Meta})
	}
}
