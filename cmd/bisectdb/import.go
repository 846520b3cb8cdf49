package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// mostRowsOnImport is the largest collection whose rows an import builds. Their cost grows with n².
const mostRowsOnImport = 250_000

// An importer is one run of the import subcommand.
type importer struct {
	cmd       *cobra.Command
	dir       string
	file      flatfile.Options
	settings  []adapter.CollectionOption
	skipFirst uint
	skipBad   bool
	dryRun    bool
	noRows    bool

	db      *adapter.DB // opened when a file has proved readable, so that a mistake creates nothing
	targets []*adapter.Collection
}

func newImportCommand() *cobra.Command {
	im := &importer{}
	im.cmd = &cobra.Command{
		Use:   "import DIR FILE...",
		Short: "Load vector files into a store",
		Long: `Load vector files into the store in DIR, creating it and the collection if need be.

It reads CSV, TSV and space-separated text, JSON Lines, JSON, .npy, .fvecs,
.bvecs, word2vec, fastText and GloVe text, Parquet, and chromem-go directories
and exports. Text may be gzipped, and a FILE of - is standard input.

The format and the columns are worked out from the file, and reported. Check
them with --dry-run, and override them with the flags below.

A record replaces any with the same ID. Records without IDs are numbered from 0,
and further files carry on from there. After Ctrl-C or a kill the same command
carries on, and a file that is already in is not added again. If some of its
records have since been deleted or changed, those with IDs in the file are put
back. An edited file, or standard input, is always a new import.

Each collection of a chromem-go source keeps its name and the cosine metric,
unless --collection or --metric says otherwise.`,
		Example: `  bisectdb import words.db words.vec --metric cosine
  bisectdb import docs.db part-*.parquet --collection docs
  bisectdb import docs.db vectors.npy --ids ids.txt
  bisectdb import glass.db glass.data --id-column 1 --vector-columns 2-10 --dry-run
  zstdcat docs.jsonl.zst | bisectdb import docs.db -`,
		Args: atLeast("DIR", "FILE"),
		RunE: func(_ *cobra.Command, args []string) error { return im.run(args[0], args[1:]) },
	}
	flags := im.cmd.Flags()
	flags.SortFlags = false
	flags.Func("metric", "the `METRIC` of a new collection: l2 (the default), cosine or dot", im.setMetric)
	flags.Func("row-width", "how many distances each record of a new collection keeps: `N` (16 by default) or all", im.setRowWidth)
	flags.BoolVar(&im.dryRun, "dry-run", false, "show the mapping and the first records, and write nothing")
	flags.BoolVar(&im.skipBad, "skip-bad", false, "report each bad row and carry on without it")
	flags.UintVar(&im.skipFirst, "skip-first", 0, "pass over the first `N` rows of data")
	flags.BoolVar(&im.noRows, "no-rows", false, "leave the distance rows for 'bisectdb rows'")
	addFileFlags(im.cmd, &im.file)
	return im.cmd
}

func (im *importer) setMetric(text string) error {
	im.settings = append(im.settings, adapter.WithMetric(plugin.Metric(text)))
	return bisect.CheckMetric(plugin.Metric(text))
}

func (im *importer) setRowWidth(text string) error {
	width, err := strconv.Atoi(text)
	if text == adapter.FormatRowWidth(adapter.AllRows) {
		width = adapter.AllRows
	} else if err != nil || width < 1 || width > adapter.MaxRowWidth {
		return fmt.Errorf("choose a number from 1 to %d, or all", adapter.MaxRowWidth)
	}
	im.settings = append(im.settings, adapter.WithRowWidth(width))
	return nil
}

func (im *importer) run(dir string, paths []string) (err error) {
	if err := im.checkPaths(paths); err != nil {
		return err
	}
	im.dir = dir
	defer limitGarbage()()
	defer func() {
		if im.db != nil {
			err = errors.Join(err, im.db.Close())
		}
	}()
	found := false
	for i, path := range paths {
		switch err := im.importPath(path); {
		case err == nil:
			found = true
		case errors.Is(err, errNoRecords) && (i+1 < len(paths) || found):
			note(im.cmd, "%v", err) // some parts of a data set may be empty
		case len(paths) > 1 && !im.dryRun:
			return advise(err, "Imported in full: %d of the %d files.", i, len(paths))
		default:
			return err
		}
	}
	for _, c := range im.targets {
		if err := im.finishRows(c); err != nil {
			return err
		}
	}
	return nil
}

