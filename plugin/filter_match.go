package plugin

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Match reports whether a record passes the filter. The metadata must be as a store or
// [NormalizeMetadata] returns it. An invalid filter matches nothing.
func (f Filter) Match(text string, metadata map[string]any) bool {
	return f.err == nil && f.node.match(text, metadata)
}

func (n *FilterNode) match(text string, metadata map[string]any) bool {
	switch n.Op {
	case OpAnd, OpOr:
		decisive := n.Op == OpOr
		for i := range n.Operands {
			if n.Operands[i].node.match(text, metadata) == decisive {
				return decisive
			}
		}
		return !decisive
	case OpNot:
		return !n.Operands[0].node.match(text, metadata)
	case OpTextContains:
		return strings.Contains(text, n.Values[0].(string))
	}
	return n.holdsAt(n.Field, metadata)
}

// holdsAt tries each dot in path both as part of a key and as a step into a nested map.
func (n *FilterNode) holdsAt(path string, m map[string]any) bool {
	if v, ok := m[path]; ok && n.holds(v) {
		return true
	}
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		if inner, ok := m[path[:i]].(map[string]any); ok && n.holdsAt(path[i+1:], inner) {
			return true
		}
	}
	return false
}

func (n *FilterNode) holds(v any) bool {
	switch n.Op {
	case OpExists:
		return true
	case OpIn:
		return n.hasValue(v)
	case OpContains:
		list, _ := v.([]any)
		return slices.ContainsFunc(list, n.hasValue)
	}
	if kindOf(v) != kindOf(n.Values[0]) {
		return false
	}
	switch order := compareValues(v, n.Values[0]); n.Op {
	case OpLess:
		return order < 0
	case OpLessOrEqual:
		return order <= 0
	case OpGreater:
		return order > 0
	default:
		return order >= 0
	}
}

func (n *FilterNode) hasValue(v any) bool {
	_, found := slices.BinarySearchFunc(n.Values, v, compareValues)
	return found
}

type valueKind int

const (
	kindNull valueKind = iota
	kindFalse
	kindTrue
	kindNumber
	kindString
	kindOther
)

func kindOf(v any) valueKind {
	switch v := v.(type) {
	case nil:
		return kindNull
	case bool:
		if v {
			return kindTrue
		}
		return kindFalse
	case int64, uint64, float64:
		return kindNumber
	case string:
		return kindString
	}
	return kindOther
}

// compareValues orders normalised values: nil, false, true, numbers by exact value, strings
// bytewise, and then all lists and maps as one.
func compareValues(a, b any) int {
	kind := kindOf(a)
	if order := cmp.Compare(kind, kindOf(b)); order != 0 {
		return order
	}
	switch kind {
	case kindString:
		return strings.Compare(a.(string), b.(string))
	case kindNumber:
		aHead, aTail := splitNumber(a)
		bHead, bTail := splitNumber(b)
		return cmp.Or(cmp.Compare(aHead, bHead), cmp.Compare(aTail, bTail))
	}
	return 0
}

// splitNumber returns the float64 nearest to v and what that rounding lost. Rounding keeps order,
// so the pairs are ordered as the numbers are.
func splitNumber(v any) (head float64, tail int64) {
	switch v := v.(type) {
	case int64:
		if head = float64(v); head == 1<<63 { // past int64
			return head, v - math.MaxInt64 - 1
		}
		return head, v - int64(head)
	case uint64:
		if head = float64(v); head == 1<<64 { // past uint64
			return head, int64(v)
		}
		return head, int64(v - uint64(head))
	}
	return v.(float64), 0
}
