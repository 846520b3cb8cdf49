package flatfile

import (
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

const csvHeader = "id,vector,text,metadata\n"

func appendCSVRecord(b []byte, record plugin.Record) (line []byte, vectorAt int, err error) {
	metadata, err := appendValue(nil, record.Metadata, 0)
	b = append(appendCell(b, guardFormula(record.ID)), `,"`...)
	vectorAt = len(b)
	b = appendCell(append(b, `",`...), guardFormula(record.Text))
	b = appendCell(append(b, ','), string(metadata))
	return append(b, '\n'), vectorAt, err
}

// appendCell always quotes, so that spaces at either end are not taken for padding.
func appendCell(b []byte, s string) []byte {
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}

// startsFormula reports whether a spreadsheet might run s. It looks past apostrophes, so that
// text which already has a guard gets another and unguardFormula removes only ours.
func startsFormula(s string) bool {
	s = strings.TrimLeft(s, "' \n")
	return strings.IndexAny(s, "=+-@\t\r＝＋－＠") == 0
}

func guardFormula(s string) string {
	if startsFormula(s) {
		return "'" + s
	}
	return s
}

func unguardFormula(s string) string {
	if startsFormula(s) {
		return strings.TrimPrefix(s, "'")
	}
	return s
}
