package plugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxFormDepth bounds the JSON form, where a level of $and or $or takes an object and a list.
const maxFormDepth = 2*MaxFilterDepth + 1

// ParseFilter reads a filter from a JSON object of at most [MaxRecordBytes]. All the entries of an
// object must hold, so {} matches everything.
//
//	{"lang": "en"}                            Equal
//	{"year": {"$gte": 2020, "$lt": 2025}}     also $eq, $ne, $gt and $lte
//	{"lang": {"$in": ["en", "de"]}}           also $nin
//	{"author.name": {"$exists": true}}        or false
//	{"tags": {"$contains": "go"}}             an item of a list
//	{"$text": "badger"}                       TextContains
//	{"$or": [{"a": 1}, {"b": 2}]}             also $and
//	{"$not": {"a": 1}}                        also {"a": {"$not": {"$gt": 1}}}
//
// Any other key that starts with $ is an error, as is a key given twice in one object. Errors wrap
// [ErrBadFilter], and come with a filter that matches nothing.
func ParseFilter(data []byte) (Filter, error) {
	form, err := decodeForm(data)
	if err != nil {
		f := badFilter("%v", err)
		return f, f.err
	}
	return FilterFromMap(form)
}

// FilterFromMap is [ParseFilter] for the same form held in Go values, of any types that
// [NormalizeMetadata] takes. A map of plain values asks that every field equal its value.
func FilterFromMap(form map[string]any) (Filter, error) {
	var f Filter
	n := normalizer{maxDepth: maxFormDepth}
	if normal, err := n.object(form, 0); err != nil {
		f = badFilter("%v", err)
	} else {
		f = allEntries(normal, parseEntry)
	}
	return f, f.err
}

// allEntries goes in key order so that a form always gives the same filter, or the same error.
func allEntries(form map[string]any, parse func(key string, arg any) Filter) Filter {
	if len(form) > MaxFilterTerms {
		return tooManyTerms()
	}
	filters := make([]Filter, 0, len(form))
	for _, key := range slices.Sorted(maps.Keys(form)) {
		f := parse(key, form[key])
		if f.err != nil {
			return f
		}
		filters = append(filters, f)
	}
	return And(filters...)
}

func parseEntry(key string, arg any) Filter {
	switch key {
	case "$and":
		return parseOperands(key, arg, And)
	case "$or":
		return parseOperands(key, arg, Or)
	case "$not":
		if form, ok := arg.(map[string]any); ok {
			return Not(allEntries(form, parseEntry))
		}
		return badFilter("$not takes an object")
	case "$text":
		if substring, ok := arg.(string); ok {
			return TextContains(substring)
		}
		return badFilter("$text takes a string")
	}
	if strings.HasPrefix(key, "$") {
		return badFilter("unknown operator %.64q: expected a field, $and, $or, $not or $text", key)
	}
	return parseField(key, arg)
}

func parseOperands(op string, arg any, join func(...Filter) Filter) Filter {
	list, ok := arg.([]any)
	if !ok {
		return badFilter("%s takes a list of objects", op)
	}
	if len(list) > MaxFilterTerms {
		return tooManyTerms()
	}
	var operands []Filter
	for i, item := range list {
		form, ok := item.(map[string]any)
		if !ok {
			return badFilter("item %d of %s is not an object", i, op)
		}
		operands = append(operands, allEntries(form, parseEntry))
	}
	return join(operands...)
}

func parseField(field string, arg any) Filter {
	if operators, _ := arg.(map[string]any); len(operators) > 0 {
		return allEntries(operators, func(op string, arg any) Filter { return parseOperator(field, op, arg) })
	}
	return Equal(field, arg)
}

var valueOperators = map[string]func(field string, value any) Filter{
	"$eq": Equal, "$ne": NotEqual, "$contains": Contains,
	"$lt": Less, "$lte": LessOrEqual, "$gt": Greater, "$gte": GreaterOrEqual,
}

func parseOperator(field, op string, arg any) Filter {
	if build, ok := valueOperators[op]; ok {
		return build(field, arg)
	}
	switch op {
	case "$in", "$nin":
		values, ok := arg.([]any)
		if !ok {
			return badFilter("field %.64q: %s takes a list", field, op)
		}
		if op == "$nin" {
			return NotIn(field, values...)
		}
		return In(field, values...)
	case "$exists":
		switch arg {
		case true:
			return Exists(field)
		case false:
			return Not(Exists(field))
		}
		return badFilter("field %.64q: $exists takes true or false", field)
	case "$not":
		return Not(parseField(field, arg))
	}
	if !strings.HasPrefix(op, "$") {
		return badFilter("field %.64q: unknown operator %.64q: operators start with $, and a nested field is written %.130q", field, op, field+"."+op)
	}
	return badFilter("field %.64q: unknown operator %.64q: expected $eq, $ne, $lt, $lte, $gt, $gte, $in, $nin, $exists, $contains or $not", field, op)
}

func decodeForm(data []byte) (map[string]any, error) {
	if len(data) > MaxRecordBytes {
		return nil, fmt.Errorf("more than %d bytes of JSON", MaxRecordBytes)
	}
	if !utf8.Valid(data) {
		return nil, errors.New("invalid UTF-8")
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	value, err := decodeValue(dec, 0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("JSON at byte %d: %w", dec.InputOffset(), err)
	}
	form, ok := value.(map[string]any)
	if _, err := dec.Token(); !ok || !errors.Is(err, io.EOF) {
		return nil, errors.New(`expected one JSON object, such as {"year": {"$gte": 2020}}`)
	}
	return form, nil
}

// decodeValue differs from json.Unmarshal in refusing a repeated key, where that would silently
// drop a condition.
func decodeValue(dec *json.Decoder, depth int) (any, error) {
	token, err := dec.Token()
	if _, nested := token.(json.Delim); err != nil || !nested {
		return token, err
	}
	if depth >= maxFormDepth {
		return nil, fmt.Errorf("nested more than %d deep", MaxFilterDepth)
	}
	if token == json.Delim('[') {
		var list []any
		for dec.More() {
			item, err := decodeValue(dec, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = dec.Token()
		return list, err
	}
	object := map[string]any{}
	for dec.More() {
		if token, err = dec.Token(); err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("key %.64q is given twice: join the conditions with $and", key)
		}
		if object[key], err = decodeValue(dec, depth+1); err != nil {
			return nil, err
		}
	}
	_, err = dec.Token()
	return object, err
}
