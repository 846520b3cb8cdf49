package plugin

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"
)

var sample = object{
	"n": int64(2), "big": int64(1<<53 + 1), "s": "go", "yes": true, "null": nil,
	"tags": []any{"a", 2.0, []any{"deep"}}, "a.b": int64(1), "a": object{"b": int64(5), "c.d": object{"e": "x"}},
}

var matchCases = map[string]bool{
	`{}`: true, `{"n":2.0}`: true, `{"n":"2"}`: false, `{"n":2,"s":"no"}`: false, `{"yes":true}`: true, `{"yes":1}`: false,
	`{"null":null}`: true, `{"gone":null}`: false, `{"gone":{"$ne":1}}`: true, `{"n":{"$ne":2}}`: false,
	`{"n":{"$gte":2,"$lte":2}}`: true, `{"n":{"$gt":2}}`: false, `{"n":{"$lt":2}}`: false, `{"n":{"$gt":1.5,"$lt":2.5}}`: true,
	`{"n":{"$lt":"a"}}`: false, `{"s":{"$gt":1}}`: false, `{"s":{"$gt":"Z"}}`: true, `{"gone":{"$lt":1}}`: false,
	`{"big":9007199254740992.0}`: false, `{"big":{"$gt":9007199254740992.0}}`: true, `{"big":{"$eq":9007199254740993}}`: true,
	`{"n":{"$in":["x",3,null,2]}}`: true, `{"n":{"$in":[]}}`: false, `{"n":{"$nin":[2]}}`: false, `{"gone":{"$nin":[2]}}`: true,
	`{"null":{"$exists":true}}`: true, `{"gone":{"$exists":false}}`: true, `{"tags.0":{"$exists":true}}`: false,
	`{"tags":{"$contains":2}}`: true, `{"tags":{"$contains":"deep"}}`: false, `{"tags":"a"}`: false, `{"s":{"$contains":"go"}}`: false,
	`{"a.b":1}`: true, `{"a.b":5}`: true, `{"a.b":3}`: false, `{"a.c.d.e":"x"}`: true, `{"a.c":{"$exists":true}}`: false,
	`{"$text":"me te"}`: true, `{"$text":"Some"}`: false, `{"$not":{}}`: false, `{"n":{"$not":{"$gt":2}}}`: true,
	`{"$or":[{"n":1},{"s":"go"}]}`: true, `{"$and":[{"n":1},{"s":"go"}]}`: false, `{"$or":[]}`: false, `{"$or":[{},{"n":1}]}`: true, `{"$and":[]}`: true,
}

func TestMatch(t *testing.T) {
	for form, want := range matchCases {
		f, err := ParseFilter([]byte(form))
		if got := f.Match("some text", sample); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", form, got, err, want)
		}
	}
}

func TestFilterFromMapTakesGoTypes(t *testing.T) {
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	f, err := FilterFromMap(object{"n": map[string][]int{"$in": {1, 2}}, "at": object{"$gt": now}})
	later, _ := NormalizeMetadata(object{"n": 2, "at": now.Add(time.Millisecond)})
	same, _ := NormalizeMetadata(object{"n": 2, "at": now})
	if err != nil || !f.Match("", later) || f.Match("", same) {
		t.Errorf("wrong matches, or error %v", err)
	}
	if f, err := FilterFromMap(nil); err != nil || !f.IsZero() {
		t.Errorf("nil map: got %v, %v", f, err)
	}
}

func TestBadFilters(t *testing.T) {
	check := func(f Filter, cause string) {
		t.Helper()
		for _, f := range []Filter{f, Not(f), Or(Filter{}, f), And(f)} {
			if err := f.Validate(); !errors.Is(err, ErrBadFilter) || !strings.Contains(err.Error(), cause) || f.IsZero() || f.Match("", sample) {
				t.Errorf("got %v, want an error with %q and no match", err, cause)
			}
		}
	}
	for form, cause := range map[string]string{
		``: "byte 0: unexpected EOF", `{"a":`: "unexpected EOF", `{"a":1`: "byte 6: unexpected",
		`{a:1}`: "invalid character", `null`: "one JSON object", `{}{}`: "one JSON object",
		`{"a":1,"a":2}`: "twice", `{"a":{"$regex":"x"}}`: "$regex", `{"$nor":[]}`: "$nor", `{"a":{"b":1}}`: `"a.b"`,
		`{"a":[1]}`: "$in", `{"a":{}}`: "a map", `{"a":{"$in":1}}`: "list", `{"a":{"$exists":[]}}`: "true or false",
		`{"a":{"$gt":null}}`: "order", `{"$or":{}}`: "list", `{"$and":[1]}`: "object", `{"$not":1}`: "object",
		`{"$text":1}`: "string", "{\"a\":\"\xff\"}": "UTF-8", strings.Repeat("[", 1<<20): "deep",
	} {
		f, err := ParseFilter([]byte(form))
		if err == nil {
			t.Errorf("%.40s: no error", form)
		}
		check(f, cause)
	}
	// encoding/json words this one differently from Go 1.27 on.
	if _, err := ParseFilter([]byte(`{"a":1`)); !regexp.MustCompile(`unexpected (EOF|end of JSON input)$`).MatchString(err.Error()) {
		t.Errorf("got %v, want the end of the input as the cause", err)
	}
	deep, wide := Exists("a"), Exists("a")
	for range MaxFilterDepth {
		deep, wide = Not(deep), And(wide, wide)
	}
	check(deep, "deep")
	check(wide, "conditions")
	check(In("a", make([]int, MaxFilterTerms)...), "conditions")
	check(Equal("a", math.NaN()), "finite")
	check(Less("a", func() {}), "func")
	check(Exists(strings.Repeat(".", MaxFilterFieldBytes+1)), "longer")
	check(TextContains("\xff"), "UTF-8")
}

func TestCompareValuesIsExact(t *testing.T) {
	numbers := []any{0.5, -0.5, math.Copysign(0, -1), 0x1p53, 0x1p63, -0x1p63, 0x1p64, 1e300, -1e300}
	for _, d := range []int64{0, 1, 2, 511, 512, 513, 1023, 1024, 1025, 2047} {
		numbers = append(numbers, d, 1<<53+d, -1<<53-d, math.MaxInt64-d, math.MinInt64+d, 1<<63+uint64(d), math.MaxUint64-uint64(d))
	}
	exact := func(v any) *big.Float {
		switch v := v.(type) {
		case int64:
			return new(big.Float).SetInt64(v)
		case uint64:
			return new(big.Float).SetUint64(v)
		}
		return big.NewFloat(v.(float64))
	}
	for _, a := range numbers {
		for _, b := range numbers {
			if got, want := compareValues(a, b), exact(a).Cmp(exact(b)); got != want {
				t.Errorf("%T %[1]v against %T %[2]v: got %d, want %d", a, b, got, want)
			}
		}
	}
}

func FuzzParseFilter(f *testing.F) {
	for form := range matchCases {
		f.Add([]byte(form))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		filter, err := ParseFilter(data)
		if err != nil {
			if !errors.Is(err, ErrBadFilter) || filter.Match("", sample) {
				t.Fatalf("error %v is of the wrong kind, or came with a usable filter", err)
			}
			return
		}
		if !json.Valid(data) {
			t.Fatal("invalid JSON was accepted")
		}
		negated, err := ParseFilter([]byte(`{"$not":` + string(data) + `}`))
		if err == nil && negated.Match("some text", sample) == filter.Match("some text", sample) {
			t.Fatal("a filter agrees with its negation")
		}
	})
}
