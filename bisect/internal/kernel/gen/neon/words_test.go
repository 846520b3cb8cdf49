package main

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

func TestWordsDisassembleToTheirComments(t *testing.T) {
	objdump, err := exec.LookPath("aarch64-linux-gnu-objdump")
	if err != nil {
		t.Skip("needs binutils for aarch64:", err)
	}
	words := regexp.MustCompile(`WORD \$(\w+) // (.*)`).FindAllStringSubmatch(generate(), -1)
	var code []byte
	for _, w := range words {
		bits, err := strconv.ParseUint(w[1], 0, 32)
		if err != nil {
			t.Fatal(err)
		}
		code = binary.LittleEndian.AppendUint32(code, uint32(bits))
	}
	path := filepath.Join(t.TempDir(), "words")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command(objdump, "-D", "-b", "binary", "-m", "aarch64", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`:\t\w{8} \t(\S+)\t(.*)`).FindAllStringSubmatch(string(listing), -1)
	if len(words) == 0 || len(lines) != len(words) {
		t.Fatalf("objdump found %d instructions in %d words", len(lines), len(words))
	}
	for i, w := range words {
		if got := lines[i][1] + " " + lines[i][2]; got != w[2] {
			t.Errorf("%s is %q, not %q", w[1], got, w[2])
		}
	}
}
