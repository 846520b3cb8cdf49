package flatfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A shape is what a cell, or most of a column, holds.
type shape int

const (
	missingShape shape = iota
	numberShape
	vectorShape
	textShape
	objectShape
	objectTextShape // JSON in a string
	otherShape
	shapes
)

var (
	missingMarks = []string{"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "infinity", "-infinity"}
	// dressedNumber matches numbers with units or grouped digits. They count as numbers so that
	// their column is refused as coordinates rather than quietly left out.
	dressedNumber = regexp.MustCompile(`^[-+−(]?[$€£]?-?(\d+|\d{1,3}([.,'’ \x{a0}\x{202f}]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?[ \x{a0}]?[-%$€£)]?$`)
)

// shapeOf classifies a cell of a table.
func shapeOf(cell []byte) shape {
	for _, point := range []byte(".,") {
		if _, end := scanFloat(cell, 0, point); end == len(cell) {
			return numberShape
		}
	}
	cell = bytes.TrimSpace(cell)
	if len(cell) < 64 {
		if slices.Contains(missingMarks, strings.ToLower(string(cell))) {
			return missingShape
		}
		if isNumber(cell) || dressedNumber.Match(cell) {
			return numberShape
		}
	}
	return stringShape(cell)
}

// stringShape tells vectors and JSON objects that are written in a string from plain text.
func stringShape(s []byte) shape {
	inner, bracketed := unwrap(s)
	if len(s) > 1 && s[0] == '{' && (len(inner) == 0 || inner[0] == '"') {
		return objectTextShape
	}
	end := slices.IndexFunc(inner, endsNumber)
	if end < 0 {
		end = len(inner)
	}
	if !isNumber(unwrapScalar(inner[:end])) {
		return textShape
	}
	if vector, err := parseVector(s, 0); bracketed && (err == nil || end < len(inner)) || len(vector) > 1 {
		return vectorShape
	}
	return textShape
}
