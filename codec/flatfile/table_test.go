package flatfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,x,y\nкот,0.5,-1\n007,2,1500\n"
	for name, content := range map[string]string{
		"clean.csv":         clean,
		"unnamed":           clean,
		"zipped.csv.gz":     gzipped(clean),
		"bom.csv":           "\ufeff" + clean,
		"utf16.txt":         must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))),
		"crlf.csv":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr.csv":            strings.ReplaceAll(clean, "\n", "\r"),
		"unfinished.csv":    strings.TrimSpace(clean),
		"semicolons.csv":    "id;x;y\nкот;0,5;-1\n007;2,0;1500\n",
		"quoted-commas.csv": "id,x,y\nкот,\"0,5\",-1\n007,2,1500\n",
		"sep.csv":           "sep=|\n" + strings.ReplaceAll(clean, ",", "|"),
		"spaces.txt":        "id   x    y\nкот  0.5  -1 \n007  2\t1500\n",
		"blank.csv":         "\n\nid,x,y\n\nкот,0.5,-1\n,,\n  \n007,2,1500\n,,\n",
		"title.csv":         "My vectors\nExported,today\n\n" + clean,
		"wide-title.csv":    "My vectors,,\n" + clean,
		"comments.csv":      "# made by me, on a Monday, at 5\nid,x,y\nкот,0.5,-1\n# the rest\n007,2,1500\n",
		"savetxt.csv":       "# " + clean,
		"fence.csv":         "```csv\n" + clean + "```\n",
		"padded.csv":        " ID , x , y \n \"кот\" , 0.5 , -1 \n007 ,  2,1500\n",
		"trailing.csv":      strings.ReplaceAll(clean, "\n", ",\n"),
		"scientific.csv":    "id,x,y\nкот,5E-1,−1.\n007,+2,1.5e+03\n",
		"pandas.csv":        ",id,0,1\n0,кот,0.5,-1\n1,007,2,1500\n",
		"pandas-twice.csv":  "Unnamed: 0,id,x,y\n0,кот,0.5,-1\n1,007,2,1500\n",
		"reordered.csv":     "d10,d9,id\n-1,0.5,кот\n1500,2,007\n",
		"joined.csv":        "id,x,y\nкот,0.5,-1\nid,x,y\n007,2,1500\n",
		"list.csv":          "id,Embedding\nкот,\"[0.5, -1]\"\n007,\"[2, 1500]\"\n",
		"numpy.csv":         "id,e\nкот,\"[ 0.5\n -1. ]\"\n007,[2.0e+00 1.5e+03]\n",
		"numpy2.csv":        "id,e\nкот,\"[np.float32(0.5), np.float32(-1.0)]\"\n007,\"array([2., 1500.], dtype=float32)\"\n",
		"postgres.csv":      "id,v\nкот,\"{0.5,-1}\"\n007,\"{2,1500}\"\n",
		"unquoted.csv":      "id,vector\nкот,[0.5, -1]\n007,[2,1500]\n",
		"bare.csv":          "id,vector\nкот,0.5 -1\n007,2 1500\n",
	} {
		fileCase{name: name, content: content, want: "кот[0.5 -1] 007[2 1500]"}.run(t)
	}
}

