package flatfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// openSource works out the format, from the options, the content and the name in that order.
func openSource(in *input, opts Options) (*source, error) {
	format, err := opts.Format.canonical()
	if err != nil {
		return nil, err
	}
	if in.isDir {
		if format != "" && format != Chromem {
			return nil, fmt.Errorf("this is a directory, not a %s file", format)
		}
		return openChromem(in, opts)
	}
	if err := in.start(); err != nil {
		return nil, err
	}
	head, _ := in.stream.Peek(256) // a failure comes back when the content is read
	named := formatNames[extension(in.name)]
	switch cmp.Or(format, binaryFormat(head), named) {
	case NPY:
		return openNPY(in, opts)
	case FVecs:
		return openVecs(in, FVecs, opts)
	case BVecs:
		return openVecs(in, BVecs, opts)
	case Parquet:
		return openParquet(in, opts)
	case Chromem:
		return openChromem(in, opts)
	}
	if extension(in.name) == "enc" {
		return nil, errors.New("this file is encrypted: export it again without a key")
	}
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) {
		return nil, errors.New("this is a zip archive, such as .xlsx or .npz: unpack it, or save it as CSV or .npy")
	}

	w := in.text()
	sample, err := w.sample()
	if err != nil {
		return nil, err
	}
	if first, _, _ := bytes.Cut(sample, []byte{w.newline}); bytes.IndexByte(first, 0) >= 0 && format == "" {
		return nil, errors.New("this is neither a known binary format nor text in UTF-8 or marked UTF-16: name its format with --format")
	}
	if format == "" {
		format = textFormat(w, named, opts)
	}
	switch format {
	case JSON, JSONL:
		return openJSON(w, format, opts)
	case Vec:
		return openWords(w, opts)
	}
	return openTable(w, opts)
}

func binaryFormat(head []byte) Format {
	switch {
	case bytes.HasPrefix(head, []byte(npyMagic)):
		return NPY
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		return Parquet
	case bytes.Contains(head, []byte("\x01\x0bCollections\x01")): // the field's name, as gob writes it
		return Chromem
	}
	return ""
}

// startsAsJSON matches the start of an object or array, after any comment lines.
var startsAsJSON = regexp.MustCompile(`^(\s*(#|//|\x60{3}).*\n)*\s*(\{\s*["}]|\[\s*[-\d{\[\]])`)

func textFormat(w *window, named Format, opts Options) Format {
	switch {
	case named == JSON || named == JSONL || named != CSV && startsAsJSON.Match(w.unread):
		if isJSONLines(w.preview(), named) {
			return JSONL
		}
		return JSON
	case named != CSV && !opts.choosesColumns() && opts.Header == DetectHeader && isWords(w.preview(), named):
		return Vec
	}
	return CSV
}

func (o Options) choosesColumns() bool {
	return o.VectorColumns != "" || o.Metadata == "" && (o.IDColumn != "" || o.TextColumn != "")
}

func namesColumn(spec string) bool { return spec != "" && spec != None }

// refuseColumns is for formats that have no columns, where ignoring the options would mislead.
func (o Options) refuseColumns(format Format) error {
	if o.VectorColumns != "" || o.Metadata == "" && (namesColumn(o.IDColumn) || namesColumn(o.TextColumn)) {
		return fmt.Errorf("the %s format has no columns for --id-column, --text-column or --vector-columns to choose", format)
	}
	return nil
}
