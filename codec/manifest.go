package codec

import (
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/bisectdb/bisectdb/plugin"
)

// A Catalog describes a whole store.
type Catalog struct {
	Format int `msgpack:"format"`
	// LastCollection is the highest collection number ever given out.
	LastCollection uint32 `msgpack:"last_collection"`
	// Dropped lists collections that are gone, but may still have keys to delete.
	Dropped []uint32 `msgpack:"dropped"`
}

// A Manifest describes one collection. Records are numbered by keys, from 1, never used twice.
type Manifest struct {
	Number    uint32        `msgpack:"number"`
	Metric    plugin.Metric `msgpack:"metric"`
	RowWidth  int           `msgpack:"row_width"`
	Dimension int           `msgpack:"dimension"` // 0 until it is fixed
	Count     int           `msgpack:"count"`
	NextKey   uint64        `msgpack:"next_key"`
	// Watermark is how far the rows have got: each record below it has a row, and every row
	// allows for each of those records.
	Watermark uint64 `msgpack:"watermark"`
	// LoadedTo is NextKey as the last bulk load left it.
	LoadedTo uint64 `msgpack:"loaded_to"`
	// NextNumber is the first number to try as an ID for a loaded record that has none.
	NextNumber uint64 `msgpack:"next_number"`
}

// A Label repeats what never changes about a collection, for when its manifest is lost.
type Label struct {
	Name     string        `msgpack:"name"` // "" once the collection is dropped
	Metric   plugin.Metric `msgpack:"metric"`
	RowWidth int           `msgpack:"row_width"`
	Padding  []byte        `msgpack:"padding"`
}

// A Bookmark says how far the load of one source has got.
type Bookmark struct {
	Position int `msgpack:"position"` // records of the source dealt with
	// The load wrote keys from FirstKey up to EndKey, of which Live were live when it last wrote.
	FirstKey uint64 `msgpack:"first_key"`
	EndKey   uint64 `msgpack:"end_key"`
	Live     int    `msgpack:"live"`
}

// A Checkpoint locates a saved index.
type Checkpoint struct {
	Generation uint64 `msgpack:"generation"`
	Chunks     uint64 `msgpack:"chunks"`
}

// An Undo holds what some keys held before a write that spans transactions.
type Undo []Previous

// Previous is a key's sealed value, or nil if it had none.
type Previous struct {
	_msgpack   struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack
	Key, Value []byte
}

// Bookkeeping is the small values that a store keeps about itself.
type Bookkeeping interface {
	Catalog | Manifest | Label | Bookmark | Checkpoint | Undo
}

// Encode encodes a bookkeeping value with msgpack.
func Encode[T Bookkeeping](value T) []byte {
	payload, _ := msgpack.Marshal(value) // these types hold nothing that can fail
	return payload
}

// Decode reverses [Encode].
func Decode[T Bookkeeping](payload []byte) (value T, err error) {
	const deepest = 2 // a list in a map, or a pair in a list
	d := newDecoder(payload)
	defer decoders.Put(d)
	if err = d.skip(deepest); err == nil { // msgpack would allocate for any length that it is told
		err = msgpack.Unmarshal(payload, &value)
	}
	if err != nil {
		return value, corrupt(fmt.Sprintf("%T", value), err)
	}
	return value, nil
}

// skip passes over a value that has at most that many levels, and all the parts that it claims.
func (d *decoder) skip(levels int) error {
	parts := 0
	code, err := d.PeekCode()
	switch {
	case err != nil:
	case levels < 0, msgpcode.IsExt(code):
		err = errors.New("it has an unexpected shape")
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		_, err = d.bytes()
	case isList(code):
		parts, err = d.length(d.DecodeArrayLen())
	case isMap(code):
		parts, err = d.length(d.DecodeMapLen())
		parts *= 2
	default:
		err = d.Skip()
	}
	for ; parts > 0 && err == nil; parts-- {
		err = d.skip(levels - 1)
	}
	return err
}
