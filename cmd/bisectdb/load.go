package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// errNoRecords is a failure, since an empty file usually means that whatever wrote it failed.
var errNoRecords = errors.New("no records")

// A load takes one file into one collection.
type load struct {
	*importer
	reader     *flatfile.Reader
	path       string
	name       string // of the file, for messages
	collection string

	bar      progress
	rows     int   // read so far, after those of --skip-first
	leftOut  []int // which of them were bad, counted from 0
	numbered bool  // some had no ID
}

// preview shows what an import would make of the file.
func (l *load) preview() error {
	const shown = 5
	w := l.cmd.OutOrStdout()
	fmt.Fprintln(w, printable(fmt.Sprintf("%s: %s", l.name, l.reader.Mapping())))
	l.bar = silentProgress(l.cmd)
	var records []plugin.Record
	for record, err := range l.records(l.cmd.Context()) {
		if err != nil {
			return errors.Join(printRecords(w, records), err)
		}
		record.Text = brief(record.Text)
		if records = append(records, record); len(records) == shown {
			break
		}
	}
	note(l.cmd, "Dry run: nothing is written to collection %q.", l.collection)
	if len(records) == 0 {
		return l.checkEmpty()
	}
	return printRecords(w, records)
}

// checkEmpty returns the failure, if it is one, of a file that has given no records.
func (l *load) checkEmpty() error {
	switch {
	case len(l.leftOut) > 0:
		return fmt.Errorf("%s: every row is bad", l.name)
	case l.reader.Mapping().Format == flatfile.Chromem: // whose empty collections are worth keeping
		return nil
	}
	return fmt.Errorf("%s has %w", l.name, errNoRecords)
}

func (l *load) run(c *adapter.Collection) error {
	info, err := c.Info()
	if err != nil {
		return err
	}
	loaded, resumable, err := l.store(c, info)
	if err == nil && loaded.Stored+loaded.Resumed == 0 {
		if err = l.checkEmpty(); errors.Is(err, errNoRecords) {
			return err
		}
	}
	if err != nil {
		return l.explain(err, loaded, resumable)
	}
	return l.summarise(c, loaded)
}

// store loads the file. When it returns, the rehearsal has ended and no bar is on the screen.
func (l *load) store(c *adapter.Collection, info adapter.Info) (loaded adapter.Loaded, resumable bool, err error) {
	ctx, stopRehearsal := context.WithCancel(l.cmd.Context())
	rehearsal := l.startRehearsal(ctx, info)
	defer func() {
		stopRehearsal()
		_ = rehearsal.Wait() // the load has its failure, or an earlier one
	}()
	source, err := l.describe(info)
	if err != nil {
		return loaded, false, err
	}
	source.Records = func(yield func(plugin.Record, error) bool) {
		if flaw := rehearsal.Wait(); flaw != nil { // only now, so that the index trains meanwhile
			yield(plugin.Record{}, flaw)
			return
		}
		l.startBar("import")
		l.records(ctx)(yield)
		l.bar.wait("building the index")
	}
	l.bar = silentProgress(l.cmd)
	loaded, err = c.Load(ctx, source)
	l.bar.stop()
	return loaded, source.Name != "", err
}

// describe returns a source that lacks only its records. Its name and preview may each take a pass
// over the file.
func (l *load) describe(info adapter.Info) (source adapter.Source, err error) {
	source.Reject = l.reject
	var previewing sync.WaitGroup
	if info.Records == 0 && l.skipFirst == 0 { // or it would go unused, or show rows that are passed over
		previewing.Go(func() { source.Preview = l.reader.Preview() })
	}
	name, err := l.reader.Fingerprint()
	previewing.Wait()
	if source.Name = name; name != "" && l.skipFirst > 0 {
		source.Name += fmt.Sprint(" from ", l.skipFirst)
	}
	return source, err
}

// startRehearsal reads a file without IDs to its end, which must come before any of it is stored. Were
// a bad line found halfway, the corrected file would be a new import, and its first half would go in twice.
func (l *load) startRehearsal(ctx context.Context, info adapter.Info) *errgroup.Group {
	rehearsal := &errgroup.Group{}
	_, size := l.reader.Progress() // 0 for a stream, which cannot be read twice
	if size > 0 && l.reader.Mapping().ID == "" && !l.skipBad {
		trial := *l // which gets a reader, a bar and counts of its own
		rehearsal.Go(func() error { return trial.rehearse(ctx, info) })
	}
	return rehearsal
}

