package flatfile

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	for _, c := range []fileCase{
		{name: "lines.jsonl", content: "\ufeff{\"ID\":9007199254740993,\"Embedding\":[1,2],\"content\":\"\\u00e9\"}\r\n\r\n{\"Embedding\":[3,4],\"ID\":1e5}",
			want: `9007199254740993[1 2]"é" 1e5[3 4]`},
		{name: "lines.json", content: "[1,2]\n[3,4]\n", want: "[1 2] [3 4]"},
		{name: "array.jsonl", content: "[\n{\"v\":[1]},\n{\"v\":[2]}\n]\n", want: "[1] [2]"},
		{name: "pretty.jsonl", content: "{\n \"v\": [\n1\n]\n}\n{\n\"v\":[2]}\n", want: "[1] [2]"},
		{name: "vectors", content: "[[1,2],\n [3,4]]", want: "[1 2] [3 4]"},
		{name: "vector.json", content: "[1, 2.5]", want: "[1 2.5]"},
		{name: "none.json", content: "[ ]"},
		{name: "fence.json", content: "```json\n[[1]]\n```\n", want: "[1]"},
		{name: "keys.jsonl", content: `{"x":1,"y":2,"label":3}`, want: `[1 2]{"label":3}`},
		{name: "openai.json", content: `{"object":"list","data":[{"index":0,"embedding":[1,2]},{"index":1,"embedding":[3,4]}],"usage":{"total_tokens":2}}`,
			want: `[1 2]{"index":0} [3 4]{"index":1}`},
		{name: "openai-one.json", content: `{"data":[{"object":"embedding","embedding":[1]}]}`, want: `[1]{"object":"embedding"}`},
		{name: "base64.json", content: `{"data":[{"embedding":"AACAPwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAEA="}]}`, want: "[1 0 0 0 0 0 0 2]"},
		{name: "cohere.json", content: `{"id":"call","embeddings":[[1],[2]],"texts":["a","b"]}`, want: `[1]"a" [2]"b"`},
		{name: "cohere2.json", content: `{"id":"call","embeddings":{"float":[[1],[2]]},"texts":["a","b"]}`, want: `[1]"a" [2]"b"`},
		{name: "gemini.json", content: `{"embedding":{"values":[1,2]}}`, want: "[1 2]"},
		{name: "ollama.json", content: `{"embedding":[1,2],"model":"m"}`, want: `[1 2]{"model":"m"}`},
		{name: "chroma.json", content: `{"ids":[7,8],"embeddings":[[1],[2]],"metadatas":[{"k":1},null]}`, want: `7[1]{"k":1} 8[2]`},
		{name: "types.jsonl", content: `{"vector":[1],"tags":[1,2.0],"n":NaN,"metadata":{"tags":18446744073709551615,"big":123456789012345678901}}`,
			want: `[1]{"big":"123456789012345678901","n":null,"tags":[1,2.0],"tags.1":18446744073709551615}`},
		{name: "sparse.jsonl", content: "{\"v\":[1],\"note\":\"a\"}\n{\"v\":[2]}", want: `[1]{"note":"a"} [2]`},
		{name: "frame.json", content: `{"id":{"0":"a","1":"b"},"year":{"0":1,"1":2},"e":{"0":[1,2],"1":[3,4]}}`, want: `a[1 2]{"year":1} b[3 4]{"year":2}`},
		{name: "labelled-frame.json", content: `{"embedding":{"a":[1],"b":[2]}}`, want: "a[1] b[2]"},
		{name: "sampled-frame.json", content: `{"embedding":{"7":[1],"3":[2]}}`, want: `[1]{"index":"7"} [2]{"index":"3"}`},
		{name: "keyed.json", content: `{"a":{"vector":[1],"text":"x"},"b":{"vector":[2]}}`, want: `a[1]"x" b[2]`},
		{name: "lists.json", content: `{"year":[1,2],"embedding":[[3],[4]]}`, want: `[3]{"year":1} [4]{"year":2}`},
		{name: "sklearn.json", content: `{"data":[[3],[4],[5]],"target":[0,1,0],"shape":[3,1]}`, want: `[3]{"target":0} [4]{"target":1} [5]{"target":0}`},
		{name: "batch-of-one.json", content: `{"id":"a","embedding":[[1,2]]}`, want: "a[1 2]"},
		{name: "polygon.jsonl", content: `{"v":[1,2],"points":[[3],[4]]}`, want: `[1 2]{"points":[[3],[4]]}`},

		{name: "split.json", content: `{"columns":["id","x"],"index":[0,1],"data":[[7,1],[8,2]]}`, fails: []string{`"columns"`, `orient="records"`}},
		{name: "wide-frame.json", content: `{"0":{"0":1,"1":2},"1":{"0":3,"1":4}}`, fails: []string{`orient="records"`}},
		{name: "rows-or-columns.json", content: `{"a":[1,2],"b":[3,4]}`, fails: []string{`orient="records"`}},
		{name: "broken.jsonl", content: "{\"v\":[1]}\n{\"v\":[1}\n", fails: []string{"line 2", "invalid JSON"}},
		{name: "lacking.jsonl", content: "{\"v\":[1]}\n{\"id\":1}\n", fails: []string{`line 2, column "v"`, "lacks"}},
		{name: "null.json", content: "[{\"v\":[1,2]},\n{\"v\":[1,null]}]", fails: []string{"line 2", "coordinate 2"}},
		{name: "cut.json", content: "[[1],[2]", fails: []string{"cut short"}},
		{name: "uneven.json", content: `{"ids":["a"],"embeddings":[[1],[2]]}`, fails: []string{"1 \"ids\" for 2"}},
		{name: "latin1.jsonl", content: "{\"v\":[1],\"text\":\"\\n\xe9\"}", fails: []string{"UTF-8"}},
		{name: "deep.jsonl", content: `{"v":[1],"m":` + strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5) + "}", fails: []string{"32 deep"}},
	} {
		c.run(t)
	}
}

