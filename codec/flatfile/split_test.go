package flatfile

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// A run of numbers is only a short cut: it must give the same cells, and what they parse to.
func TestNumberRunChangesNoCell(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	odd := []string{"", " ", "\t", "\r", "\n", "\r\n", `"`, `"1"`, "[1,2]", "x", "-", "e", "1e99", ".", ",", ";", "0,5"}
	plain := []string{"0", "-0", "17", "0.25", "-1.5e-3", "3."}
	scanned := 0
	for range 20_000 {
		separator, point := "\t;,| "[random.IntN(5)], ".,"[random.IntN(2)]
		if point == separator {
			continue
		}
		var text strings.Builder
		for range random.IntN(12) {
			if random.IntN(6) == 0 {
				text.WriteString(odd[random.IntN(len(odd))])
			} else {
				text.WriteString(strings.ReplaceAll(plain[random.IntN(len(plain))], ".", string(point)) + string(separator))
			}
		}
		open := func() *splitter {
			return &splitter{w: &window{r: strings.NewReader(text.String()), newline: '\n'}, separator: separator}
		}
		slow, fast := open(), open()
		fast.run = numberRun{first: random.IntN(3), length: random.IntN(8), point: point}
		for {
			want, wantErr := slow.next(&Position{})
			got, err := fast.next(&Position{})
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
				t.Fatalf("%q by %q: got %q, %v; want %q, %v", &text, separator, got, err, want, wantErr)
			}
			if err != nil {
				break
			}
			for i, f := range fast.run.scanned {
				if scanned++; math.Float32bits(f) != math.Float32bits(must(parseFloat(want[fast.run.first+i], point))) {
					t.Fatalf("%q by %q: number %d of the run is %v", &text, separator, i, f)
				}
			}
		}
	}
	if scanned < 10_000 {
		t.Errorf("only %d numbers took the short cut", scanned)
	}
}
