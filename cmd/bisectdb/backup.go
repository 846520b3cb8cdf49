package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/codec/draft"
)

func newBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DIR FILE",
		Short: "Write a whole store to one file",
		Long: `Write one snapshot of a whole store to FILE, or to standard output if that is -.

The file takes its name, replacing any other, only when it is complete. A store
that a program has open for writing is backed up by that program, with DB.Backup.`,
		Example: `  bisectdb backup words.db words.backup
  bisectdb backup words.db - | zstd > words.backup.zst`,
		Args: cobra.MatchAll(exactly("DIR", "FILE"), wholeStore),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStore(args[0], forReading, func(db *adapter.DB) error {
				switch {
				case args[1] != standardStream:
					return backUpToFile(cmd, db, args[1])
				case isTerminal(cmd.OutOrStdout()):
					return errors.New("a backup cannot be shown on a terminal: name a file, or redirect the output")
				}
				return db.Backup(cmd.Context(), cmd.OutOrStdout())
			})
		},
	}
}

func backUpToFile(cmd *cobra.Command, db *adapter.DB, path string) error {
	file, err := draft.Create(path, 0o600) // as private as the store
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := db.Backup(cmd.Context(), file); err != nil {
		return err
	}
	if err := draft.Publish(file); err != nil {
		return err
	}
	note(cmd, "Backed up the store to %s.", path)
	return nil
}

func newRestoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore DIR FILE",
		Short: "Make a new store from a backup",
		Long: `Make a store in DIR from the backup in FILE, or on standard input if that is -.

DIR must be missing or empty. A damaged backup is refused, and leaves no store.`,
		Example: `  bisectdb restore copy.db words.backup
  zstd -dc words.backup.zst | bisectdb restore copy.db -`,
		Args: cobra.MatchAll(exactly("DIR", "FILE"), wholeStore),
		RunE: func(cmd *cobra.Command, args []string) error {
			backup := cmd.InOrStdin()
			if args[1] != standardStream {
				f, err := os.Open(args[1])
				if err != nil {
					return err
				}
				defer f.Close()
				backup = f
			}
			if err := adapter.Restore(cmd.Context(), args[0], interruptible(cmd.Context(), backup)); err != nil {
				return err
			}
			note(cmd, "Restored the store into %s.", args[0])
			return nil
		},
	}
}
