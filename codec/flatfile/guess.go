package flatfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// findVector finds the vector when the options do not name it. A wrong guess here would change
// distances, so every doubt is an error.
func (p *plan) findVector(opts Options) error {
	whole := p.free(func(c *column) bool { return c.named(vectorNames) && c.shape() == vectorShape })
	if len(whole) == 0 {
		whole = p.free(func(c *column) bool { return c.shape() == vectorShape })
		rivals := p.free(func(c *column) bool { return isNumbered(c) || c.name == "" && c.shape() == numberShape && c.fractions })
		if len(whole) == 1 && len(rivals) > 1 {
			return fmt.Errorf("%w: the vector may be column %s or the columns of numbers: pass --vector-columns %s or --vector-columns %s",
				ErrAmbiguous, p.columns[whole[0]], p.ranges(whole), p.ranges(rivals))
		}
	}
	if len(whole) == 0 { // named as the vector and unreadable: its rows will say why
		whole = p.free(func(c *column) bool { return c.named(vectorNames[:3]) && c.shape() != numberShape })
	}
	switch {
	case len(whole) == 1:
		return p.setVector(whole)
	case len(whole) > 1:
		return fmt.Errorf("%w: columns %s and %s both hold vectors: choose one with --vector-columns",
			ErrAmbiguous, p.columns[whole[0]], p.columns[whole[1]])
	}

	numeric := p.free(func(c *column) bool { return c.shape() == numberShape && p.mayBeCoordinate(c) })
	if len(numeric) == 0 {
		return fmt.Errorf("no column holds vectors or coordinates: the columns are %s; name the right ones with --vector-columns", listColumns(p.columns))
	}
	// A column of gaps or faults among the coordinates is one of them, for its rows to be refused.
	first, last := numeric[0]+1, numeric[len(numeric)-1]+1
	stems := map[string]bool{}
	for _, i := range numeric {
		stems[stem(p.columns[i].name)] = true
	}
	numeric = p.free(func(c *column) bool {
		between := first < c.position && c.position < last
		sibling := stem(c.name) != c.name && stems[stem(c.name)]
		beside := c.position == first-1 || c.position == last+1
		return p.mayBeCoordinate(c) && (c.shape() == numberShape || sibling ||
			beside && c.shape() == missingShape && (c.marked || len(c.name) == 1) ||
			between && (c.shape() == missingShape || c.counts[numberShape] > 0))
	})
	p.sortNumbered(numeric)
	if err := p.setVector(numeric); err != nil {
		return err
	}
	return p.doubtCoordinates(opts)
}

