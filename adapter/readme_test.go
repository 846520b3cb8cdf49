package adapter_test

import (
	"os"
	"strings"
	"testing"
)

func TestTheReadmeShowsTheCompiledExample(t *testing.T) {
	_, code, _ := strings.Cut(string(must(os.ReadFile("../README.md"))), "```go")
	code, _, found := strings.Cut(code, "```")
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if !found || !strings.Contains(words(string(must(os.ReadFile("example_test.go")))), words(code)) {
		t.Errorf("example_test.go does not hold the README's example:\n%s", code)
	}
}