func TestLongJSON(t *testing.T) {
	text := strings.Repeat("long ", 1<<20)
	record := `{"text":"` + text + `","vector":[1]}`
	for name, content := range map[string]string{
		"5mb-lines.jsonl": strings.Repeat(record+"\n", 8),
		"40mb-reply.json": `{"model":"m","data":[` + strings.Repeat(record+",", 7) + record + `],"usage":{"tokens":1}}`,
	} {
		records, err := drain(NewReader(strings.NewReader(content), name, Options{}))
		if err != nil || len(records) != 8 || records[7].Text != text {
			t.Errorf("%s: got %d records, %v", name, len(records), err)
		}
	}
}

func TestKeysAfterTheSample(t *testing.T) {
	content := strings.Repeat(`{"vector":[1]}`+"\n", sampleRows) + `{"vector":[2],"id":"a","text":"b","c":true}`
	records := must(drain(NewReader(strings.NewReader(content), "stdin", Options{})))
	if got, want := brief(records[sampleRows:]), `a[2]"b"{"c":true}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWords(t *testing.T) {
	for _, c := range []fileCase{
		{name: "counted.txt", content: "2 2\n1999 1 2 \n# 3 4 \n", want: "1999[1 2] #[3 4]"},
		{name: "glove.txt", content: ", 1 2\n\" 3 4\n. . . 5 6\n\u00a0 7 8\n", want: ",[1 2] \"[3 4] . . .[5 6] \u00a0[7 8]"},
		{name: "short.vec", content: "2 2\na 1 2\nb 3\n", fails: []string{"line 3", "1 numbers, not 2"}},
		{name: "long.vec", content: "2 2\na 1 2\nb 3 4 5\n", fails: []string{"line 3", "3 numbers, not 2"}},
		{name: "cut.vec", content: "3 2\na 1 2\n", fails: []string{"claims 3 words"}},
		{name: "absurd.vec", content: "1 99999999999\na 1\n", fails: []string{"99999999999"}},
	} {
		c.run(t)
	}
}

func TestLargeFrameIsRefused(t *testing.T) {
	content := `{"embedding":{` + strings.Repeat(`"0":[1],`, wholeObjectBytes/7) + `"1":[2]}}`
	_, err := drain(NewReader(strings.NewReader(content), "frame.json", Options{}))
	wantError(t, err, "32 MB", "JSON Lines")
}
