package flatfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// findColumn looks a column up by name, then by name in any letter case, then by position.
func findColumn(columns []*column, spec string) int {
	if spec = strings.TrimSpace(spec); spec == "" {
		return -1
	}
	if i := slices.IndexFunc(columns, func(c *column) bool { return c.name == spec }); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(columns, func(c *column) bool { return strings.EqualFold(c.name, spec) }); i >= 0 {
		return i
	}
	if position, err := strconv.Atoi(spec); err == nil && position >= 1 && position <= len(columns) {
		return position - 1
	}
	return -1
}

// findColumns resolves a list of columns and ranges.
func findColumns(columns []*column, spec string) ([]int, error) {
	if i := findColumn(columns, spec); i >= 0 {
		return []int{i}, nil
	}
	var found []int
	for part := range strings.SplitSeq(spec, ",") {
		first, last := findRange(columns, part)
		if first < 0 {
			return nil, noSuchColumn("--vector-columns", part, columns)
		}
		for i := first; i <= last; i++ {
			found = append(found, i)
		}
	}
	return found, nil
}

func findRange(columns []*column, spec string) (first, last int) {
	if i := findColumn(columns, spec); i >= 0 {
		return i, i
	}
	for i := range len(spec) { // names may have dashes of their own
		if spec[i] != '-' && spec[i] != ':' {
			continue
		}
		from, to := spec[:i], spec[i+1:]
		first, last = findColumn(columns, from), findColumn(columns, to)
		if to == "" {
			last = len(columns) - 1
		} else if position, err := strconv.Atoi(from); err == nil && last >= 0 && to == strconv.Itoa(last+1) && columns[last].name != to {
			first = position - 1 // under a header of 0,1,2: a range that ends at a position starts at one
		}
		if first >= 0 && last >= first {
			return first, last
		}
	}
	return -1, -1
}

func noSuchColumn(flag, spec string, columns []*column) error {
	return fmt.Errorf("%s: there is no column %s; positions count from 1, and the columns are %s", flag, quote(spec), listColumns(columns))
}

func listColumns(columns []*column) string {
	var names []string
	for i, c := range columns {
		if i < 8 || i == len(columns)-1 {
			names = append(names, c.String())
		} else if i == 8 {
			names = append(names, "…")
		}
	}
	return strings.Join(names, ", ")
}
