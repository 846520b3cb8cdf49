package flatfile_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/bisectdb/bisectdb/codec/flatfile"
)

func ExampleOpen() {
	r, err := flatfile.Open("../../testdata/words.vec", flatfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	fmt.Println(r.Mapping())
	for record, err := range r.Records() {
		if err != nil {
			log.Print(err)
			return
		}
		if record.ID == "the" {
			fmt.Println(r.Position().Line, record.Vector[:3])
		}
	}
	// Output:
	// vec; ID: the word; vector: the 100 numbers after it; text: none; metadata: none
	// 2 [-0.038 -0.245 0.728]
}

func ExampleRowError() {
	const file = `{"id": "a", "embedding": [1, 2]}
{"id": "b", "embedding": [1, NaN]}
{"id": "c", "embedding": [3, 4]}`
	r, err := flatfile.NewReader(strings.NewReader(file), "stdin", flatfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for record, err := range r.Records() {
		if bad, ok := errors.AsType[*flatfile.RowError](err); ok {
			fmt.Println("skipped", bad)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.ID, record.Vector)
	}
	// Output:
	// a [1 2]
	// skipped stdin: line 2, column "embedding": coordinate 2: "NaN" is not a finite number
	// c [3 4]
}

func ExampleWrite() {
	r, err := flatfile.NewReader(strings.NewReader(`[{"ID": 7, "values": [0.5, -0.0], "year": 1999}]`), "stdin", flatfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := flatfile.Write(os.Stdout, flatfile.JSONL, r.Records()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"id":"7","vector":[0.5,-0.0],"text":"","metadata":{"year":1999}}
}
