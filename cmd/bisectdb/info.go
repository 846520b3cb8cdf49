package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
)

func newInfoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info DIR",
		Short: "List a store's collections",
		Long: `List a store's collections, or the one that --collection names.

WAITING counts the records that have no distance row yet. Searches are exact
regardless, and 'bisectdb rows' builds what is missing.`,
		Example: `  bisectdb info words.db
  bisectdb info words.db --collection default --json`,
		Args: exactly("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStore(args[0], forReading, func(db *adapter.DB) error {
				infos, err := describeCollections(cmd, db)
				if err != nil {
					return err
				}
				return printInfos(cmd, infos, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each collection")
	return cmd
}

func describeCollections(cmd *cobra.Command, db *adapter.DB) ([]adapter.Info, error) {
	names, err := db.Collections()
	if name, given := collectionName(cmd); given {
		names = []string{name}
		_, err = existingCollection(db, name)
	}
	if err != nil {
		return nil, err
	}
	infos := make([]adapter.Info, len(names))
	for i, name := range names {
		c, err := db.Collection(name)
		if err != nil {
			return nil, err
		}
		if infos[i], err = c.Info(); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func printInfos(cmd *cobra.Command, infos []adapter.Info, asJSON bool) error {
	if len(infos) == 0 {
		note(cmd, "The store has no collections.")
		return nil
	}
	if asJSON {
		for _, info := range infos {
			if err := printJSON(cmd.OutOrStdout(), info); err != nil {
				return err
			}
		}
		return nil
	}
	rows := [][]string{{"COLLECTION", "RECORDS", "DIMENSION", "METRIC", "ROW WIDTH", "WAITING"}}
	for _, info := range infos {
		rows = append(rows, []string{
			info.Name, strconv.Itoa(info.Records), strconv.Itoa(info.Dimension), string(info.Metric),
			adapter.FormatRowWidth(info.RowWidth), strconv.Itoa(info.Waiting),
		})
	}
	return printTable(cmd.OutOrStdout(), rows)
}
