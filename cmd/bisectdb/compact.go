package main

import (
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
)

func newCompactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compact DIR",
		Short: "Give back the space of deleted and replaced records",
		Long: `Rewrite a store without its deleted and replaced records, and make its indexes afresh.

This needs free space for a copy of what is left. Ctrl-C or a kill loses nothing.`,
		Example: `  bisectdb compact words.db`,
		Args:    cobra.MatchAll(exactly("DIR"), wholeStore),
		RunE: func(cmd *cobra.Command, args []string) error {
			before := directoryBytes(args[0])
			err := withStore(args[0], forWriting, func(db *adapter.DB) error { return db.Compact(cmd.Context()) })
			if err == nil {
				note(cmd, "Compacted the store from %s to %s.", humanize.Bytes(before), humanize.Bytes(directoryBytes(args[0])))
			}
			return err
		},
	}
}

// directoryBytes sums the files under dir that can be seen.
func directoryBytes(dir string) (bytes uint64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += uint64(info.Size())
		}
		return err
	})
	return bytes
}
