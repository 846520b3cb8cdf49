package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/philippgille/chromem-go"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// overOneBatch is more records than a load commits at once.
const overOneBatch = 9000

func TestSampleWordsTwice(t *testing.T) {
	sh := newShell(t)
	for _, summary := range []string{"Imported 2,000 records", "2,000 records already imported"} {
		o := sh.succeeds("import words.db --metric cosine", sampleWords)
		sh.mentions(o.stderr, "ID: the word", summary)
		if o.stdout != "" || strings.ContainsAny(o.stderr, "\r\x1b") {
			t.Errorf("an import in a pipe printed %q and %q", o.stdout, o.stderr)
		}
		sh.same(sh.succeeds("query words.db --id king -k 2").stdout, "ID      DISTANCE\nprince  0.231694\nqueen   0.249221\n")
	}
	want := adapter.Info{Name: "default", Metric: plugin.Cosine, Dimension: 100, RowWidth: 16, Records: 2000}
	if got := sh.infos("words.db"); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFilesWithoutIDsAreNumberedOn(t *testing.T) {
	sh := newShell(t)
	sh.save("a.csv", points(2))
	sh.save("b.csv", "x,y\n7.5,1.5\n")
	sh.succeeds("import db a.csv")
	sh.succeeds("import db a.csv b.csv")
	sh.same(sh.matchIDs("db --vector 9,1"), "2 1 0")
}

func TestSummaryCountsRepeatedAndReplacedIDs(t *testing.T) {
	sh := withDocuments(t)
	o := sh.piping("id,x,y\na,1.5,1\nd,2.5,2\nd,3.5,3\nd,4.5,4\n").succeeds("import db -")
	sh.mentions(o.stderr, "1 record replaced", "2 repeated IDs", "now has 4")
	sh.mentions(sh.succeeds("get db d").stdout, "[4.5, 4]")
}

func TestFileFlags(t *testing.T) {
	sh := newShell(t)
	sh.save("table", "7;1,500;2,250;hello\n8;3,500;4,250;there\n")
	sh.succeeds("import a table --format csv --no-header --decimal-comma --id-column 1 --vector-columns 2-3 --text-column 4")
	sh.same(sh.succeeds("get a 7 --json").stdout, `{"id":"7","vector":[1.5,2.25],"text":"hello","metadata":{}}`+"\n")

	sh.save("vectors.csv", "5,6\n1.5,2\n3.5,4\n")
	sh.save("ids.txt", "p\nq\n")
	sh.save("about.jsonl", `{"n":1}`+"\n"+`{"n":2}`)
	sh.succeeds("import b vectors.csv --header --ids ids.txt --metadata about.jsonl")
	sh.same(sh.succeeds("get b q --json").stdout, `{"id":"q","vector":[3.5,4.0],"text":"","metadata":{"n":2}}`+"\n")
	sh.failsWith("import b vectors.csv table --ids ids.txt", "one at a time")
}

func TestDryRunWritesNothing(t *testing.T) {
	sh := newShell(t)
	o := sh.piping(documents).succeeds("import db - --dry-run")
	sh.mentions(o.stdout, "jsonl", `"vector"`, "[3, 4]", "first")
	sh.lacksFile("db")
}

func TestMistakenImportCreatesNothing(t *testing.T) {
	sh := newShell(t)
	sh.save("a.csv", points(3))
	sh.save("doubtful.csv", "1,0.5,0.25\n2,0.75,0.5\n3,0.25,0.125\n4,0.5,0.5\n")
	sh.failsWith("import db a.csv missing.csv", "missing.csv")
	sh.failsWith("import db a.csv --metric euclid", "euclid", "cosine")
	sh.failsWith("import db a.csv --row-width 0", "--row-width")
	sh.failsWith("import db doubtful.csv", "--id-column 1")
	sh.failsWith("import db - -", "only once")
	sh.failsWith("import a.csv", "FILE is missing")
	sh.failsWith("import db a.csv --collection=", "--collection is empty")
	sh.lacksFile("db")
}

func TestFailedImportLeavesNoCollectionInTheWay(t *testing.T) {
	sh := newShell(t)
	sh.save("docs.jsonl", documents)
	sh.failsWith("import db docs.jsonl --metric cosine", "docs.jsonl: line 1", "zero", "no records")
	sh.succeeds("import db docs.jsonl --metric dot")
	sh.failsWith("import db docs.jsonl --metric l2", "its metric is dot", "bisectdb drop db --collection default")
	sh.piping(points(1)+"1.5,oops\n").failsWith("import db - --vector-columns x,y", "line 3")
	sh.same(sh.succeeds("export db -").stdout, documents)
}

func TestLateBadLineInFileWithoutIDsStoresNothing(t *testing.T) {
	for bad, cause := range map[string]string{"1.5,?": `column 2 ("y")`, "0,0": "zero"} {
		sh := newShell(t)
		sh.save("a.csv", points(overOneBatch)+bad+"\n")
		sh.failsWith("import db a.csv --metric cosine", "a.csv: line 9002", cause, "no records", "--skip-bad")
		sh.hasRecords(0)
	}
}

func TestLateBadLineInStreamSaysHowToGoOn(t *testing.T) {
	sh := newShell(t)
	sh.piping(points(overOneBatch)+"1.5,?\n").failsWith("import db -", "stdin: line 9002", "first 8,000 records", "--skip-first 8000")
	sh.piping(points(overOneBatch + 1)).succeeds("import db - --skip-first 8000 --no-rows")
	sh.hasRecords(overOneBatch + 1)
	sh.mentions(sh.succeeds("get db 8000").stdout, "[8000.5, 1.5]")
}

func TestEmptyFileFailsUnlessOthersHaveRecords(t *testing.T) {
	sh := newShell(t)
	sh.save("empty.csv", "x,y\n")
	sh.save("a.csv", points(2))
	sh.failsWith("import db empty.csv - --metric cosine", "stdin has no records")
	sh.mentions(sh.succeeds("import db empty.csv a.csv empty.csv --metric l2").stderr, "empty.csv has no records")
	sh.hasRecords(2)
	sh.failsWith("query db --file empty.csv", "no records")
	sh.save("bad.csv", "x,y\n1.5,oops\n")
	sh.failsWith("import db a.csv bad.csv --vector-columns x,y --skip-bad --dry-run", "bad.csv: every row is bad")
	sh.failsWith("import db empty.csv --dry-run", "empty.csv has no records")
	sh.mentions(sh.succeeds("import db a.csv empty.csv --dry-run").stderr, "empty.csv has no records")
}

func TestSkipBad(t *testing.T) {
	sh := newShell(t)
	sh.save("a.csv", "id,x,y\na,1.5,2\nb,?,2\nc,0,0\nd,2.5,1\n")
	o := sh.succeeds("import db a.csv --skip-bad --metric cosine")
	sh.mentions(o.stderr, "a.csv: line 3, column 2", "a.csv: line 4", "2 bad rows left out")
	sh.same(sh.matchIDs("db --vector 1,0"), "d a")
	sh.piping("[1,2,3]\n[4,5,6]\n").failsWith("import db - --skip-bad", "every row is bad")
}

// An interruption is a reader that cancels a context, as Ctrl-C would, and then blocks.
type interruption struct {
	cancel context.CancelFunc
	until  context.Context
}

func (i interruption) Read([]byte) (int, error) {
	i.cancel()
	<-i.until.Done()
	return 0, io.EOF
}

func TestInterruptedStreamCountsItsBadRows(t *testing.T) {
	sh := newShell(t)
	// The padding is more than the reader looks ahead.
	text := strings.Replace(points(overOneBatch), "\n5000.5,", "\n?,", 1) + strings.Repeat("\n", 4<<20)
	interrupted := sh
	ctx, cancel := context.WithCancel(t.Context())
	interrupted.ctx, interrupted.stdin = ctx, io.MultiReader(strings.NewReader(text), interruption{cancel, t.Context()})
	o := interrupted.failsWith("import db - --skip-bad", "interrupted", "first 8,000 records", "--skip-first 8001")
	if o.status != exitInterrupted {
		t.Errorf("exit status %d", o.status)
	}
}

// A writerFunc lets a test act on what the command prints.
type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestInterruptedFileCarriesOn(t *testing.T) {
	sh := newShell(t)
	sh.save("a.csv", strings.Replace(points(overOneBatch), "\n8500.5,", "\n?,", 1))
	const line = "import db a.csv --skip-bad --no-rows"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stderr string
	run(ctx, strings.Fields(line), nil, io.Discard, writerFunc(func(text string) {
		if stderr += text; strings.HasPrefix(text, "left out") {
			cancel()
		}
	}))
	sh.mentions(stderr, "interrupted", "first 8,000 records", "same command")
	sh.mentions(sh.succeeds(line).stderr, "Imported 999 records", "8,000 records already")
	sh.hasRecords(overOneBatch - 1)
}

func TestRowsCanWait(t *testing.T) {
	sh := newShell(t)
	sh.mentions(sh.succeeds("import --no-rows --row-width 4 -c words", "my db", sampleWords).stderr, "bisectdb rows 'my db' --collection words")
	sh.same(sh.succeeds("info", "my db").stdout,
		"COLLECTION  RECORDS  DIMENSION  METRIC  ROW WIDTH  WAITING\nwords       2000     100        l2      4          2000\n")
	sh.mentions(sh.succeeds("rows -c words", "my db").stderr, "Built 2,000 distance rows")
	sh.mentions(sh.succeeds("info --json", "my db").stdout, `"waiting":0`)
}

func TestFullTable(t *testing.T) {
	sh := newShell(t)
	sh.piping(documents).succeeds("import db - --row-width all")
	sh.mentions(sh.succeeds("info db").stdout, " all ")
	sh.mentions(sh.succeeds("info db --json").stdout, `"row_width":"all"`, `"waiting":0`)
	sh.same(sh.matchIDs("db --id c"), "b a")
	sh.piping(points(adapter.MaxAllRowsRecords+1)).failsWith("import db - -c big --row-width all",
		"default row width", "first 16,000 records", "bisectdb drop db --collection big")
}

func TestChromemKeepsItsCollections(t *testing.T) {
	sh := newShell(t)
	source, err := chromem.NewPersistentDB("chromem", false)
	sh.check(err)
	for name, vector := range map[string][]float32{"notes": {1, 0}, "mail": {0, 1, 0}} {
		c, err := source.CreateCollection(name, nil, nil)
		sh.check(err)
		sh.check(c.AddDocument(t.Context(), chromem.Document{ID: name + "1", Embedding: vector, Content: "hello"}))
	}
	sh.check(source.ExportToFile("backup.gob.gz", true, ""))
	for _, path := range []string{"chromem", "backup.gob.gz"} {
		dir := path + ".db"
		sh.succeeds("import", dir, path)
		sh.same(fmt.Sprint(sh.infos(dir)), "[{mail cosine 3 16 1 0} {notes cosine 2 16 1 0}]")
		sh.failsWith("import -c both "+dir+" "+path, "--from-collection")
		sh.succeeds("import -c other --from-collection mail --metric dot", dir, path)
		sh.same(sh.succeeds("query -c other --vector 0,2,0", dir).stdout, "ID     DISTANCE  TEXT\nmail1  -2        hello\n")
	}
}
