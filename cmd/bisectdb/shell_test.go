package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
)

// A shell runs the command in process, in a directory of its own.
type shell struct {
	*testing.T
	ctx   context.Context
	stdin io.Reader
}

type outcome struct {
	status         int
	stdout, stderr string
}

func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	return shell{t, t.Context(), strings.NewReader("")}
}

func (sh shell) piping(text string) shell {
	sh.stdin = strings.NewReader(text)
	return sh
}

// exec runs a command line whose arguments are separated by spaces, and then any that hold spaces.
func (sh shell) exec(line string, more ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(sh.ctx, append(strings.Fields(line), more...), sh.stdin, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func (sh shell) succeeds(line string, more ...string) outcome {
	sh.Helper()
	o := sh.exec(line, more...)
	if o.status != 0 {
		sh.Fatalf("bisectdb %s: exit status %d\n%s", line, o.status, o.stderr)
	}
	return o
}

// failsWith requires a failure whose message has all the parts.
func (sh shell) failsWith(line string, parts ...string) outcome {
	sh.Helper()
	o := sh.exec(line)
	if o.status == 0 {
		sh.Fatalf("bisectdb %s succeeded\n%s%s", line, o.stdout, o.stderr)
	}
	sh.mentions(o.stderr, parts...)
	return o
}

func (sh shell) mentions(text string, parts ...string) {
	sh.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			sh.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (sh shell) same(got, want string) {
	sh.Helper()
	if got != want {
		sh.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (sh shell) check(err error) {
	sh.Helper()
	if err != nil {
		sh.Fatal(err)
	}
}

func (sh shell) save(name, content string) {
	sh.Helper()
	sh.check(os.WriteFile(name, []byte(content), 0o600))
}

func (sh shell) lacksFile(name string) {
	sh.Helper()
	if _, err := os.Stat(name); err == nil {
		sh.Errorf("%s was created", name)
	}
}

func (sh shell) infos(dir string) []adapter.Info {
	sh.Helper()
	return decodeLines[adapter.Info](sh, sh.succeeds("info --json "+dir).stdout)
}

func (sh shell) hasRecords(want int) {
	sh.Helper()
	got := 0
	for _, info := range sh.infos("db") {
		got += info.Records
	}
	if got != want {
		sh.Errorf("db has %d records, want %d", got, want)
	}
}

// matchIDs runs a query, and returns each answer's IDs on a line.
func (sh shell) matchIDs(line string, more ...string) string {
	sh.Helper()
	var lines []string
	for _, answer := range decodeLines[jsonAnswer](sh, sh.succeeds("query --json "+line, more...).stdout) {
		var ids []string
		for _, m := range answer.Matches {
			ids = append(ids, m.ID)
		}
		lines = append(lines, strings.Join(ids, " "))
	}
	return strings.Join(lines, "\n")
}

func decodeLines[T any](sh shell, text string) (values []T) {
	sh.Helper()
	for line := range strings.Lines(text) {
		var value T
		sh.check(json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

// points returns a table without IDs whose row i is the point (i + 0.5, 1.5).
func points(n int) string {
	var b strings.Builder
	b.WriteString("x,y\n")
	for i := range n {
		fmt.Fprintf(&b, "%d.5,1.5\n", i)
	}
	return b.String()
}

const documents = `{"id":"a","vector":[0.0,0.0],"text":"first","metadata":{"year":2019}}
{"id":"b","vector":[3.0,4.0],"text":"=1+1","metadata":{"score":2.0,"tags":["x",null],"year":2021}}
{"id":"c","vector":[6.0,8.0],"text":"","metadata":{}}
`

// withDocuments returns a shell whose store "db" holds the documents.
func withDocuments(t *testing.T) shell {
	sh := newShell(t)
	sh.piping(documents).succeeds("import db -")
	return sh
}

var sampleWords, _ = filepath.Abs("../../testdata/words.vec")
