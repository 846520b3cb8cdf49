package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

const collectionFlag = "collection"

// collectionName returns the value of --collection, and whether the user gave it.
func collectionName(cmd *cobra.Command) (name string, given bool) {
	flag := cmd.Flag(collectionFlag)
	return flag.Value.String(), flag.Changed
}

// The ways to open a store. Neither creates one, so a mistyped path leaves nothing behind.
var (
	forReading = adapter.ReadOnly()
	forWriting = adapter.MustExist()
)

// withStore runs use on the store in dir, and closes it.
func withStore(dir string, access adapter.Option, use func(*adapter.DB) error) error {
	db, err := adapter.Open(dir, access)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// withCollection runs use on the collection that --collection names, which must exist.
func withCollection(cmd *cobra.Command, dir string, access adapter.Option, use func(*adapter.Collection) error) error {
	return withStore(dir, access, func(db *adapter.DB) error {
		name, _ := collectionName(cmd)
		c, err := existingCollection(db, name)
		if err != nil {
			return err
		}
		return use(c)
	})
}

// existingCollection opens a collection without creating it.
func existingCollection(db *adapter.DB, name string) (*adapter.Collection, error) {
	names, err := db.Collections()
	if err != nil {
		return nil, err
	}
	if slices.Contains(names, name) {
		return db.Collection(name)
	}
	err = fmt.Errorf("collection %q %w", name, plugin.ErrNotFound)
	if len(names) == 0 {
		return nil, advise(err, "The store has no collections.")
	}
	const mostListed = 20
	return nil, advise(err, "Choose one with --collection. The store has %s, such as %q.",
		count(len(names), "collection"), names[:min(len(names), mostListed)])
}

// commandLine spells a subcommand on one collection so that it can be pasted into a shell.
func commandLine(subcommand, dir, collection string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return fmt.Sprintf("bisectdb %s %s --collection %s", subcommand, shellWord(dir), shellWord(collection))
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
