package metaindex

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/bisectdb/bisectdb/plugin"
)

// A term is laid out so that the values of one field sort together, in the order filters use:
//
//	length of field (1 byte) | field | [tagItem] | tag | number or string
const (
	tagNull byte = iota
	tagFalse
	tagTrue
	tagNumber
	tagString
	tagOther // a list or map, which only Exists can match
	tagItem  // precedes the tag of an item in a list
)

// maxInline is the most of a field name or string that a term holds. A longer one is cut there and
// followed by its SHA-256, which decides equality but not order.
const maxInline = 64

func appendString(dst []byte, s string) []byte {
	if len(s) <= maxInline {
		return append(dst, s...)
	}
	sum := sha256.Sum256([]byte(s))
	return append(append(dst, s[:maxInline]...), sum[:]...)
}

// fieldPrefix returns a slice without spare capacity, so each append to it makes a new term.
func fieldPrefix(path string) []byte {
	prefix := appendString(make([]byte, 1, 1+min(len(path), maxInline)), path)
	prefix[0] = byte(len(prefix) - 1)
	return slices.Clip(prefix)
}

func appendValue(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, tagNull)
	case bool:
		if v {
			return append(dst, tagTrue)
		}
		return append(dst, tagFalse)
	case string:
		return appendString(append(dst, tagString), v)
	case int64:
		if v < 0 {
			return appendNumber(dst, true, -uint64(v), 0)
		}
		return appendNumber(dst, false, uint64(v), 0)
	case uint64:
		return appendNumber(dst, false, v, 0)
	case float64:
		fraction, exponent := math.Frexp(math.Abs(v))
		return appendNumber(dst, v < 0, uint64(fraction*(1<<53)), exponent-53)
	}
	return append(dst, tagOther)
}

// appendNumber writes ±mantissa × 2^exponent as a float with a 64-bit mantissa, which holds every
// int64, uint64 and float64 exactly, and each value in only one way.
func appendNumber(dst []byte, negative bool, mantissa uint64, exponent int) []byte {
	const zero, bias = 0x8000, 0x4000
	head := uint16(zero)
	if mantissa != 0 {
		shift := bits.LeadingZeros64(mantissa)
		head, mantissa = uint16(zero+bias+exponent-shift), mantissa<<shift
	}
	if negative {
		head, mantissa = ^head, ^mantissa
	}
	dst = append(slices.Grow(dst, 11), tagNumber)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(dst, head), mantissa)
}

// termsOf returns a record's distinct terms in ascending order.
func termsOf(metadata map[string]any) [][]byte {
	terms := appendTerms(make([][]byte, 0, 2*len(metadata)), "", metadata)
	slices.SortFunc(terms, bytes.Compare)
	return slices.CompactFunc(terms, bytes.Equal)
}

func appendTerms(terms [][]byte, parent string, m map[string]any) [][]byte {
	for key, value := range m {
		if len(parent)+len(key) > plugin.MaxFilterFieldBytes {
			continue // no filter can name it
		}
		field := fieldPrefix(parent + key)
		terms = append(terms, appendValue(field, value))
		switch value := value.(type) {
		case map[string]any:
			terms = appendTerms(terms, parent+key+".", value)
		case []any:
			for _, item := range value {
				terms = append(terms, appendValue(append(field, tagItem), item))
			}
		}
	}
	return terms
}

// valuesOfOneField takes terms in ascending order.
func valuesOfOneField(a, b []byte) bool {
	tag := 1 + int(b[0])
	return b[tag] != tagItem && bytes.HasPrefix(a, b[:tag])
}

// A termRange includes from and excludes to.
type termRange struct{ from, to []byte }

// only returns the range that holds term and no other.
func only(term []byte) termRange {
	return termRange{term, append(term, 0)}
}

// rangesOf returns the terms that surely meet a condition on a field, and those that may,
// each in ascending order.
func rangesOf(n plugin.FilterNode) (sure, unsure []termRange) {
	field := fieldPrefix(n.Field)
	switch n.Op {
	case plugin.OpExists:
		return []termRange{{field, append(field, tagItem)}}, nil
	case plugin.OpContains:
		return []termRange{only(appendValue(append(field, tagItem), n.Values[0]))}, nil
	case plugin.OpIn:
		for _, value := range n.Values {
			sure = append(sure, only(appendValue(field, value)))
		}
		slices.SortFunc(sure, func(a, b termRange) int { return bytes.Compare(a.from, b.from) })
		return sure, nil
	}

	term := appendValue(field, n.Values[0])
	tag, tied := term[len(field)], only(term)
	below, above := tied.from, tied.to
	if s, _ := n.Values[0].(string); len(s) > maxInline {
		// Long strings that begin as this one does lie in the order of their hashes.
		cut := term[:len(term)-sha256.Size]
		below, above = slices.Concat(cut, []byte{0}), slices.Concat(cut, bytes.Repeat([]byte{0xff}, sha256.Size+1))
		unsure = []termRange{{below, above}}
	} else if n.Op == plugin.OpLessOrEqual || n.Op == plugin.OpGreaterOrEqual {
		below, above = above, below
	}
	if n.Op == plugin.OpLess || n.Op == plugin.OpLessOrEqual {
		return []termRange{{append(field, tag), below}}, unsure
	}
	return []termRange{{above, append(field, tag+1)}}, unsure
}
