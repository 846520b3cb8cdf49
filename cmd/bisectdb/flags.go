package main

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// standardStream in a file's place means standard input or output.
const standardStream = "-"

// addWhereFlag adds --where, which sets filter.
func addWhereFlag(cmd *cobra.Command, filter *plugin.Filter) {
	cmd.Flags().Func("where", "only records that match this `JSON` filter", func(text string) (err error) {
		if !filter.IsZero() {
			return errors.New("give --where once, with all the conditions in one object")
		}
		*filter, err = plugin.ParseFilter([]byte(text))
		return err
	})
}

const filterHelp = `A filter is a JSON object, all of whose entries must hold:

  {"lang": "en"}                          equal
  {"year": {"$gte": 2020, "$lt": 2025}}   also $eq, $ne, $gt, $lte
  {"lang": {"$in": ["en", "de"]}}         also $nin
  {"author.name": {"$exists": true}}      a path into nested metadata
  {"tags": {"$contains": "go"}}           an item of a list
  {"$text": "badger"}                     part of the record's text
  {"$or": [{"a": 1}, {"b": 2}]}           also $and, $not`

// addFileFlags adds the flags that say how to read a file.
func addFileFlags(cmd *cobra.Command, opts *flatfile.Options) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&opts.Format), "format", "", "read the file as this `FORMAT`: csv, jsonl, json, npy, fvecs, bvecs, vec, parquet or chromem")
	flags.StringVar(&opts.IDColumn, "id-column", "", "the `COLUMN` of IDs: a name, a position from 1, or none")
	flags.StringVar(&opts.TextColumn, "text-column", "", "the `COLUMN` of texts: a name, a position from 1, or none")
	flags.StringVar(&opts.VectorColumns, "vector-columns", "", "the `COLUMNS` of the vector: embedding, or x,y,z, or 2-10, or 3-")
	headerFlag := func(name, usage string, ifTrue, ifFalse flatfile.Header) {
		flags.BoolFunc(name, usage, func(text string) error {
			on, err := strconv.ParseBool(text)
			if opts.Header = ifFalse; on {
				opts.Header = ifTrue
			}
			return err
		})
	}
	headerFlag("header", "the table's first row names its columns", flatfile.WithHeader, flatfile.NoHeader)
	headerFlag("no-header", "the table's first row is data", flatfile.NoHeader, flatfile.WithHeader)
	cmd.MarkFlagsMutuallyExclusive("header", "no-header")
	flags.BoolVar(&opts.DecimalComma, "decimal-comma", false, "1,234 in a table is a little over one")
	flags.BoolVar(&opts.DecimalPoint, "decimal-point", false, "1.234 in a table with semicolons is a little over one")
	cmd.MarkFlagsMutuallyExclusive("decimal-comma", "decimal-point")
	flags.StringVar(&opts.IDs, "ids", "", "a `FILE` with an ID on each line, one for each record")
	flags.StringVar(&opts.Metadata, "metadata", "", "a table or JSON Lines `FILE` with a row for each record")
	flags.StringVar(&opts.Collection, "from-collection", "", "read only this `NAME` from a chromem-go source")
}

// openFile opens a file of vectors, or standard input.
func openFile(cmd *cobra.Command, path string, opts flatfile.Options) (*flatfile.Reader, error) {
	if path != standardStream {
		return flatfile.Open(path, opts)
	}
	return flatfile.NewReader(interruptible(cmd.Context(), cmd.InOrStdin()), "stdin", opts)
}

// interruptible passes a stream through a pipe, whose reads end with ctx even if the stream stalls.
func interruptible(ctx context.Context, stream io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Canceled) })
	go func() {
		_, err := io.Copy(w, stream)
		w.CloseWithError(err)
	}()
	return r
}
