package flatfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/bisectdb/bisectdb/plugin"
)

// The functions here find where JSON values begin and end, so that vectors, which are nearly all of
// a file, go straight to parseVector. Metadata is split the same way, since encoding/json refuses
// the NaN that Python writes.

var structural = [256]bool{'"': true, '[': true, ']': true, '{': true, '}': true}

// valueEnd returns the index after the value that starts at b[i], or -1 if b ends inside it.
func valueEnd(b []byte, i int) int {
	if i >= len(b) {
		return -1
	}
	if !structural[b[i]] {
		for i < len(b) && !structural[b[i]] && b[i] != ',' && !isSpace(b[i]) {
			i++
		}
		return i
	}
	if b[i] == '[' { // a flat array is found faster by its end than byte by byte
		if n := bytes.IndexByte(b[i:], ']'); n > 0 {
			if inner := b[i+1 : i+n]; bytes.IndexByte(inner, '"') < 0 && bytes.IndexByte(inner, '[') < 0 {
				return i + n + 1
			}
		}
	}
	for depth := 0; i < len(b); i++ {
		if !structural[b[i]] {
			continue
		}
		switch b[i] {
		case '"':
			for i++; i < len(b) && b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
			if i >= len(b) {
				return -1
			}
		case '[', '{':
			depth++
		default:
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return -1
}

// A member is a key and its undecoded value, or an array's element.
type member struct {
	key   string
	value []byte
}

func syntaxError(b []byte, i int, want string) error {
	if i >= len(b) {
		return fmt.Errorf("invalid JSON: it ends where %s is due", want)
	}
	return fmt.Errorf("invalid JSON: expected %s at %s", want, quote(b[i:]))
}

// splitJSON appends the members of an object, or the elements of an array, to members.
func splitJSON(b []byte, members []member) ([]member, error) {
	if len(b) == 0 || b[0] != '{' && b[0] != '[' {
		return nil, syntaxError(b, 0, "an object or an array")
	}
	closer := closers[b[0]]
	i := skipSpace(b, 1)
	for i >= len(b) || b[i] != closer {
		var m member
		if closer == '}' {
			end := valueEnd(b, i)
			if end < 0 || b[i] != '"' {
				return nil, syntaxError(b, i, "a key in double quotes")
			}
			var err error
			if m.key, err = decodeString(b[i:end]); err != nil {
				return nil, err
			}
			if i = skipSpace(b, end); i == len(b) || b[i] != ':' {
				return nil, syntaxError(b, i, "a colon")
			}
			i = skipSpace(b, i+1)
		}
		end := valueEnd(b, i)
		if end <= i || b[i] == ']' || b[i] == '}' {
			return nil, syntaxError(b, i, "a complete value")
		}
		m.value = b[i:end]
		members = append(members, m)
		if i = skipSpace(b, end); i < len(b) && b[i] == ',' {
			i = skipSpace(b, i+1)
		} else if i == len(b) || b[i] != closer {
			return nil, syntaxError(b, i, fmt.Sprintf("a comma or %q", closer))
		}
	}
	if i+1 < len(b) {
		return nil, syntaxError(b, i+1, "the end of the record")
	}
	return members, nil
}

func decodeString(raw []byte) (string, error) {
	if !utf8.Valid(raw) { // encoding/json would replace the bytes without a word
		return "", errNotUTF8
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1]), nil
	}
	var s string
	if err := json.Unmarshal(raw, &s); err != nil {
		return "", fmt.Errorf("invalid JSON: %w", err)
	}
	return s, nil
}

// decodeJSON decodes one whole value into the types of metadata.
func decodeJSON(raw []byte) (any, error) { return decodeNested(trim(raw), 0) }

func decodeNested(raw []byte, depth int) (any, error) {
	switch string(raw) {
	case "null", "NaN": // Python writes NaN for a missing value
		return nil, nil
	case "true", "false":
		return raw[0] == 't', nil
	}
	switch {
	case valueEnd(raw, 0) != len(raw):
		return nil, syntaxError(raw, 0, "one complete value")
	case raw[0] == '"':
		return decodeString(raw)
	case raw[0] != '{' && raw[0] != '[':
		if !json.Valid(raw) {
			return nil, syntaxError(raw, 0, "a value")
		}
		return decodeNumber(string(raw))
	case depth == plugin.MaxMetadataDepth:
		return nil, fmt.Errorf("the metadata is nested more than %d deep", plugin.MaxMetadataDepth)
	case len(raw) > 4*plugin.MaxRecordBytes:
		return nil, errors.New("the metadata is larger than a record can be")
	}
	members, err := splitJSON(raw, nil)
	if err != nil {
		return nil, err
	}
	values := make([]any, len(members))
	for i, m := range members {
		if values[i], err = decodeNested(m.value, depth+1); err != nil {
			return nil, err
		}
	}
	if raw[0] == '[' {
		return values, nil
	}
	object := make(map[string]any, len(members))
	for i, m := range members {
		object[m.key] = values[i]
	}
	return object, nil
}

// decodeNumber keeps integers apart from floats. An integer too long for 64 bits stays as it was
// written, in a string, since a float64 would change its digits.
func decodeNumber(s string) (any, error) {
	if i, err := strconv.ParseInt(s, 10, 64); err == nil {
		return i, nil
	}
	if u, err := strconv.ParseUint(s, 10, 64); err == nil {
		return u, nil
	}
	if !slices.ContainsFunc([]byte(s), func(c byte) bool { return c == '.' || c|0x20 == 'e' }) {
		return s, nil
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return nil, fmt.Errorf("%s is not a number that a float64 can hold", quote(s))
	}
	return f, nil
}