// sortNumbered puts dim_2 before dim_10, so that files with the same columns in another order agree.
func (p *plan) sortNumbered(columns []int) {
	common := stem(p.columns[columns[0]].name)
	if slices.ContainsFunc(columns, func(i int) bool { return stem(p.columns[i].name) != common || p.columns[i].name == common }) {
		return
	}
	slices.SortStableFunc(columns, func(i, j int) int {
		a, b := p.columns[i].name, p.columns[j].name
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

func (p *plan) mayBeCoordinate(c *column) bool {
	return !c.named(idNames) && !c.named(labelNames) && !c.named(indexNames) && !p.isFrameIndex(c) && !c.isKey()
}

// stem is a name without its final number: "dim_" for "dim_12".
func stem(name string) string { return strings.TrimRight(name, "0123456789") }

func isNumbered(c *column) bool { return c.shape() == numberShape && stem(c.name) != c.name }

// doubtCoordinates looks for numeric columns that are probably something else.
func (p *plan) doubtCoordinates(opts Options) error {
	var numbered, others []int
	for _, i := range p.vector {
		if c := p.columns[i]; stem(c.name) != c.name {
			numbered = append(numbered, i)
		} else {
			others = append(others, i)
		}
	}
	all := "--vector-columns " + p.ranges(p.vector)
	switch {
	case len(others) == 0:
		return nil
	case len(p.vector) == 1:
		// More likely a year or a price, in a file whose vectors are missing or were not recognised.
		if c := p.columns[others[0]]; len(c.name) > 1 && len(p.columns) > 1 && !c.named(vectorNames) {
			return fmt.Errorf("%w: no column holds vectors, and only column %s holds numbers: pass %s if vectors have that one coordinate",
				ErrAmbiguous, c, all)
		}
		return nil
	case len(numbered) > 1:
		return fmt.Errorf("%w: column %s holds numbers, but is not named like the numbered columns: pass --vector-columns %s to keep it as metadata, or %s if it is a coordinate",
			ErrAmbiguous, p.columns[others[0]], p.ranges(numbered), all)
	}

	var doubts, flags []string
	rest := p.vector
	if first := p.columns[rest[0]]; first.position == 1 && opts.IDColumn == "" && p.looksLikeID(first, rest[1:]) {
		doubts = append(doubts, fmt.Sprintf("column %s holds whole numbers that look like IDs", first))
		flags, rest = append(flags, "--id-column "+p.ranges(rest[:1])), rest[1:]
	}
	if last := p.columns[rest[len(rest)-1]]; last.position == len(p.columns) && p.looksLikeClass(last, rest[:len(rest)-1]) {
		doubts = append(doubts, fmt.Sprintf("column %s holds a few whole numbers that look like classes", last))
		rest = rest[:len(rest)-1]
	}
	if len(doubts) == 0 {
		return p.doubtGap()
	}
	return fmt.Errorf("%w: %s: pass %s if so, or %s if all are coordinates", ErrAmbiguous,
		strings.Join(doubts, ", and "), strings.Join(append(flags, "--vector-columns "+p.ranges(rest)), " "), all)
}

// doubtGap looks for unnamed coordinates on both sides of something else, as in 7,title,0.5,0.25.
func (p *plan) doubtGap() error {
	for k := len(p.vector) - 1; k > 0; k-- {
		if i := p.vector[k]; p.columns[i].name == "" && p.vector[k-1] < i-1 && p.roles[i-1] == metadataRole {
			return fmt.Errorf("%w: column %s holds no numbers, but those on both sides do: pass --vector-columns %s if the vector comes after it, or %s for both sides",
				ErrAmbiguous, p.columns[i-1], p.ranges(p.vector[k:]), p.ranges(p.vector))
		}
	}
	return nil
}

// looksLikeID reports whether c rises before fractions, counts the rows, or dwarfs the other columns.
func (p *plan) looksLikeID(c *column, others []int) bool {
	if c.fractions || len(c.numbers) < 2 {
		return false
	}
	fractions, largest := false, 1.0
	for _, i := range others {
		fractions = fractions || p.columns[i].fractions
		for _, f := range p.columns[i].numbers {
			largest = max(largest, math.Abs(f))
		}
	}
	rising, counting := c.rises()
	return rising && fractions && (c.name == "" || len(c.numbers) >= 5) || counting && len(c.numbers) >= 10 ||
		c.name == "" && slices.Min(c.numbers) > 1000*largest
}

// looksLikeClass reports whether c has a few whole values, where all the other columns have
// fractions or, beside at most ten classes, all have many more values.
func (p *plan) looksLikeClass(c *column, others []int) bool {
	distinct := func(c *column) int { return len(slices.Compact(slices.Sorted(slices.Values(c.numbers)))) }
	classes := distinct(c)
	if c.fractions || len(others) < 2 || len(c.numbers) < 10 || 2*classes > len(c.numbers) {
		return false
	}
	return !slices.ContainsFunc(others, func(i int) bool { return !p.columns[i].fractions }) ||
		classes > 1 && classes <= 10 && !slices.ContainsFunc(others, func(i int) bool { return distinct(p.columns[i]) <= 3*classes })
}
