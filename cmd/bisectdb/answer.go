package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/bisectdb/bisectdb/plugin"
)

type jsonAnswer struct {
	Matches []jsonMatch   `json:"matches"`
	Stats   *plugin.Stats `json:"stats,omitempty"`
}

type jsonMatch struct {
	ID       string         `json:"id"`
	Distance float64        `json:"distance"`
	Text     string         `json:"text"`
	Metadata map[string]any `json:"metadata"`
}

// print shows one query's answer. The title tells the queries of a file apart.
func (s *search) print(title string, matches []plugin.Match, stats *plugin.Stats) error {
	w := s.cmd.OutOrStdout()
	if s.asJSON {
		answer := jsonAnswer{Matches: make([]jsonMatch, len(matches)), Stats: stats}
		for i, m := range matches {
			if m.Metadata == nil {
				m.Metadata = map[string]any{} // as in an export, never null
			}
			answer.Matches[i] = jsonMatch{m.ID, m.Distance, m.Text, m.Metadata}
		}
		return printJSON(w, answer)
	}
	if title != "" {
		fmt.Fprintln(w, printable(title))
		defer fmt.Fprintln(w)
	}
	if len(matches) == 0 {
		note(s.cmd, "No matches.")
	} else if err := printMatches(w, matches); err != nil {
		return err
	}
	if stats == nil {
		return nil
	}
	return printStats(w, *stats)
}

func printMatches(w io.Writer, matches []plugin.Match) error {
	rows := [][]string{{"ID", "DISTANCE", "TEXT", "METADATA"}}
	for _, m := range matches {
		rows = append(rows, []string{m.ID, strconv.FormatFloat(m.Distance, 'g', 6, 64), brief(m.Text), brief(metadataCell(m.Metadata))})
	}
	return printTable(w, rows)
}

func printStats(w io.Writer, stats plugin.Stats) error {
	row := func(label string, n int) []string {
		return []string{label, strconv.Itoa(n), fmt.Sprintf("%5.1f%%", 100*float64(n)/float64(max(stats.Samples, 1)))}
	}
	ended := "no"
	if stats.EndedByThreshold {
		ended = "yes"
	}
	fmt.Fprintln(w)
	return printTable(w, [][]string{
		row("samples", stats.Samples),
		row("ruled out by the filter", stats.RuledOut.Filter),
		row("ruled out by the ball test", stats.RuledOut.Ball),
		row("ruled out by a bisector", stats.RuledOut.Bisector),
		row("ruled out by the frame", stats.RuledOut.Frame),
		row("ruled out by their codes", stats.RuledOut.Code),
		row("ruled out by a threshold", stats.RuledOut.Threshold),
		row("full distances measured", stats.Distances),
		{"ended by a threshold", ended, ""},
	})
}
