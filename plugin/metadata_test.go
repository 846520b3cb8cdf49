package plugin

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

func nested(depth int) (v any) {
	for range depth {
		v = []any{v}
	}
	return v
}

func TestNormalizeMetadataConverts(t *testing.T) {
	type name string
	type level uint8
	type flag bool
	for _, c := range []struct{ in, want any }{
		{nil, nil}, {(*int)(nil), nil}, {new(new(3)), int64(3)}, {flag(true), true}, {name("x"), "x"},
		{7, int64(7)}, {int8(-7), int64(-7)}, {uint64(math.MaxInt64), int64(math.MaxInt64)},
		{uint64(1 << 63), uint64(1 << 63)}, {float32(0.1), float64(float32(0.1))}, {2.0, 2.0},
		{json.Number("9007199254740993"), int64(1<<53 + 1)}, {json.Number("2.0"), 2.0},
		{json.Number("18446744073709551615"), uint64(math.MaxUint64)},
		{json.Number("123456789012345670000"), 1.2345678901234567e20},
		{time.Date(2020, 1, 2, 3, 4, 5, 0, time.FixedZone("", 3600)), "2020-01-02T02:04:05.000000000Z"},
		{[]string(nil), []any{}}, {[2]level{1, 2}, []any{int64(1), int64(2)}},
		{map[name][]float32{"a": {1}}, object{"a": []any{1.0}}},
		{nested(MaxMetadataDepth - 1), nested(MaxMetadataDepth - 1)},
	} {
		got, err := NormalizeMetadata(object{"k": c.in})
		if err != nil || !reflect.DeepEqual(got, object{"k": c.want}) {
			t.Errorf("%#v: got %#v, %v; want %#v", c.in, got, err, c.want)
		}
	}
	if got, err := NormalizeMetadata(object{}); got != nil || err != nil {
		t.Errorf("empty map: got %#v, %v", got, err)
	}
}

func TestNormalizeMetadataCopies(t *testing.T) {
	inner := object{"a": "old"}
	list := []any{inner, "old"}
	got, _ := NormalizeMetadata(object{"k": list})
	inner["a"], list[1] = "new", "new"
	if !reflect.DeepEqual(got, object{"k": []any{object{"a": "old"}, "old"}}) {
		t.Errorf("the copy changed to %v", got)
	}
}

func TestNormalizeMetadataRefuses(t *testing.T) {
	cycle := object{}
	cycle["self"] = cycle
	var pointer any
	pointer = &pointer
	var doubling any = strings.Repeat("x", 1000)
	for range 30 {
		doubling = []any{doubling, doubling}
	}
	for i, c := range []struct {
		in    any
		cause string
	}{
		{math.NaN(), "finite"}, {float32(math.Inf(1)), "finite"}, {"\xff", "UTF-8"}, {object{"\xff": 1}, "UTF-8"},
		{[]byte("x"), "base64"}, {struct{}{}, "struct"}, {map[int]int{}, "map[int]int"}, {1i, "complex"},
		{json.Number("NaN"), "not a number"}, {json.Number("1e999"), "not a number"},
		{json.Number("18446744073709551617"), "64 bits"}, {time.Unix(1<<40, 0), "year"},
		{nested(MaxMetadataDepth), "deep"}, {cycle, "itself"}, {pointer, "itself"},
		{doubling, "bytes in all"}, {make([]struct{}, 1<<30), "bytes in all"},
	} {
		_, err := NormalizeMetadata(object{"culprit": c.in})
		if !errors.Is(err, ErrBadRecord) || !strings.Contains(err.Error(), `"culprit"`) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("case %d: got %v, want the key and %q", i, err, c.cause)
		}
	}
}
