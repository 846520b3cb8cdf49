package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func newGetCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "get DIR ID...",
		Short: "Print records by ID",
		Long: `Print records by ID. The table shows the start of each vector, and --json all of it.

If an ID is not stored, the others are printed and the command fails. Put --
before an ID that starts with a dash.`,
		Example: `  bisectdb get words.db king queen
  bisectdb get words.db king --json`,
		Args: atLeast("DIR", "ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withCollection(cmd, args[0], forReading, func(c *adapter.Collection) error {
				var records []plugin.Record
				var failures []error
				for _, id := range args[1:] {
					if record, err := c.Get(cmd.Context(), id); err == nil {
						records = append(records, record)
					} else {
						failures = append(failures, err)
					}
				}
				if !asJSON {
					return errors.Join(append(failures, printRecords(cmd.OutOrStdout(), records))...)
				}
				for _, record := range records {
					if err := printRecordJSON(cmd.OutOrStdout(), record); err != nil {
						return err
					}
				}
				return errors.Join(failures...)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each record, as an export has it")
	return cmd
}

func printRecords(w io.Writer, records []plugin.Record) error {
	if len(records) == 0 {
		return nil
	}
	rows := [][]string{{"ID", "VECTOR", "TEXT", "METADATA"}}
	for _, r := range records {
		rows = append(rows, []string{r.ID, vectorCell(r.Vector), r.Text, metadataCell(r.Metadata)})
	}
	return printTable(w, rows)
}
