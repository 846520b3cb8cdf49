package codec

import (
	"errors"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/bisectdb/bisectdb/plugin"
)

// mostPreallocated keeps nested lengths from each claiming all the bytes that are left.
const mostPreallocated = 256

var errTooDeep = errors.New("the metadata is nested too deeply")

// value decodes a metadata value into the type that it was written from. Left alone, msgpack
// would choose an integer's type by its size.
func (d *decoder) value(depth int) (any, error) {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case code == msgpcode.Nil:
		return nil, d.DecodeNil()
	case code == msgpcode.True, code == msgpcode.False:
		return d.DecodeBool()
	case code == msgpcode.Double:
		return d.DecodeFloat64()
	case code == msgpcode.Uint64:
		n, err := d.DecodeUint64()
		if n <= math.MaxInt64 {
			return int64(n), err
		}
		return n, err
	case msgpcode.IsFixedNum(code), code >= msgpcode.Uint8 && code <= msgpcode.Int64:
		return d.DecodeInt64()
	case msgpcode.IsString(code):
		return d.string()
	case isList(code):
		return d.list(depth + 1)
	case isMap(code):
		return d.fields(depth + 1)
	}
	return nil, fmt.Errorf("msgpack code %#x is no metadata value", code)
}

func isList(code byte) bool {
	return msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

func isMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

func (d *decoder) list(depth int) ([]any, error) {
	if depth > plugin.MaxMetadataDepth {
		return nil, errTooDeep
	}
	n, err := d.length(d.DecodeArrayLen())
	if n < 0 || err != nil {
		return nil, err
	}
	list := make([]any, 0, min(n, mostPreallocated))
	for range n {
		item, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (d *decoder) fields(depth int) (map[string]any, error) {
	if depth > plugin.MaxMetadataDepth {
		return nil, errTooDeep
	}
	n, err := d.length(d.DecodeMapLen())
	if n < 0 || err != nil {
		return nil, err
	}
	fields := make(map[string]any, min(n, mostPreallocated))
	for range n {
		name, err := d.string()
		if err != nil {
			return nil, err
		}
		if fields[name], err = d.value(depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