// checkPaths finds a mistyped last file before the first has taken an hour.
func (im *importer) checkPaths(paths []string) error {
	if len(paths) > 1 && (im.file.IDs != "" || im.file.Metadata != "" || im.skipFirst > 0) {
		return errors.New("--ids, --metadata and --skip-first describe one file: import the files one at a time")
	}
	for i, path := range paths {
		if path != standardStream {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
			}
		} else if slices.Contains(paths[:i], path) {
			return errors.New("standard input (-) can be read only once")
		}
	}
	return nil
}

func (im *importer) importPath(path string) error {
	r, err := openFile(im.cmd, path, im.file)
	if err != nil {
		return im.nothingStored(err)
	}
	defer r.Close()
	name, named := collectionName(im.cmd)
	sources := r.Collections()
	if sources == nil {
		return im.importRecords(r, path, name, im.settings)
	}
	// chromem-go knows no other metric. A --metric comes later, and so prevails.
	settings := append([]adapter.CollectionOption{adapter.WithMetric(plugin.Cosine)}, im.settings...)
	if im.file.Collection != "" || len(sources) == 1 {
		if !named {
			name = cmp.Or(im.file.Collection, sources[0])
		}
		return im.importRecords(r, path, name, settings)
	}
	if named { // merging them would let one's IDs replace another's
		return fmt.Errorf("%s has the collections %q: choose one with --from-collection, or leave out --collection", r.Position().File, sources)
	}
	for _, source := range sources {
		if err := r.Select(source); err != nil {
			return err
		}
		if err := im.importRecords(r, path, source, settings); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) importRecords(r *flatfile.Reader, path, collection string, settings []adapter.CollectionOption) error {
	l := &load{importer: im, reader: r, path: path, name: r.Position().File, collection: collection}
	if im.dryRun {
		return l.preview()
	}
	note(im.cmd, "%s: %s", l.name, r.Mapping())
	return im.into(collection, settings, l.run)
}

func (im *importer) nothingStored(err error) error {
	if im.dryRun {
		return err
	}
	return advise(err, "This run stored no records from the file.")
}

// into runs fill on a collection. If it made the collection and fill leaves it empty, it drops it
// again, since its settings could stand in the way of the corrected command.
func (im *importer) into(name string, settings []adapter.CollectionOption, fill func(*adapter.Collection) error) (err error) {
	if im.db == nil {
		if im.db, err = adapter.Open(im.dir); err != nil {
			return err
		}
	}
	existing, err := im.db.Collections()
	if err != nil {
		return err
	}
	isNew := !slices.Contains(existing, name)
	c, err := im.db.Collection(name, settings...)
	if errors.Is(err, plugin.ErrSettings) && !isNew {
		return advise(err, "Import into another with --collection, or first delete this one and its records:\n  %s", commandLine("drop", im.dir, name))
	} else if err != nil {
		return err
	}
	if err = fill(c); err != nil {
		if info, infoErr := c.Info(); isNew && infoErr == nil && info.Records == 0 {
			return errors.Join(err, im.db.Drop(context.WithoutCancel(im.cmd.Context()), name))
		}
		return err
	}
	if !slices.Contains(im.targets, c) {
		im.targets = append(im.targets, c)
	}
	return nil
}

// finishRows is the import's second phase.
func (im *importer) finishRows(c *adapter.Collection) error {
	info, err := c.Info()
	if err != nil || info.Waiting == 0 {
		return err
	}
	if im.noRows || info.Records > mostRowsOnImport {
		note(im.cmd, "The collection is ready to search. To build its %s, which searches do not need:\n  %s",
			count(info.Waiting, "distance row"), commandLine("rows", im.dir, info.Name))
		return nil
	}
	return buildRows(im.cmd, im.dir, c, info)
}
