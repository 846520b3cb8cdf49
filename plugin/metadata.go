package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// NormalizeMetadata returns a deep copy of m in the types that a store gives back, or nil if m is
// empty.
//
//	given                               comes back as
//	nil, or a nil pointer               nil
//	bool, string                        bool, string
//	any integer type                    int64, or uint64 if above math.MaxInt64
//	float32, float64                    float64 with exactly the same value
//	json.Number                         an integer if written as one, else float64
//	time.Time                           string, in UTC: "2006-01-02T15:04:05.000000000Z"
//	slice or array, nil or not          []any
//	map with string keys, nil or not    map[string]any
//
// Named types count as their underlying type, and pointers as what they point to. Times have a
// fixed width so that filters, which convert a time.Time the same way, compare them in order.
//
// Anything else fails with [ErrBadRecord] and the key at fault: NaN, infinities, invalid UTF-8,
// structs, bytes (which could mean text, binary data or numbers), nesting past
// [MaxMetadataDepth], cycles, and contents past [MaxRecordBytes].
func NormalizeMetadata(m map[string]any) (map[string]any, error) {
	if len(m) == 0 {
		return nil, nil
	}
	n := normalizer{maxDepth: MaxMetadataDepth}
	out, err := n.object(m, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: metadata %w", ErrBadRecord, err)
	}
	return out, nil
}

const (
	timeLayout = "2006-01-02T15:04:05.000000000Z"
	// maxPointers ends a chain of pointers that leads back to itself.
	maxPointers = 16
)

// A normalizer copies one value. Its size is a lower bound on the stored size that counts a
// shared part each time it is met, so the copy stops before it can grow exponentially.
type normalizer struct {
	maxDepth int
	size     int
}

func (n *normalizer) grow(bytes int) error {
	if bytes > MaxRecordBytes-n.size {
		return fmt.Errorf("more than %d bytes in all", MaxRecordBytes)
	}
	n.size += bytes
	return nil
}

// enter accounts for a list or map that lies inside depth others.
func (n *normalizer) enter(length, depth int) error {
	if depth >= n.maxDepth {
		return fmt.Errorf("nested more than %d deep, or contains itself", n.maxDepth)
	}
	return n.grow(length)
}

func (n *normalizer) text(s string) error {
	if !utf8.ValidString(s) {
		return errors.New("invalid UTF-8")
	}
	return n.grow(len(s))
}

// value returns v itself where it can, since boxing a scalar again would allocate.
func (n *normalizer) value(v any, depth int) (any, error) {
	switch x := v.(type) {
	case nil, bool, int64:
		return v, nil
	case int:
		return int64(x), nil
	case string:
		return v, n.text(x)
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, fmt.Errorf("%v is not a finite number", x)
		}
		return v, nil
	case json.Number:
		return parseNumber(string(x))
	case time.Time:
		if x = x.UTC(); x.Year() < 0 || x.Year() > 9999 {
			return nil, fmt.Errorf("year %d is outside 0 to 9999", x.Year())
		}
		return n.value(x.Format(timeLayout), depth)
	case map[string]any:
		return n.object(x, depth)
	case []any:
		return n.list(len(x), depth, func(i int) any { return x[i] })
	case []string:
		return n.list(len(x), depth, func(i int) any { return x[i] })
	}
	return n.reflected(reflect.ValueOf(v), depth)
}

func (n *normalizer) reflected(v reflect.Value, depth int) (any, error) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return v.Bool(), nil
	case kind == reflect.String:
		return n.value(v.String(), depth)
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint():
		if v.Uint() > math.MaxInt64 {
			return v.Uint(), nil
		}
		return int64(v.Uint()), nil
	case v.CanFloat():
		return n.value(v.Float(), depth)
	case kind == reflect.Pointer:
		for range maxPointers {
			if v = v.Elem(); !v.IsValid() {
				return nil, nil
			}
			if v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
				return n.value(v.Interface(), depth)
			}
		}
		return nil, errors.New("too many pointers in a row, or one that points to itself")
	case kind == reflect.Slice || kind == reflect.Array:
		if v.Type().Elem() == reflect.TypeFor[byte]() {
			return nil, fmt.Errorf("%s holds bytes: convert it to a string, in base64 if it is binary", v.Type())
		}
		return n.list(v.Len(), depth, func(i int) any { return v.Index(i).Interface() })
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		m := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			m[key.String()] = item.Interface()
		}
		return n.object(m, depth)
	case v.CanConvert(reflect.TypeFor[time.Time]()):
		return n.value(v.Convert(reflect.TypeFor[time.Time]()).Interface(), depth)
	}
	return nil, fmt.Errorf("type %s is not supported", v.Type())
}

func (n *normalizer) list(length, depth int, item func(int) any) ([]any, error) {
	err := n.enter(length, depth)
	if err != nil {
		return nil, err
	}
	out := make([]any, length)
	for i := range out {
		if out[i], err = n.value(item(i), depth+1); err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return out, nil
}

func (n *normalizer) object(m map[string]any, depth int) (map[string]any, error) {
	err := n.enter(2*len(m), depth)
	if err != nil {
		return nil, err
	}
	out := make(map[string]any, len(m))
	for key, item := range m {
		if err = n.text(key); err == nil {
			out[key], err = n.value(item, depth+1)
		}
		if err != nil {
			return nil, fmt.Errorf("key %.64q: %w", key, err)
		}
	}
	return out, nil
}

func parseNumber(s string) (any, error) {
	if i, err := strconv.ParseInt(s, 10, 64); err == nil {
		return i, nil
	}
	if u, err := strconv.ParseUint(s, 10, 64); err == nil {
		return u, nil
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || !json.Valid([]byte(s)) {
		return nil, fmt.Errorf("%.64q is not a number that float64 can hold", s)
	}
	// JSON writers spell some large floats as integers. Any other long integer would lose digits.
	if !strings.ContainsAny(s, ".eE") && s != strconv.FormatFloat(f, 'f', -1, 64) && s != strconv.FormatFloat(f, 'f', 0, 64) {
		return nil, fmt.Errorf("the integer %.64s does not fit in 64 bits", s)
	}
	return f, nil
}
