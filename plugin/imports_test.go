package plugin_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bisectdb/bisectdb/"

// dependencies lists what a package compiles, besides itself and the standard library.
func dependencies(t *testing.T, pkg string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+pkg).Output()
	paths := strings.Fields(string(out))
	if err != nil || !slices.Contains(paths, module+pkg) {
		t.Fatalf("go list gave %q, %v", out, err)
	}
	return paths[:len(paths)-1]
}

func TestContractNeedsOnlyTheStandardLibrary(t *testing.T) {
	if paths := dependencies(t, "plugin"); len(paths) > 0 {
		t.Errorf("plugin compiles %q", paths)
	}
}

func TestPackagesCompileOnlyWhatTheyNeed(t *testing.T) {
	for pkg, unwanted := range map[string][]string{
		"adapter":            {"langchaingo", "eino", "chromem", "parquet", "cobra", "pflag", "flatfile"},
		"plugin/langchaingo": {"badger", module + "adapter", "eino", "parquet", "cobra"},
		"plugin/eino":        {"badger", module + "adapter", "langchaingo", "parquet", "cobra"},
	} {
		for _, path := range dependencies(t, pkg) {
			if slices.ContainsFunc(unwanted, func(name string) bool { return strings.Contains(path, name) }) {
				t.Errorf("%s compiles %s", pkg, path)
			}
		}
	}
}
