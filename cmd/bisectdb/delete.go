package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func newDeleteCommand() *cobra.Command {
	var filter plugin.Filter
	cmd := &cobra.Command{
		Use:   "delete DIR (ID... | --where JSON)",
		Short: "Delete records by ID or by filter",
		Long: `Delete records by ID or by filter, all or nothing. An ID that is not stored is
counted, and is no error. Put -- before an ID that starts with a dash.

` + filterHelp,
		Example: `  bisectdb delete words.db king queen
  bisectdb delete docs.db --where '{"year": {"$lt": 2020}}'`,
		Args: atLeast("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, ids := args[0], args[1:]
			if cmd.Flags().Changed("where") == (len(ids) > 0) {
				return usageError(cmd, errors.New("give either IDs or --where"))
			}
			if len(ids) == 0 && filter.IsZero() {
				return advise(errors.New("the filter sets no condition"), "To delete a whole collection, use 'bisectdb drop'.")
			}
			return withCollection(cmd, dir, forWriting, func(c *adapter.Collection) error {
				if len(ids) > 0 {
					return deleteIDs(cmd, c, ids)
				}
				deleted, err := c.DeleteWhere(cmd.Context(), filter)
				if err == nil {
					note(cmd, "Deleted %s.", count(deleted, "record"))
				}
				return err
			})
		},
	}
	addWhereFlag(cmd, &filter)
	return cmd
}

func deleteIDs(cmd *cobra.Command, c *adapter.Collection, ids []string) error {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	before, err := c.Info()
	if err != nil {
		return err
	}
	if err := c.Delete(cmd.Context(), ids...); err != nil {
		return err
	}
	after, err := c.Info()
	if err != nil {
		return err
	}
	deleted := before.Records - after.Records
	note(cmd, "Deleted %s.", count(deleted, "record"))
	if deleted < len(ids) {
		note(cmd, "Not found: %s.", count(len(ids)-deleted, "ID"))
	}
	return nil
}

func newDropCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "drop DIR --collection NAME",
		Short:   "Delete a collection and all its records",
		Long:    `Delete a collection and all its records. It must be named, even if it is "default".`,
		Example: `  bisectdb drop words.db --collection default`,
		Args:    exactly("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, given := collectionName(cmd)
			if !given {
				return usageError(cmd, errors.New("name the collection to drop with --collection"))
			}
			return withStore(args[0], forWriting, func(db *adapter.DB) error {
				if err := db.Drop(cmd.Context(), name); err != nil {
					return err
				}
				note(cmd, "Dropped collection %q.", name)
				return nil
			})
		},
	}
}
