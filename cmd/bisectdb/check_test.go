package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
)

// onlyFile returns the one file of the store db that matches a pattern and holds some text.
func (sh shell) onlyFile(pattern, text string) (path string, data []byte) {
	sh.Helper()
	paths, _ := filepath.Glob(filepath.Join("db", "badger-*", pattern))
	for _, path := range paths {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			return path, data
		}
	}
	sh.Fatalf("none of %q holds %q", paths, text)
	return "", nil
}

func TestCheckAndRepair(t *testing.T) {
	sh := withDocuments(t)
	sh.save("long.jsonl", `{"id":"long","vector":[1,1],"text":"`+strings.Repeat("word ", 100)+`"}`)
	sh.succeeds("import db long.jsonl")
	sh.mentions(sh.succeeds("check db").stderr, "4 records", "nothing wrong")
	sh.mentions(sh.succeeds("check db --repair").stderr, "4 records", "nothing wrong")

	path, data := sh.onlyFile("*.vlog", "word word")
	sh.save(path, strings.Replace(string(data), "word", "wore", 1))
	sh.same(sh.failsWith("check db", "1 problem", "--repair").stdout, `damaged: collection "default", record "long": the record is damaged`+"\n")
	sh.failsWith("backup db out", "corrupt")
	sh.lacksFile("out")
	o := sh.succeeds("check db --repair")
	sh.mentions(o.stdout, `lost: collection "default", record "long"`)
	sh.mentions(o.stderr, "Kept 3 records and lost 1", "damaged-1")
	sh.same(sh.succeeds("export db -").stdout, documents)

	path, _ = sh.onlyFile("MANIFEST", "")
	sh.check(os.Remove(path))
	report := decodeLines[adapter.Report](sh, sh.failsWith("check db --json").stdout)[0]
	sh.mentions(report.Damage[0].Problem, "MANIFEST is missing")
	sh.mentions(sh.succeeds("check db --repair").stderr, "Kept 3 records and lost 0")
	sh.same(sh.succeeds("export db -").stdout, documents)
}

func TestCompact(t *testing.T) {
	sh := withDocuments(t)
	sh.save("long.jsonl", `{"id":"long","vector":[1,1],"text":"`+strings.Repeat("word ", 100_000)+`"}`)
	sh.succeeds("import db long.jsonl")
	sh.succeeds("delete db long")
	sh.mentions(sh.succeeds("compact db").stderr, "Compacted the store from 50")
	if size := directoryBytes("db"); size > 10_000 {
		t.Errorf("the store still takes %d bytes", size)
	}
	sh.same(sh.succeeds("export db -").stdout, documents)
}

func TestBackupAndRestore(t *testing.T) {
	sh := withDocuments(t)
	sh.succeeds("backup db out")
	sh.succeeds("restore copy out")
	sh.same(sh.succeeds("export copy -").stdout, documents)
	sh.failsWith("restore copy out", "never overwrites")
	sh.failsWith("backup db copy", "not a regular file")

	backup := sh.succeeds("backup db -").stdout
	sh.piping(backup).succeeds("restore piped -")
	sh.same(sh.succeeds("export piped -").stdout, documents)
	sh.piping(backup[:len(backup)-1]).failsWith("restore short -", "cut short")
	sh.piping(documents).failsWith("restore short -", "not a bisectdb backup")
	interrupted := sh
	ctx, cancel := context.WithCancel(t.Context())
	interrupted.ctx, interrupted.stdin = ctx, io.MultiReader(strings.NewReader(backup[:len(backup)/2]), interruption{cancel, t.Context()})
	interrupted.failsWith("restore short -", "interrupted")
	sh.lacksFile("short")
}

func TestWholeStoreCommandsCreateNothingAndTakeNoCollection(t *testing.T) {
	sh := withDocuments(t)
	for _, line := range []string{"check DIR", "check DIR --repair", "compact DIR", "backup DIR out"} {
		sh.failsWith(strings.Replace(line, "DIR", "typo", 1), `"typo"`, "not found")
		sh.failsWith(strings.Replace(line, "DIR", "db -c default", 1), "whole store")
	}
	sh.lacksFile("typo")
	sh.lacksFile("out")
}
