package flatfile

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sampleRows is how many rows, at most, are looked at to map a file's columns.
const sampleRows = 1000

// The usual names of columns, as normalName spells them, likeliest first.
var (
	idNames     = []string{"id", "uuid", "pk"}
	vectorNames = []string{"vector", "embedding", "embeddings", "vectors", "vec", "emb", "values", "features"}
	textNames   = []string{"text", "content", "pagecontent", "document", "chunk", "passage", "sentence", "body", "contents"}
	nestedNames = []string{"metadata", "meta", "payload", "cmetadata"}
	labelNames  = []string{"label", "labels", "class", "target", "category", "cluster", "species"}
	indexNames  = []string{"index", "idx", "unnamed0", "indexlevel0", "level0", "row", "rowid"}
	wordNames   = []string{"word", "token", "name", "key"}
)

func normalName(name string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune(" _-:\u00a0", c) {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

func isUsualName(name string) bool {
	return slices.Contains(slices.Concat(idNames, vectorNames, textNames, nestedNames, labelNames, indexNames, wordNames), normalName(name))
}

var (
	keyName      = regexp.MustCompile(`[_ .-](?i:id)$|[a-z]I[dD]$|^(?i:docid)$`)
	startsAsDate = regexp.MustCompile(`^"?\d{4}-\d\d-\d\d\b`)
)

// A column is a table's column or a record's key, with what a sample of its cells held.
type column struct {
	name     string // empty if the file gives none
	position int    // from 1
	counts   [shapes]int

	rows      int             // in the sample, whether or not they have this column
	texts     map[string]bool // the distinct ones
	dates     bool
	marked    bool // a cell says that its number is unknown, with "?" or "NaN"
	words     int
	numbers   []float64
	fractions bool // a number was not written as a whole one
}

func (c *column) observe(s shape, cell []byte) {
	c.counts[s]++
	if s == textShape || s == numberShape && c.isKey() {
		if c.texts == nil {
			c.texts = map[string]bool{}
		}
		c.texts[string(cell)] = true
	}
	switch s {
	case missingShape:
		c.marked = c.marked || string(cell) == "?" || bytes.EqualFold(cell, []byte("nan")) || string(cell) == "NA"
	case numberShape:
		f, end := scanFloat(cell, 0, '.')
		c.numbers = append(c.numbers, float64(f))
		c.fractions = c.fractions || end != len(cell) || float64(f) != math.Trunc(float64(f))
	case textShape:
		c.dates = c.dates || startsAsDate.Match(cell)
		c.words += bytes.Count(cell, []byte{' '}) + 1 + len(cell)/64 // not every script has spaces
	}
}

// shape is the commonest one. Numbers win ties, so that a typing error is reported.
func (c *column) shape() shape {
	best, most := missingShape, 0
	for s := numberShape; s < shapes; s++ {
		if c.counts[s] > most {
			best, most = s, c.counts[s]
		}
	}
	return best
}

func (c *column) named(names []string) bool { return slices.Contains(names, normalName(c.name)) }

func (c *column) isProse() bool { return c.shape() == textShape && c.words >= 3*c.counts[textShape] }

// isKey reports whether the column is named like doc_id or movieId. Such a column may repeat.
func (c *column) isKey() bool {
	n := len(c.name)
	return n > 2 && strings.EqualFold(c.name[n-2:], "id") && keyName.MatchString(c.name)
}

// couldBeID reports whether every row has a short text or a key here, and all differ. One row is
// no evidence of that, unless the column is named like an ID or comes first without a name.
func (c *column) couldBeID() bool {
	suggestive := c.position == 1 && c.name == "" || c.isKey() || c.named(wordNames)
	return len(c.texts) == c.rows && (c.rows > 1 || c.rows == 1 && suggestive) && !c.isProse() && !c.dates &&
		!c.named(labelNames) && !c.named(textNames) && normalName(c.name) != "index"
}

// rises reports whether the column holds whole numbers in rising order, and whether by steps of one.
func (c *column) rises() (rising, counting bool) {
	n := len(c.numbers)
	if c.fractions || n == 0 {
		return false, false
	}
	for i := 1; i < n; i++ {
		if c.numbers[i] <= c.numbers[i-1] {
			return false, false
		}
	}
	return true, c.numbers[n-1]-c.numbers[0] == float64(n-1)
}

// key is the column's name in metadata.
func (c *column) key() string {
	if c.name == "" {
		return "column" + strconv.Itoa(c.position)
	}
	return c.name
}

// String names the column in messages, after the word "column".
func (c *column) String() string {
	if c.name == "" {
		return strconv.Itoa(c.position)
	}
	return fmt.Sprintf("%d (%s)", c.position, quote(c.name))
}