func TestTableColumns(t *testing.T) {
	for _, c := range []fileCase{
		{name: "empty.csv"},
		{name: "header-only.csv", content: "id,x,y\n"},
		{name: "r.csv", content: "V1,V2\na,0.5,1\nb,2,3\n", want: "a[0.5 1] b[2 3]"},
		{name: "no-header.csv", content: "1,2,3\n4,5,6\n", want: "[1 2 3] [4 5 6]"},
		{name: "semicolons.csv", content: "1,5;2,5\n", want: "[1.5 2.5]"},
		{name: "spaced-commas.txt", content: "1,5 2,5\n", want: "[1.5 2.5]"},
		{name: "bare-list.tsv", content: "7\t0.5,0.25,1\n", want: `[0.5 0.25 1]{"column1":7}`},
		{name: "one-counting-row.csv", content: "0,1,2\n", want: "[0 1 2]"},
		{name: "named-range.csv", content: ",0,1,2\na,4,5,6\n", opts: Options{VectorColumns: "1-2"}, want: `a[5 6]{"0":4}`},
		{name: "positional-range.csv", content: ",0,1,2\na,4,5,6\n", opts: Options{VectorColumns: "2-4"}, want: "a[4 5 6]"},
		{name: "one-row.csv", content: "0.5,2", want: "[0.5 2]"},
		{name: "one-column.csv", content: "0.5\n2\n", want: "[0.5] [2]"},
		{name: "spaces.txt", content: "1 2\n3 4\n", want: "[1 2] [3 4]"},
		{name: "counting.csv", content: "0,1,2\n0.5,1,2\n", want: "[0.5 1 2]"},
		{name: "counting-data.csv", content: "0,1\n3,4\n", opts: Options{Header: NoHeader}, want: "[0 1] [3 4]"},
		{name: "years.csv", content: "2019,2020\n3,4\n", opts: Options{Header: WithHeader}, want: "[3 4]"},
		{name: "labels.csv", content: "ID,a,b,Label,class,target,user_id\n1e5,1,2,3,4,5.5,9\n",
			want: `1e5[1 2]{"Label":3,"class":4,"target":5.5,"user_id":9}`},
		{name: "shapes.csv", content: "a,one long line,0.5,1,R\nb,another long line,2,3,R\n",
			want: `a[0.5 1]"one long line"{"column5":"R"} b[2 3]"another long line"{"column5":"R"}`},
		{name: "repeated-key.csv", content: "doc_id,vec\n1,[1]\n1,[2]\n", want: `[1]{"doc_id":1} [2]{"doc_id":1}`},
		{name: "unique-key.csv", content: "movieId,vec\n1,[1]\n2,[2]\n", want: `1[1] 2[2]`},
		{name: "types.csv", content: "vec,zip,ok,n,gap\n[1],007,TRUE,2.0,\n", want: `[1]{"n":2.0,"ok":true,"zip":"007"}`},
		{name: "same-names.csv", content: "vec,n,n\n[1],1,2\n", want: `[1]{"n":1,"n.1":2}`},
		{name: "stray-quote.tsv", content: "id\ttext\tvec\na\t\"Hi\" I said\t[1]\nb\t5\" nail\t[2]\n", want: `a[1]"\"Hi\" I said" b[2]"5\" nail"`},
		{name: "flags.csv", content: "a,b,c,d,e\n1,2,3,4,5\n", opts: Options{IDColumn: "E", TextColumn: "1", VectorColumns: "d,b-3"}, want: `5[4 2 3]"1"`},
		{name: "open-range.csv", content: "1,0.5,2\n2,1,3\n", opts: Options{IDColumn: "1", VectorColumns: "2-"}, want: "1[0.5 2] 2[1 3]"},
		{name: "no-id.csv", content: "id,x\n4,2\n", opts: Options{IDColumn: None}, want: `[2]{"id":4}`},
		{name: "comma.tsv", content: "1,234\t5,678\n", opts: Options{DecimalComma: true}, want: "[1.234 5.678]"},
		{name: "comma.csv", content: "x,y,z\n1,5,\"2,5\"\n", opts: Options{DecimalComma: true}, want: "[1 5 2.5]"},
		{name: "named-index.csv", content: "item,0,1,2\n7,0.5,1,2\n", opts: Options{IDColumn: "item"}, want: "7[0.5 1 2]"},
		{name: "point.csv", content: "1.234;5\n", opts: Options{DecimalPoint: true}, want: "[1.234 5]"},
		{name: "sure-point.csv", content: "1.234;0.5\n", want: "[1.234 0.5]"},
		{name: "grouped-metadata.csv", content: "x;label\n0,5;1.234\n", want: `[0.5]{"label":"1.234"}`},
		{name: "total-as-word.csv", content: "id,x,y\nTotal,1,2\nb,3,4\n", want: "Total[1 2] b[3 4]"},
		{name: "code.tsv", content: "text\tvec\n\"if a {\n\tb }\"\t[1]\n", want: `[1]"if a {\n\tb }"`},

		{name: "unquoted.tsv", content: "id\ttext\tvec\na\t\"Stop.\t[1]\nb\tGo.\t[2]\nc\tNow.\"\t[3]\n", fails: []string{"line 2, column 2", "later row"}},
		{name: "totals.csv", content: "id,x,y\na,1,2\nb,3,4\nTotal,4,6\n,,\n", fails: []string{"line 4", "totals"}},
		{name: "grouped.csv", content: "x;y\n1.234;2,5\n", fails: []string{`"1.234" has a point`}},
		{name: "gap.csv", content: "x,y\n1,2\n3,\n", fails: []string{`line 3, column 2 ("y")`, "missing"}},
		{name: "mark.csv", content: "1,?,3\n4,5,6\n", fails: []string{"line 1, column 2", `"?"`}},
		{name: "all-gaps.csv", content: "x,y,z\n1,,2\n3,,4\n", fails: []string{"line 2, column 2"}},
		{name: "last-unknown.csv", content: "1,2,?\n3,4,?\n", fails: []string{"line 1, column 3"}},
		{name: "last-empty.csv", content: "x,y,z\n1,2,\n", fails: []string{"line 2, column 3"}},
		{name: "units.csv", content: "x,y\n1,5%\n3,6%\n", fails: []string{"line 2, column 2", `"5%"`}},
		{name: "large.csv", content: "x,y\n1,1e39\n", fails: []string{"too large"}},
		{name: "short-first.csv", content: "1,2\n4,5,6\n7,8,9\n", fails: []string{"line 1", "2 cells"}},
		{name: "long.csv", content: "x,y\n1,2\n1,2\n4,5,6\n", fails: []string{"line 4", "3 cells"}},
		{name: "shortened.csv", content: "id,e\na,[0.1 0.2 ... 0.9]\n", fails: []string{"line 2", "shortened"}},
		{name: "commas-in-cell.csv", content: "id;vector\na;[0,5 0,25]\n", fails: []string{"line 2", "decimal points"}},
		{name: "latin1.csv", content: "id,x,y\ncaf\xe9,1,2\n", fails: []string{"line 2, column 1", "UTF-8"}},
		{name: "open-quote.csv", content: "id,x\na,1\n\"b,2\n", fails: []string{"line 3", "never closed"}},
		{name: "prose.txt", content: "Dear reader,\nno vectors here.\n", fails: []string{"vector"}},
		{name: "zero.csv", content: "1,2\n", opts: Options{IDColumn: "0"}, fails: []string{"--id-column", "from 1"}},
		{name: "cut.csv.gz", content: gzipped(strings.Repeat("1.5,2.5\n", 9))[:24], fails: []string{"cut short"}},
		{name: "book.xlsx", content: "PK\x03\x04", fails: []string{"save it as CSV"}},
	} {
		c.run(t)
	}
}

