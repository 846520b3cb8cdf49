package flatfile

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bisectdb/bisectdb/plugin"
)

func checkScanFloat(t *testing.T, s string) {
	got, end := scanFloat([]byte(s), 0, '.')
	if end < 0 {
		return
	}
	if want, err := strconv.ParseFloat(s[:end], 32); err != nil || math.Float32bits(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%q: got %v, and strconv gives %v, %v", s[:end], got, want, err)
	}
}

// Rounding goes wrong, if anywhere, next to the midpoint of two float32s.
func TestScanFloatNearMidpoints(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100_000 {
		low := math.Float32frombits(random.Uint32N(0x7f7fffff))
		middle := (float64(low) + float64(math.Nextafter32(low, math.MaxFloat32))) / 2
		checkScanFloat(t, strconv.FormatFloat(middle, "ef"[random.IntN(2)], 5+random.IntN(20), 64))
	}
}

func FuzzScanFloat(f *testing.F) {
	for _, s := range []string{"-0", "1.5e-3", "16777217", "9007199791611905", "1.00000005960464477539063", "3.4028236e38", "1e-45", ".5"} {
		f.Add(s)
	}
	f.Fuzz(checkScanFloat)
}

// FuzzRead checks that any bytes give errors that say where, or records that a store would take.
func FuzzRead(f *testing.F) {
	names := []string{"f", "f.csv", "f.json", "f.jsonl", "f.vec", "f.npy", "f.fvecs"}
	for _, seed := range []string{
		"Title\n# c\nid,text,x,y\na,\"b\"\"\n\",1,2\n", ";0;1\r\n0;0,5;1\r\n", "id\tvec\tmetadata\na\t[1 2]\t{\"k\":1}\n", "2 2\na 1 2\nb 3 4\n",
		`{"data":[{"id":1,"embedding":[1,2],"m":{"a":[null]}}],"ids":["a"]}`, "{\"v\":[1]}\n[2]\n", "[[1],\n[2]]", twoRows, "\x01\x00\x00\x00abcd",
	} {
		for i := range names {
			f.Add([]byte(seed), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte, choice uint8) {
		name := names[int(choice)%len(names)]
		r, err := NewReader(bytes.NewReader(content), name, Options{Header: Header(choice >> 6 % 3)})
		if err != nil {
			wantError(t, err, name+": ")
			return
		}
		_ = r.Mapping().String()
		for record, err := range r.Records() {
			if err != nil {
				wantError(t, err, name+": ")
			} else if _, err := plugin.NormalizeMetadata(record.Metadata); err != nil || !utf8.ValidString(record.ID+" "+record.Text) {
				t.Errorf("a store would refuse %#v: %v", record, err)
			}
		}
	})
}

// FuzzDecodeJSON checks our JSON scanner against the standard library's.
func FuzzDecodeJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5e3,"]\"",{"b":null}],"c":[[],true]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		var want, got any
		value, err := decodeJSON(raw)
		if json.Unmarshal(raw, &want) != nil || !utf8.Valid(raw) {
			return
		}
		if err != nil {
			wantError(t, err, "deep")
			return
		}
		if text := must(appendValue(nil, value, 0)); json.Unmarshal(text, &got) != nil || !sameJSON(got, want) {
			t.Errorf("%s came out as %s", raw, text)
		}
	})
}

func sameJSON(got, want any) bool {
	switch want := want.(type) {
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, sameJSON)
	case map[string]any:
		object, ok := got.(map[string]any)
		return ok && maps.EqualFunc(object, want, sameJSON)
	case float64:
		if digits, ok := got.(string); ok { // an integer beyond 64 bits
			return must(strconv.ParseFloat(digits, 64)) == want && math.Abs(want) >= 1<<63
		}
	}
	return got == want
}

func FuzzRoundTrip(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text, text, float32(-0.5))
	}
	f.Fuzz(func(t *testing.T, id, text string, x float32) {
		records := []plugin.Record{{ID: id, Vector: []float32{x}, Text: text, Metadata: map[string]any{id: text}}}
		for _, format := range []Format{CSV, JSONL} {
			var b strings.Builder
			if _, err := Write(&b, format, each(records)); err != nil {
				return
			}
			wantSame(t, must(drain(NewReader(strings.NewReader(b.String()), "stdin", Options{}))), records)
		}
	})
}
