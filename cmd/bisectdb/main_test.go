package main

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyImportCreates(t *testing.T) {
	sh := withDocuments(t)
	for _, line := range []string{"info DIR", "query DIR --id a", "get DIR a", "export DIR out.jsonl", "delete DIR a", "rows DIR", "distance DIR a b", "threshold DIR a", "drop DIR"} {
		sh.failsWith(strings.Replace(line, "DIR", "typo -c default", 1), `"typo"`, "not found")
		sh.failsWith(strings.Replace(line, "DIR", "db -c typo", 1), `"typo"`, "not found")
	}
	sh.lacksFile("typo")
	sh.lacksFile("out.jsonl")
	if infos := sh.infos("db"); len(infos) != 1 {
		t.Errorf("the collections are %+v", infos)
	}
}

func TestExportRoundTrips(t *testing.T) {
	sh := withDocuments(t)
	for _, name := range []string{"out.jsonl", "out.csv.gz", "out.parquet"} {
		sh.mentions(sh.succeeds("export db", name).stderr, "3 records")
		sh.succeeds("import db -c", name, name)
		sh.same(sh.succeeds("export db - -c", name).stdout, documents)
	}
	sh.mentions(sh.succeeds(`export db out.npy --where {"year":{"$exists":true}}`).stderr, "2 records", "out.ids.txt")
	sh.succeeds("import db out.npy --ids out.ids.txt -c npy")
	sh.same(sh.matchIDs("db -c npy --vector 9,9"), "b a")
	sh.failsWith("export db out.xlsx", ".parquet")
	sh.lacksFile("out.xlsx")
}

func TestGet(t *testing.T) {
	sh := withDocuments(t)
	sh.same(sh.succeeds("get db a b c --json").stdout, documents)
	o := sh.failsWith("get db z a", `"z": not found`)
	sh.same(o.stdout, "ID  VECTOR  TEXT   METADATA\na   [0, 0]  first  {\"year\":2019}\n")
}

func TestDistanceAndThreshold(t *testing.T) {
	sh := withDocuments(t)
	sh.same(sh.succeeds("distance db a c").stdout, "10\n")
	sh.same(sh.succeeds("threshold db a").stdout, "2.5\n")
	sh.failsWith("distance db a z", `"z": not found`)
}

func TestDeleteAndDrop(t *testing.T) {
	sh := withDocuments(t)
	sh.failsWith("delete db", "either IDs or --where")
	sh.failsWith(`delete db a --where {"year":2021}`, "either IDs or --where")
	sh.failsWith("delete db --where {}", "no condition")
	sh.failsWith("delete db --where=", "--where")
	sh.failsWith(`delete db --where {"year":2019} --where {"year":2021}`, "once")
	sh.failsWith("drop db", "--collection")
	sh.hasRecords(3)

	sh.mentions(sh.succeeds("delete db c c z").stderr, "Deleted 1 record.", "Not found: 1 ID.")
	sh.mentions(sh.succeeds(`delete db --where {"year":2019}`).stderr, "Deleted 1 record.")
	sh.same(sh.matchIDs("db --vector 0,0"), "b")
	sh.succeeds("drop db -c default")
	sh.same(sh.succeeds("info db").stdout, "")
}

func TestStoredTextCannotActOnTheTerminal(t *testing.T) {
	const text, escaped = "\x1b[2J\u009b1m\r\u202e", `\u001b[2J\u009b1m\u000d\u202e`
	sh := newShell(t)
	name := "file" + text + ".jsonl"
	if os.WriteFile(name, nil, 0o600) != nil { // Windows has no such names
		name = "file.jsonl"
	}
	sh.save(name, strings.ReplaceAll(`{"id":"T","vector":[1,2],"text":"T","metadata":{"T":"T"}}`, "T", escaped))
	for _, args := range [][]string{
		{"import", "db", name, "--dry-run"}, {"import", "db", name}, {"info", "db"}, {"info", "db", "--json"},
		{"query", "db", "--file", name}, {"query", "db", "--file", name, "--json"},
		{"get", "db", text}, {"get", "db", text, "--json"},
	} {
		o := sh.succeeds("-c", append([]string{text}, args...)...)
		if all := o.stdout + o.stderr; strings.ContainsAny(all, "\x1b\u009b\r\u202e") || !strings.Contains(all, `[2J\u009b1m`) {
			t.Errorf("%q printed %q", args, all)
		}
	}
	sh.same(sh.matchIDs("db --vector 1,2 -c", text), text)
}

func TestEverySubcommandHasExamples(t *testing.T) {
	sh := newShell(t)
	for _, cmd := range newRootCommand().Commands() {
		sh.mentions(sh.succeeds(cmd.Name()+" --help").stdout, "Examples:", "bisectdb "+cmd.Name()+" ")
	}
	sh.failsWith("improt db a.csv", "Did you mean", "import")
}

func TestVersion(t *testing.T) {
	sh := newShell(t)
	sh.mentions(sh.succeeds("--version").stdout, "bisectdb version ")
}
