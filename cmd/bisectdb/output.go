package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// printable escapes whatever could move a terminal's cursor, recolour it or reorder a line.
// The escapes are JSON's, so compact JSON keeps its meaning.
func printable(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		switch {
		case r >= ' ' && r <= '~':
			b.WriteByte(byte(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// note tells the user something on standard error.
func note(cmd *cobra.Command, format string, args ...any) {
	for line := range strings.SplitSeq(strings.TrimRight(fmt.Sprintf(format, args...), "\n"), "\n") {
		cmd.PrintErrln(printable(strings.ReplaceAll(line, "\t", "  "))) // cobra indents with tabs
	}
}

// count gives a number with its noun: "1 record", "2,000 records".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func compactJSON[T any](value T) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(b.String(), "\n"), err
}

// printJSON prints a value on one line.
func printJSON[T any](w io.Writer, value T) error {
	line, err := compactJSON(value)
	if err == nil {
		_, err = fmt.Fprintln(w, printable(line))
	}
	return err
}

// printRecordJSON prints a record as a line of an export.
func printRecordJSON(w io.Writer, record plugin.Record) error {
	var line bytes.Buffer
	if _, err := flatfile.Write(&line, flatfile.JSONL, func(yield func(plugin.Record, error) bool) { yield(record, nil) }); err != nil {
		return err
	}
	return printJSON(w, json.RawMessage(line.Bytes()))
}

// printTable aligns rows of cells. A column is left out if it is empty below the first row.
func printTable(w io.Writer, rows [][]string) error {
	const widestAligned = 80 // one huge cell must not pad every other row
	widths, filled := make([]int, len(rows[0])), make([]bool, len(rows[0]))
	for i, row := range rows {
		for j := range row {
			row[j] = printable(row[j])
			widths[j] = max(widths[j], min(runewidth.StringWidth(row[j]), widestAligned))
			filled[j] = filled[j] || i > 0 && row[j] != ""
		}
	}
	var table strings.Builder
	for _, row := range rows {
		line := ""
		for j, cell := range row {
			if filled[j] {
				line += runewidth.FillRight(cell, widths[j]) + "  "
			}
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, table.String())
	return err
}

// brief cuts text down to a table's cell.
func brief(s string) string { return runewidth.Truncate(s, 60, "…") }

func metadataCell(metadata map[string]any) string {
	if len(metadata) == 0 {
		return ""
	}
	text, err := compactJSON(metadata)
	if err != nil {
		return err.Error()
	}
	return text
}

// vectorCell shows a vector's first few numbers and its length.
func vectorCell(vector []float32) string {
	const shown = 4
	var numbers []string
	for _, x := range vector[:min(len(vector), shown)] {
		numbers = append(numbers, strconv.FormatFloat(float64(x), 'g', -1, 32))
	}
	if len(vector) > shown {
		return fmt.Sprintf("[%s, …] (%d)", strings.Join(numbers, ", "), len(vector))
	}
	return "[" + strings.Join(numbers, ", ") + "]"
}
