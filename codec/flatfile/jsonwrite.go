package flatfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/bisectdb/bisectdb/plugin"
)

func appendJSONRecord(b []byte, record plugin.Record) (line []byte, vectorAt int, err error) {
	b = append(appendString(append(b, `{"id":`...), record.ID), `,"vector":`...)
	vectorAt = len(b)
	b = appendString(append(b, `,"text":`...), record.Text)
	b, err = appendValue(append(b, `,"metadata":`...), record.Metadata, 0)
	return append(b, "}\n"...), vectorAt, err
}

func appendString(b []byte, s string) []byte {
	buf := bytes.NewBuffer(b)
	encoder := json.NewEncoder(buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes, and a buffer always takes it
	return buf.Bytes()[:buf.Len()-1]
}

func appendVector(b []byte, vector []float32) []byte {
	b = append(b, '[')
	for i, f := range vector {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendFloat(b, float64(f), 32)
	}
	return append(b, ']')
}

// appendFloat writes the shortest form that reads back as the same float, and never as an
// integer: other readers would lose the sign of -0, and ours the type of 2.0.
func appendFloat(b []byte, f float64, bits int) []byte {
	// A short cut for whole numbers, except -0 and those from 1e6 on, to which 'g' gives an exponent.
	if whole := int64(f); float64(whole) == f && math.Abs(f) < 1e6 && math.Signbit(f) == (whole < 0) {
		return append(strconv.AppendInt(b, whole, 10), ".0"...)
	}
	start := len(b)
	if b = strconv.AppendFloat(b, f, 'g', -1, bits); f == math.Trunc(f) && bytes.IndexByte(b[start:], 'e') < 0 {
		b = append(b, ".0"...)
	}
	return b
}

func appendValue(b []byte, value any, depth int) (_ []byte, err error) {
	if depth > plugin.MaxMetadataDepth {
		return nil, fmt.Errorf("the metadata is nested more than %d deep", plugin.MaxMetadataDepth)
	}
	switch v := value.(type) {
	case string:
		return appendString(b, v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("the metadata holds %v", v)
		}
		return appendFloat(b, v, 64), nil
	case []any:
		b = append(b, '[')
		for i, element := range v {
			if i > 0 {
				b = append(b, ',')
			}
			if b, err = appendValue(b, element, depth+1); err != nil {
				return nil, err
			}
		}
		return append(b, ']'), nil
	case map[string]any:
		b = append(b, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				b = append(b, ',')
			}
			if b, err = appendValue(append(appendString(b, key), ':'), v[key], depth+1); err != nil {
				return nil, err
			}
		}
		return append(b, '}'), nil
	}
	text, err := json.Marshal(value)
	return append(b, text...), err
}