func (l *load) rehearse(ctx context.Context, info adapter.Info) (err error) {
	if l.reader, err = flatfile.Open(l.path, l.file); err != nil {
		return err
	}
	defer l.reader.Close()
	l.startBar("check")
	defer l.bar.stop()
	for record, err := range l.records(ctx) {
		if err != nil {
			return err
		}
		info.Dimension = cmp.Or(info.Dimension, len(record.Vector))
		if err := bisect.CheckVector(info.Metric, info.Dimension, record.Vector); err != nil {
			return l.reject(err)
		}
	}
	return nil
}

func (l *load) startBar(label string) {
	_, total := l.reader.Progress()
	l.bar = startProgress(l.cmd, label, total).inBytes()
}

// records yields the file's records, less those that the flags leave out.
func (l *load) records(ctx context.Context) iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		skip := l.skipFirst
		for record, err := range l.reader.Records() {
			done, _ := l.reader.Progress()
			l.bar.SetCurrent(done)
			err = cmp.Or(ctx.Err(), err)
			if _, badRow := errors.AsType[*flatfile.RowError](err); err == nil || badRow {
				if skip > 0 {
					skip--
					continue
				}
				l.rows++
				if !badRow {
					l.numbered = l.numbered || record.ID == ""
				} else if err = l.leaveOut(err); err == nil {
					continue
				}
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// reject deals with a record that was read but cannot be stored.
func (l *load) reject(err error) error {
	return l.leaveOut(&flatfile.RowError{Position: l.reader.Position(), Err: err})
}

// leaveOut reports the current row as bad, and returns nil if the import may go on without it.
func (l *load) leaveOut(err error) error {
	if !l.skipBad {
		return err
	}
	l.leftOut = append(l.leftOut, l.rows-1)
	l.bar.note("left out: %v", err)
	return nil
}

// explain adds to a failure how much of the file went in, and how to go on from there.
func (l *load) explain(err error, loaded adapter.Loaded, resumable bool) error {
	if _, badRow := errors.AsType[*flatfile.RowError](err); badRow {
		err = advise(err, "Correct the row, or leave out bad rows with --skip-bad.")
	}
	stored := loaded.Stored + loaded.Resumed
	if stored == 0 {
		return l.nothingStored(err)
	}
	err = advise(err, "Stored in collection %q: the first %s of %s.", l.collection, count(stored, "record"), l.name)
	switch {
	case resumable && errors.Is(err, context.Canceled):
		return advise(err, "Run the same command to carry on.")
	case errors.Is(err, plugin.ErrSettings): // the full table has no more room
		return advise(err, "To start again, first delete the collection and its records:\n  %s", commandLine("drop", l.dir, l.collection))
	case !l.numbered:
		return advise(err, "Importing them again will replace them, and duplicate nothing.")
	}
	rows := stored
	for _, bad := range l.leftOut {
		if bad < rows {
			rows++
		}
	}
	again := "reading standard input again"
	if l.path != standardStream {
		again = "importing an edited file"
	}
	return advise(err, "Records without IDs would go in twice by %s: add --skip-first %d when you do.", again, int(l.skipFirst)+rows)
}

func (l *load) summarise(c *adapter.Collection, loaded adapter.Loaded) error {
	info, err := c.Info()
	if err != nil {
		return err
	}
	var summary strings.Builder
	fmt.Fprintf(&summary, "Imported %s into collection %q, which now has %s (dimension %d, %s).",
		count(loaded.Stored, "record"), info.Name, humanize.Comma(int64(info.Records)), info.Dimension, info.Metric)
	detail := func(n int, noun, format string) {
		if n > 0 {
			fmt.Fprintf(&summary, "\n  "+format, count(n, noun))
		}
	}
	detail(loaded.Resumed, "record", "%s already imported by an earlier run")
	detail(loaded.Replaced, "record", "%s replaced, having the same ID as one stored before")
	detail(loaded.Repeated, "repeated ID", "%s within the file; the last record of each is kept")
	if l.numbered {
		detail(len(l.leftOut), "bad row", "%s left out; import corrections from a separate file, or the rest goes in twice")
	} else {
		detail(len(l.leftOut), "bad row", "%s left out")
	}
	note(l.cmd, "%s", &summary)
	return nil
}
