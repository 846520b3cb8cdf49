package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func newCheckCommand() *cobra.Command {
	var repair, asJSON bool
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Verify a whole store, and repair it if asked",
		Long: `Verify the files, checksums, counts, distance rows and indexes of every collection.
Each problem is printed on a line, and any makes the command fail.

With --repair, a damaged store is rebuilt from its intact records, and the lost
ones are listed. The damaged files are set aside, not changed or deleted.`,
		Example: `  bisectdb check words.db
  bisectdb check words.db --repair`,
		Args: cobra.MatchAll(exactly("DIR"), wholeStore),
		RunE: func(cmd *cobra.Command, args []string) error {
			if repair {
				return repairStore(cmd, args[0], asJSON)
			}
			return checkStore(cmd, args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "rebuild a damaged store, keeping every intact record")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as a line of JSON")
	return cmd
}

// wholeStore refuses --collection, which would suggest that the others are left out.
func wholeStore(cmd *cobra.Command, _ []string) error {
	if _, given := collectionName(cmd); given {
		return usageError(cmd, fmt.Errorf("%s covers the whole store, so it takes no --collection", cmd.Name()))
	}
	return nil
}

func checkStore(cmd *cobra.Command, dir string, asJSON bool) error {
	var report adapter.Report
	err := withStore(dir, forReading, func(db *adapter.DB) (err error) {
		report, err = db.Check(cmd.Context())
		return err
	})
	if err != nil && !errors.Is(err, plugin.ErrCorrupt) {
		return err
	}
	if err != nil && len(report.Damage) == 0 { // it could not even be opened
		report.Damage = []adapter.Damage{{Problem: err.Error()}}
	}
	if err := printReport(cmd, report, asJSON); err != nil {
		return err
	}
	if err != nil {
		return advise(fmt.Errorf("found %s", count(len(report.Damage), "problem")),
			"Restore a backup, or keep every intact record with:\n  bisectdb check --repair -- %s", shellWord(dir))
	}
	noteSound(cmd, report)
	return nil
}

func noteSound(cmd *cobra.Command, report adapter.Report) {
	note(cmd, "Checked %s and found nothing wrong.", count(report.Records, "record"))
}

func repairStore(cmd *cobra.Command, dir string, asJSON bool) error {
	report, err := adapter.Repair(cmd.Context(), dir)
	if report.SetAside == "" && err != nil {
		return err
	}
	// The store has been rebuilt, so what was lost must be told even if its rows were interrupted.
	err = errors.Join(err, printReport(cmd, report, asJSON))
	if report.SetAside == "" {
		noteSound(cmd, report)
		return err
	}
	note(cmd, "Kept %s and lost %d. The damaged files are in %s, which you can delete.",
		count(report.Records, "record"), len(report.Lost), report.SetAside)
	if report.Incomplete {
		note(cmd, "Whole commits were missing, so more records may be lost than are listed,\nand some may be back as they were before a write or a delete.")
	}
	return err
}

func printReport(cmd *cobra.Command, report adapter.Report, asJSON bool) (err error) {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), report)
	}
	list := func(label string, all []adapter.Damage) {
		for i := 0; i < len(all) && err == nil; i++ {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), label, printable(all[i].String()))
		}
	}
	list("damaged:", report.Damage)
	list("lost:", report.Lost)
	return err
}