func TestDoubtsNameTheirFlag(t *testing.T) {
	var classes strings.Builder
	for i := range 12 {
		fmt.Fprintf(&classes, "0.5,%d.25,%d\n", i, i%2)
	}
	for content, flag := range map[string]string{
		"1,0.5,0.25\n2,0.1,3\n5,1,1\n":  "--id-column 1 --vector-columns 2-3",
		"1000025,5,1\n1000012,4,4\n":    "--id-column 1",
		classes.String():                "--vector-columns 1-2",
		"7,title,0.5,0.25\n":            "--vector-columns 3-4",
		"0,1\n0.5,2\n":                  "--no-header",
		"0,1,2\n3,4,5\n":                "--no-header",
		"a,0,1\nb,0.5,0.5\n":            "--no-header",
		"year,d0,d1\n1999,0.5,1\n":      "--vector-columns 2-3",
		"x;y\n1.234;25\n900;12.500\n":   "--decimal-point",
		"id,title,year\na,Emma,1815\n":  "--vector-columns 3",
		"a,b\n[1 2],[3 4]\n":            "--vector-columns",
		"x\ty\n1,234\t12\n5,678\t100\n": "--decimal-comma",
	} {
		_, err := NewReader(strings.NewReader(content), "stdin", Options{})
		if wantError(t, err, flag); !errors.Is(err, ErrAmbiguous) {
			t.Errorf("%q: %v is not ErrAmbiguous", content, err)
		}
	}
}

func TestClassAfterWholeNumbersIsDoubted(t *testing.T) {
	var classes, coordinates strings.Builder
	for i := range 40 {
		fmt.Fprintf(&classes, "%d,%d,%d\n", i*7%11, i*5%13, i%2)
		fmt.Fprintf(&coordinates, "%d,%d,%d\n", i*7%11, i*5%13, i*3%7)
	}
	_, err := Open(save(t, "classes.csv", classes.String()), Options{})
	wantError(t, err, "column 3", "classes", "--vector-columns 1-2")
	if records := must(drain(Open(save(t, "coordinates.csv", coordinates.String()), Options{}))); len(records[0].Vector) != 3 {
		t.Errorf("got %v", records[0])
	}
}

func TestAnEmptyLastColumnIsReported(t *testing.T) {
	r := must(NewReader(strings.NewReader("0.5,2,\n3,4,\n"), "stdin", Options{}))
	if got := r.Mapping().String(); !strings.Contains(got, "nothing after column 2") {
		t.Errorf("the mapping is %s", got)
	}
}
