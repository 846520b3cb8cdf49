package main

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

func newExportCommand() *cobra.Command {
	var (
		format flatfile.Format
		filter plugin.Filter
	)
	cmd := &cobra.Command{
		Use:   "export DIR FILE",
		Short: "Write a collection to JSON Lines, CSV, Parquet or .npy",
		Long: `Write one snapshot of a collection to FILE, in order of ID.

The name sets the format: .jsonl, .csv, .parquet, .npy, .jsonl.gz or .csv.gz.
A FILE of - is standard output, by default in JSON Lines. A .npy file holds only
the vectors, and their IDs go beside it into NAME.ids.txt.

The file takes its name, replacing any other, only when it is complete.`,
		Example: `  bisectdb export words.db words.parquet
  bisectdb export docs.db - --where '{"lang": "en"}' | head`,
		Args: exactly("DIR", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withCollection(cmd, args[0], forReading, func(c *adapter.Collection) error {
				if args[1] == standardStream {
					return exportStream(cmd.OutOrStdout(), cmp.Or(format, flatfile.JSONL), c.Records(cmd.Context(), filter, ""))
				}
				return exportFile(cmd, c, filter, args[1], format)
			})
		},
	}
	cmd.Flags().StringVar((*string)(&format), "format", "", "write this `FORMAT` whatever the name: jsonl, csv, parquet or npy")
	addWhereFlag(cmd, &filter)
	return cmd
}

func exportFile(cmd *cobra.Command, c *adapter.Collection, filter plugin.Filter, path string, format flatfile.Format) error {
	total, err := c.Count(cmd.Context(), filter)
	if err != nil {
		return err
	}
	bar := startProgress(cmd, "export", int64(total))
	written, err := flatfile.WriteFile(path, format, func(yield func(plugin.Record, error) bool) {
		for record, err := range c.Records(cmd.Context(), filter, "") {
			if bar.Increment(); !yield(record, err) {
				return
			}
		}
	})
	bar.stop()
	if err != nil {
		return err
	}
	if format == flatfile.NPY || format == "" && strings.EqualFold(filepath.Ext(path), ".npy") {
		path += ", with their IDs in " + flatfile.IDsPath(path) + " and without text or metadata"
	}
	note(cmd, "Exported %s to %s.", count(int(written), "record"), path)
	return nil
}

func exportStream(w io.Writer, format flatfile.Format, records iter.Seq2[plugin.Record, error]) error {
	if !isTerminal(w) {
		_, err := flatfile.Write(w, format, records)
		return err
	}
	if format != flatfile.JSONL { // the others cannot escape what would act on a terminal
		return errors.New("only jsonl can be shown on a terminal: name a file, or redirect the output")
	}
	for record, err := range records {
		if err == nil {
			err = printRecordJSON(w, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
