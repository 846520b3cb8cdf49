package wordvec

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Texts returns n texts of four known words each, the same on every call.
func Texts(n int) ([]string, error) {
	words, err := Words()
	if err != nil {
		return nil, err
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(words)), func(word string) bool {
		return strings.ContainsFunc(word, separates)
	})
	rng := rand.New(rand.NewPCG(1, 1))
	word := func() string { return known[rng.IntN(len(known))] }
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.Join([]string{word(), word(), word(), word()}, " ")
	}
	return texts, nil
}
