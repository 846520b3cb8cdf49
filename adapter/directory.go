package adapter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bisectdb/bisectdb/plugin"
)

// markerFile names a directory as a store. Badger changes any directory that it opens, so the
// question has to be settled without it.
const (
	markerFile = "BISECTDB"
	markerText = "bisectdb format %d\n"
)

// claimDirectory checks that dir holds a store that this version can read. If it holds nothing,
// and create is set, it becomes one.
func claimDirectory(dir string, create bool) error {
	marker := filepath.Join(dir, markerFile)
	text, err := os.ReadFile(marker)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(text) > 0 {
		var version int
		if _, err := fmt.Sscanf(string(text), markerText, &version); err != nil {
			return corruptf("the file %s is damaged", markerFile)
		}
		return checkFormat(version)
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A crash may have left an empty marker, and a fresh volume or a file manager leaves the others.
	files = slices.DeleteFunc(files, func(f fs.DirEntry) bool {
		return slices.Contains([]string{markerFile, "lost+found", ".DS_Store", ".gitkeep"}, f.Name())
	})
	switch {
	case len(files) > 0:
		return fmt.Errorf("%w: the directory holds other files, such as %q, and no %s file", plugin.ErrFormat, files[0].Name(), markerFile)
	case !create:
		return fmt.Errorf("store %w", plugin.ErrNotFound)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.Create(marker)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, markerText, formatVersion)
	return errors.Join(err, f.Sync(), f.Close())
}

func checkFormat(version int) error {
	if version != formatVersion {
		return fmt.Errorf("%w: it has format %d, and this version of bisectdb reads format %d", plugin.ErrFormat, version, formatVersion)
	}
	return nil
}
