package draft_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/codec/draft"
)

func TestALinkIsFollowedOrRefusedAndNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "target")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if _, err := draft.Create(link, 0o600); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Fatalf("a link to nothing gave %v", err)
	}

	if err := os.WriteFile(target, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := draft.Create(link, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteString("new"); err != nil {
		t.Fatal(err)
	}
	if err := draft.Publish(file); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(target); string(got) != "new" {
		t.Errorf("the target holds %q, %v", got, err)
	}
}
