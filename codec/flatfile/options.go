package flatfile

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
)

// A Format is a kind of file.
type Format string

// The formats that can be read. CSV, JSONL, Parquet and NPY can be written too.
const (
	CSV     Format = "csv"     // a table whose cells are separated by commas, tabs, semicolons, bars or spaces
	JSONL   Format = "jsonl"   // a record or a vector on each line
	JSON    Format = "json"    // an array of records or of vectors, or an embeddings API response
	NPY     Format = "npy"     // a numpy array
	FVecs   Format = "fvecs"   // TEXMEX rows of float32
	BVecs   Format = "bvecs"   // TEXMEX rows of bytes
	Vec     Format = "vec"     // word2vec, fastText and GloVe text
	Parquet Format = "parquet" // Apache Parquet
	Chromem Format = "chromem" // a chromem-go directory or export
)

// formatNames holds what a format may be called, as an option or as a file's extension.
var formatNames = map[string]Format{
	"csv": CSV, "tsv": CSV, "jsonl": JSONL, "ndjson": JSONL, "json": JSON, "npy": NPY,
	"fvecs": FVecs, "bvecs": BVecs, "vec": Vec, "word2vec": Vec, "fasttext": Vec, "glove": Vec,
	"parquet": Parquet, "pq": Parquet, "chromem": Chromem, "gob": Chromem,
}

func (f Format) canonical() (Format, error) {
	known, ok := formatNames[strings.ToLower(string(f))]
	if !ok && f != "" {
		return "", fmt.Errorf("unknown format %q: --format takes csv, jsonl, json, npy, fvecs, bvecs, vec, parquet or chromem", f)
	}
	return known, nil
}

// extension is the lower-case ending of a file's name, without the dot and without ".gz".
func extension(name string) string {
	return strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")), ".")
}

// A Header says whether a table's first row names its columns.
type Header int

// The choices for [Options.Header].
const (
	DetectHeader Header = iota
	WithHeader          // --header
	NoHeader            // --no-header
)

// None is the [Options.IDColumn] or [Options.TextColumn] which says that no column has that role.
const None = "none"

// Options override what a [Reader] would work out from the file. The zero value suits most
// files. Error messages call each option by the command-line flag given beside it.
//
// A column is chosen by its name or, if no column has that name, by its position from 1.
type Options struct {
	Format     Format // --format
	IDColumn   string // --id-column
	TextColumn string // --text-column
	// VectorColumns (--vector-columns) is one column that holds whole vectors, or a list of
	// columns and ranges that hold a coordinate each: "x,y,z", "2-10", "V1-V60", "3-".
	VectorColumns string
	Header        Header // --header, --no-header
	// DecimalComma (--decimal-comma) says that 1,234 in a table is a little over one.
	DecimalComma bool
	// DecimalPoint (--decimal-point) says the same of 1.234, which is doubted between semicolons.
	DecimalPoint bool
	// IDs (--ids) is the path of a text file with an ID on each line, one for each record.
	IDs string
	// Metadata (--metadata) is the path of a table or a JSON Lines file with a row for each record.
	// IDColumn and TextColumn choose among its columns if the vectors' file has none that fits.
	Metadata string
	// Collection (--from-collection) picks one of [Reader.Collections]. It is needed to read
	// a chromem-go source that has several.
	Collection string
}

// A Mapping says which parts of a file become which parts of a record.
type Mapping struct {
	Format   Format
	Layout   string // what else was worked out, such as the separator and whether there is a header
	ID       string // where IDs come from; empty if the records have none
	Vector   string
	Text     string // empty if the records have none
	Metadata []string
}

// String describes the mapping on one line. Names taken from the file are quoted and escaped.
func (m Mapping) String() string {
	format := string(m.Format)
	if m.Layout != "" {
		format += " (" + m.Layout + ")"
	}
	const shown = 12
	metadata := strings.Join(m.Metadata[:min(shown, len(m.Metadata))], ", ")
	if len(m.Metadata) > shown {
		metadata += fmt.Sprintf(" and %d more", len(m.Metadata)-shown)
	}
	return fmt.Sprintf("%s; ID: %s; vector: %s; text: %s; metadata: %s",
		format, cmp.Or(m.ID, None), cmp.Or(m.Vector, None), cmp.Or(m.Text, None), cmp.Or(metadata, None))
}
