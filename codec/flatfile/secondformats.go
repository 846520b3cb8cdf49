package flatfile

import (
	"slices"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

// openIDs reads an ID from each line. In this and the next two, header says to expect one.
func openIDs(w *window, header bool) (*source, error) {
	return openLines(w, header, idRole, Mapping{ID: "the lines of the --ids file"})
}

func openLines(w *window, header bool, r role, mapping Mapping) (*source, error) {
	key := "label"
	first, _ := w.preview().nextFilledLine(&Position{})
	if name := strings.Trim(string(first), `"`); header && isUsualName(name) || strings.EqualFold(string(first), "id") {
		key = name
		if _, err := w.nextFilledLine(&Position{}); err != nil {
			return nil, err
		}
	}
	if r == metadataRole {
		mapping.Metadata = []string{quote(key)}
	}
	next := func(at *Position) (record plugin.Record, err error) {
		line, err := w.nextFilledLine(at)
		if err != nil {
			return record, err
		}
		s := string(line)
		if line[0] == '"' && valueEnd(line, 0) == len(line) {
			if unquoted, err := decodeString(line); err == nil {
				s = unquoted
			}
		}
		if err := put(&record, r, key, s); err != nil {
			return record, badRow("", err)
		}
		return record, nil
	}
	return &source{mapping: mapping, next: next}, nil
}

// openMetadata reads JSON objects, a table with a header, or one label to a line, which is what
// a projector's metadata.tsv is when it has one column.
func openMetadata(w *window, header bool, opts Options) (*source, error) {
	findID, findText := opts.IDColumn == "", opts.TextColumn == ""
	mapColumns := func(columns []*column) (*plan, Mapping, error) {
		p := newPlan(columns)
		err := p.choose(opts)
		p.assignByName(findID, findText)
		m := p.mapping("", "")
		for _, from := range []*string{&m.ID, &m.Text} {
			if *from != "" {
				*from += " of the --metadata file"
			}
		}
		return p, m, err
	}
	if startsAsJSON.Match(w.unread) {
		j := newJSONReader(w, textFormat(w, JSONL, Options{}))
		j.records.flat = true
		columns, err := j.sample()
		if err != nil {
			return nil, err
		}
		p, mapping, err := mapColumns(columns)
		if err != nil {
			return nil, err
		}
		j.follow(p, findID, findText)
		return &source{mapping: mapping, next: j.next}, nil
	}
	for _, separator := range []byte("\t,;") {
		sample := sampleTable(w, separator, sampleRows)
		whole := sample.rows
		for len(sample.rows) > 0 && len(sample.rows[0].cells) != sample.width && sample.isTitle(sample.rows[0]) ||
			len(sample.rows) > 1 && usualNames(sample.rows[0].cells) == 0 && usualNames(sample.rows[1].cells) > 1 {
			sample.rows = sample.rows[1:]
		}
		if len(sample.rows) < 2 || len(sample.rows[0].cells) < 2 || len(sample.rows[0].cells) != sample.width {
			continue
		}
		// Lines of prose have commas too, but seldom equally many.
		if separator != '\t' && usualNames(sample.rows[0].cells) == 0 &&
			slices.ContainsFunc(whole, func(r sampledRow) bool { return len(r.cells) != sample.width }) {
			continue
		}
		var names []string
		data := sample.rows
		if usualNames(data[0].cells) > 0 || header && data[0].count(numberShape) == 0 {
			names, data = sample.names(data[0].cells), data[1:]
		}
		p, mapping, err := mapColumns(sample.columns(names, data))
		if err != nil {
			return nil, err
		}
		t := newTable(w, separator, p)
		return &source{mapping: mapping, next: t.next}, t.skipTo(data[0].line)
	}
	p, mapping, err := mapColumns([]*column{{position: 1}})
	if err != nil {
		return nil, err
	}
	return openLines(w, header, p.roles[0], mapping)
}
