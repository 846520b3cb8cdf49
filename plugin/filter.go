package plugin

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// Limits on one filter. Past any of them it fails with [ErrBadFilter].
const (
	MaxFilterDepth      = 256       // conditions inside one another
	MaxFilterTerms      = 1_000_000 // conditions and their values, counted together
	MaxFilterFieldBytes = 4_096     // the name of a field
)

// A Filter is a condition on a record's metadata and text. The zero Filter matches every record.
// Filters are immutable, and are made by the functions that follow or by [ParseFilter].
//
// A field is a metadata key, or a path through nested maps such as "author.name". Keys may contain
// dots too: "a.b" finds both {"a.b": 1} and {"a": {"b": 1}}, and in a record that has both, a
// condition holds if it holds for either. Paths do not enter lists.
//
// A value is a string, number, boolean, time or nil, converted as by [NormalizeMetadata]. Numbers
// compare exactly whatever their types, so 2 equals 2.0. Strings compare bytewise. Values of unlike
// kinds, such as 2 and "2", are neither equal nor ordered. A list or map equals no value: use
// [Contains] or a path to look inside it.
//
// A record that lacks a field fails every condition on it, and so passes the negations: [Not],
// [NotEqual] and [NotIn].
//
// Making a filter from bad arguments never panics. The error is kept for [Filter.Validate], and is
// returned by any store that is given the filter.
type Filter struct {
	node  FilterNode
	depth int
	terms int
	err   error
}

// A FilterNode is the outermost operation of a filter, for stores that evaluate filters through an
// index. Its slices belong to the filter and must not be changed.
type FilterNode struct {
	Op       FilterOp
	Field    string
	Values   []any    // normalised and distinct; never lists or maps
	Operands []Filter // of OpAnd, OpOr and OpNot
}

// A FilterOp is what a [FilterNode] does. Every filter is reduced to these.
type FilterOp uint8

// The operations. OpIn has any number of values, and those after it have one.
const (
	OpAnd FilterOp = iota
	OpOr
	OpNot
	OpExists
	OpIn
	OpLess
	OpLessOrEqual
	OpGreater
	OpGreaterOrEqual
	OpContains
	OpTextContains
)

// Node returns the outermost operation of a valid filter.
func (f Filter) Node() FilterNode { return f.node }

// IsZero reports whether f is the zero Filter, which sets no condition.
func (f Filter) IsZero() bool { return f.terms == 0 && f.err == nil }

// Validate returns an error that wraps [ErrBadFilter] if any part of f was made from bad arguments
// or is past a limit.
func (f Filter) Validate() error { return f.err }

// Equal matches records whose field equals value. Equal(field, nil) matches a stored null, and not
// a missing field.
func Equal(field string, value any) Filter { return In(field, value) }

// NotEqual matches the records that [Equal] does not, including those without the field.
func NotEqual(field string, value any) Filter { return Not(Equal(field, value)) }

// Less matches records whose field is below value, which is a number, string or time.
func Less(field string, value any) Filter { return comparison(OpLess, field, value) }

// LessOrEqual matches records whose field is at most value, which is a number, string or time.
func LessOrEqual(field string, value any) Filter { return comparison(OpLessOrEqual, field, value) }

// Greater matches records whose field is above value, which is a number, string or time.
func Greater(field string, value any) Filter { return comparison(OpGreater, field, value) }

// GreaterOrEqual matches records whose field is at least value, which is a number, string or time.
func GreaterOrEqual(field string, value any) Filter {
	return comparison(OpGreaterOrEqual, field, value)
}

// In matches records whose field equals one of values. With no values it matches nothing.
func In[T any](field string, values ...T) Filter { return condition(OpIn, field, values...) }

// NotIn matches the records that [In] does not, including those without the field.
func NotIn[T any](field string, values ...T) Filter { return Not(In(field, values...)) }

// Exists matches records that have the field, even if it is null.
func Exists(field string) Filter { return condition[any](OpExists, field) }

// Contains matches records whose field is a list with an item equal to value.
func Contains(field string, value any) Filter { return condition(OpContains, field, value) }

// TextContains matches records whose Text contains substring, with the same case. A store may have
// to read every record that the rest of the filter leaves undecided.
func TextContains(substring string) Filter {
	if !utf8.ValidString(substring) {
		return badFilter("the text to look for is invalid UTF-8")
	}
	return condition(OpTextContains, "", substring)
}

// And matches records that match all of filters. With none it matches everything.
func And(filters ...Filter) Filter {
	filters = slices.DeleteFunc(slices.Clone(filters), Filter.IsZero)
	if len(filters) == 0 {
		return Filter{}
	}
	return combine(OpAnd, filters)
}

// Or matches records that match any of filters. With none it matches nothing.
func Or(filters ...Filter) Filter { return combine(OpOr, slices.Clone(filters)) }

// Not matches the records that filter does not.
func Not(filter Filter) Filter { return combine(OpNot, []Filter{filter}) }

func badFilter(format string, args ...any) Filter {
	return Filter{err: fmt.Errorf("%w: %s", ErrBadFilter, fmt.Sprintf(format, args...))}
}

func tooManyTerms() Filter {
	return badFilter("more than %d conditions and values", MaxFilterTerms)
}

func combine(op FilterOp, operands []Filter) Filter {
	if len(operands) == 1 && op != OpNot {
		return operands[0]
	}
	f := Filter{node: FilterNode{Op: op, Operands: operands}, depth: 1, terms: 1}
	for _, operand := range operands {
		if operand.err != nil {
			return operand
		}
		f.depth = max(f.depth, operand.depth+1)
		if f.terms += max(operand.terms, 1); f.terms > MaxFilterTerms {
			return tooManyTerms()
		}
	}
	if f.depth > MaxFilterDepth {
		return badFilter("nested more than %d deep", MaxFilterDepth)
	}
	return f
}

func comparison(op FilterOp, field string, value any) Filter {
	f := condition(op, field, value)
	if f.err == nil && kindOf(f.node.Values[0]) < kindNumber {
		return badFilter("field %.64q: only numbers, strings and times have an order, and %v is none", field, f.node.Values[0])
	}
	return f
}

func condition[T any](op FilterOp, field string, values ...T) Filter {
	switch {
	case len(field) > MaxFilterFieldBytes:
		return badFilter("field %.64q is longer than %d bytes", field, MaxFilterFieldBytes)
	case !utf8.ValidString(field):
		return badFilter("field %.64q is invalid UTF-8", field)
	case len(values) >= MaxFilterTerms:
		return tooManyTerms()
	}
	n := normalizer{maxDepth: MaxMetadataDepth}
	scalars := make([]any, len(values))
	for i, value := range values {
		var err error
		if scalars[i], err = n.value(value, 0); err != nil {
			return badFilter("field %.64q: %v", field, err)
		}
		switch scalars[i].(type) {
		case []any:
			return badFilter("field %.64q: a list is not a value to compare with; use $in (In) for any of several values, or $contains (Contains) for an item of a list", field)
		case map[string]any:
			return badFilter("field %.64q: a map is not a value to compare with; name a nested field as \"outer.inner\"", field)
		}
	}
	slices.SortFunc(scalars, compareValues)
	scalars = slices.CompactFunc(scalars, func(a, b any) bool { return compareValues(a, b) == 0 })
	return Filter{node: FilterNode{Op: op, Field: field, Values: scalars}, depth: 1, terms: 1 + len(scalars)}
}
