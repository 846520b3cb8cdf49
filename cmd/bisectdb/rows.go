package main

import (
	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
)

func newRowsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rows DIR",
		Short: "Build the distance rows that records wait for",
		Long: `Build the distance rows that records wait for after a large or interrupted import.

A record's row holds its distances to its nearest neighbours. Searches are exact
with or without rows. Building them costs about one search a record, and after
Ctrl-C or a kill the same command carries on.`,
		Example: `  bisectdb rows sift.db`,
		Args:    exactly("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withCollection(cmd, args[0], forWriting, func(c *adapter.Collection) error {
				info, err := c.Info()
				if err != nil {
					return err
				}
				return buildRows(cmd, args[0], c, info)
			})
		},
	}
}

func buildRows(cmd *cobra.Command, dir string, c *adapter.Collection, info adapter.Info) error {
	bar := startProgress(cmd, "rows", int64(info.Waiting))
	built := 0
	err := c.BuildRows(cmd.Context(), func(done int) {
		built += done
		bar.Add(done)
	})
	bar.stop()
	if err != nil {
		return advise(err, "All records are stored and searchable. To build the remaining %s:\n  %s",
			count(info.Waiting-built, "distance row"), commandLine("rows", dir, info.Name))
	}
	note(cmd, "Built %s in collection %q.", count(built, "distance row"), info.Name)
	return nil
}
