// Package wordvec is a local embedder for the bindings' tests and examples. It adds up the sample
// word vectors, which it finds from the directory of a package just under plugin.
package wordvec

import (
	"context"
	"strings"
	"sync"
	"unicode"

	"github.com/bisectdb/bisectdb/codec/flatfile"
)

const dimension = 100

// Words returns the vector of each known word.
var Words = sync.OnceValues(func() (map[string][]float32, error) {
	file, err := flatfile.Open("../../testdata/words.vec", flatfile.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	words := map[string][]float32{}
	for record, err := range file.Records() {
		if err != nil {
			return nil, err
		}
		words[record.ID] = record.Vector
	}
	return words, nil
})

// Embed returns for each text the sum of its known words' vectors.
func Embed[T float32 | float64](_ context.Context, texts []string) ([][]T, error) {
	words, err := Words()
	if err != nil {
		return nil, err
	}
	vectors := make([][]T, len(texts))
	for i, text := range texts {
		vectors[i] = make([]T, dimension)
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
			for j, x := range words[word] {
				vectors[i][j] = T(float32(vectors[i][j]) + x)
			}
		}
	}
	return vectors, nil
}

func separates(r rune) bool { return !unicode.IsLetter(r) }
