package main

import (
	"strings"
	"testing"
)

func TestQueryJSON(t *testing.T) {
	sh := withDocuments(t)
	sh.same(sh.succeeds("query db --vector 0,0 --radius 10 --json").stdout, `{"matches":[`+
		`{"id":"a","distance":0,"text":"first","metadata":{"year":2019}},`+
		`{"id":"b","distance":5,"text":"=1+1","metadata":{"score":2,"tags":["x",null],"year":2021}},`+
		`{"id":"c","distance":10,"text":"","metadata":{}}]}`+"\n")
	sh.same(sh.succeeds("query db --vector 1,1 --radius 0 --json").stdout, `{"matches":[]}`+"\n")
}

func TestQueryLimits(t *testing.T) {
	sh := newShell(t)
	sh.piping(points(30)).succeeds("import db -")
	for flags, want := range map[string]int{"": 10, "-k 3": 3, "--radius 20": 21, "--radius 20 -k 10": 10, "--radius 0": 1, "--radius -1": 0} {
		if got := len(strings.Fields(sh.matchIDs("db --vector 0.5,1.5 " + flags))); got != want {
			t.Errorf("%q gave %d matches, want %d", flags, got, want)
		}
	}
}

func TestQueryForms(t *testing.T) {
	sh := withDocuments(t)
	for _, vector := range []string{"-1,9", "[-1, 9]", "-1 9", "tensor([-1., 9.])", " {-1.0e0,+9} ", "[-1.\n 9.]"} {
		sh.same(sh.matchIDs("db --vector", vector), "b c a")
	}
	sh.same(sh.matchIDs("db --id a"), "b c")
	sh.same(sh.matchIDs(`db --vector 0,0 -k 1 --where {"year":{"$gt":2020}}`), "b")
}

func TestQueryFile(t *testing.T) {
	sh := newShell(t)
	sh.save("a.csv", points(300))
	sh.succeeds("import db a.csv")
	answers := strings.Split(sh.matchIDs("db --file a.csv -k 1"), "\n")
	if len(answers) != 300 || answers[0] != "0" || answers[256] != "256" || answers[299] != "299" {
		t.Errorf("got %q", answers)
	}
	o := sh.piping("[2.5,1.5]\n[1,2,3]\n").failsWith("query db --file - -k 1", "stdin: line 2", "has 3", "have 2")
	sh.same(o.stdout, "stdin: line 1\nID  DISTANCE\n2   0\n\n")
}

func TestExplain(t *testing.T) {
	sh := withDocuments(t)
	const query = `query db --vector 0,0 --explain --where {"year":2019}`
	stats := decodeLines[jsonAnswer](sh, sh.succeeds(query+" --json").stdout)[0].Stats
	if stats == nil || stats.Samples != 3 || stats.Distances != 1 || stats.RuledOut.Filter != 2 {
		t.Errorf("got %+v", stats)
	}
	sh.mentions(strings.Join(strings.Fields(sh.succeeds(query).stdout), " "), "samples 3", "by the filter 2", "distances measured 1")
}

func TestBadQueries(t *testing.T) {
	sh := withDocuments(t)
	for flags, cause := range map[string]string{
		"":                              "one of --vector, --id and --file",
		"--id a --vector 1,2":           "one of --vector, --id and --file",
		"--id=":                         "--id is empty",
		"--id z":                        `"z": not found`,
		"--id a -k 0":                   "at least 1",
		"--id a --radius NaN":           "radius",
		"--id a --header":               "need --file",
		"--vector 1,,2":                 "coordinate 2",
		"--vector 1,1e39":               "coordinate 2",
		"--vector 1,NaN":                "NaN",
		"--vector 1,2,3":                "has 3 numbers and the collection's have 2",
		"--vector 1 2":                  `unexpected argument "2"`,
		`--id a --where {"a":{"$x":1}}`: "$x",
	} {
		sh.same(sh.failsWith("query db "+flags, cause).stdout, "")
	}
}
