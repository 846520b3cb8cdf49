package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// report returns two Markdown tables: the shares measured, which are the same at every run, and
// the times.
func report(uci, gaussian []result) string {
	var shares, times [][]string
	for _, r := range slices.Concat(uci, gaussian) {
		o, set := r.outcomes, []string{r.name, strconv.Itoa(r.n), strconv.Itoa(r.dimension)}
		shares = append(shares, slices.Concat(set,
			figures(o[oneRound].alpha, o[oneRound].beta(), o[oneRound].share, o[withRadii].share, o[lowestFirst].share)))
		scan := min(o[plainScan].seconds, o[exactScan].seconds)
		row := slices.Concat(set, []string{fmt.Sprintf("%.1f", scan*1e6)})
		for _, m := range []int{kdTree, withRadii, lowestFirst, defaultIndex} {
			row = append(row, figures(o[m].seconds/scan)...)
		}
		times = append(times, append(row, figures(o[lowestFirst].seconds/o[defaultIndex].seconds)...))
	}
	return markdown([]string{"Set", "n", "d", "α", "β", "αβ", "With radii", "Lowest first"}, shares) + "\n" +
		markdown([]string{"Set", "n", "d", "Scan, µs", "kd-tree", "Procedure", "Lowest first", "Default index", "Lowest first ÷ default"}, times)
}

// figures gives each number two decimals, or as many more as show two digits.
func figures(numbers ...float64) (texts []string) {
	for _, x := range numbers {
		decimals := 2
		for small := 0.0995; x < small && decimals < 6; small /= 10 {
			decimals++
		}
		texts = append(texts, strconv.FormatFloat(x, 'f', decimals, 64))
	}
	return texts
}

func markdown(header []string, rows [][]string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "| %s |\n|---|%s\n", strings.Join(header, " | "), strings.Repeat("--:|", len(header)-1))
	for _, row := range rows {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
	}
	return out.String()
}
