package integration_test

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

var (
	victimDir  = flag.String("victim.dir", "", "run as the process that TestKills kills, on this store")
	victimStep = flag.Int("victim.step", 0, "the victim's first step, or -1 only to open the store")
)

// A step is one call. It depends on its number alone, so both processes know it.
type step struct {
	kind    string
	layout  layout
	records []plugin.Record
	deleted []string
}

// Long IDs take a call past Badger's transaction limit with few records, and long texts fill a
// load's first batch with firstBatch of them.
const firstBatch = 16

func stepAt(number int) step {
	rng := rand.New(rand.NewPCG(*seed, uint64(number)))
	kinds := []string{
		"upsert", "upsert", "upsert", "delete", "delete", "large upsert", "large upsert", "large delete",
		"load", "load", "build rows", "compact", "compact", "drop", "close",
	}
	s := step{kind: kinds[rng.IntN(len(kinds))], layout: layouts[rng.IntN(len(layouts))]}
	bulky := layout{"bulky", plugin.L2, 2, 2} // it is slow to verify, so it never stays long
	switch number % 32 {
	case 9:
		s.kind, s.layout = "load in batches", bulky
	case 11:
		s.kind, s.layout = "drop", bulky
	}
	some := func(n int) []plugin.Record {
		records := gaussian(rng, "r", 300, s.layout.dimension)
		rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		return records[:n]
	}
	switch s.kind {
	case "upsert", "delete":
		s.records = some(1 + rng.IntN(2)*rng.IntN(60))
	case "load":
		s.records = some(1 + rng.IntN(299))
	case "large upsert", "large delete":
		s.layout = layouts[1]
		s.records = gaussian(rng, strings.Repeat("x", 4000), 700, s.layout.dimension)
	case "load in batches":
		s.records = gaussian(rng, "r", firstBatch+2, s.layout.dimension)
		for i := range s.records {
			s.records[i].Text = strings.Repeat(strconv.Itoa(number%10), 1<<20)
		}
	}
	if strings.HasSuffix(s.kind, "delete") {
		s.records, s.deleted = nil, slices.Collect(maps.Keys(vectorsOf(s.records)))
	}
	return s
}

// outcomes returns all that a store may hold if the step is interrupted. The last is its result.
func (s step) outcomes(before ledger) []ledger {
	after := before.clone()
	after.put(s.layout.name, s.records...)
	after.delete(s.layout.name, s.deleted...)
	switch s.kind {
	case "drop":
		delete(after, s.layout.name)
	case "load in batches":
		partly := before.clone()
		partly.put(s.layout.name, s.records[:firstBatch]...)
		return []ledger{before, partly, after}
	}
	return []ledger{before, after}
}

// runVictim takes steps until it is killed. It prints a line before each, which also acknowledges
// the one before.
func runVictim(t *testing.T) {
	fmt.Println("open")
	db, ctx := openStore(t, *victimDir), t.Context()
	if *victimStep < 0 {
		fmt.Println("idle")
		time.Sleep(time.Minute)
	}
	for number := *victimStep; ; number++ {
		s := stepAt(number)
		fmt.Println(s.kind)
		c := s.layout.open(t, db)
		switch s.kind {
		case "upsert", "large upsert":
			upsert(t, c, s.records...)
		case "delete", "large delete":
			noError(t, c.Delete(ctx, s.deleted...))
		case "load", "load in batches":
			noError(t, errorOf(c.Load(ctx, adapter.Source{Records: stream(s.records)})))
		case "build rows":
			noError(t, c.BuildRows(ctx, nil))
		case "compact":
			noError(t, db.Compact(ctx))
		case "drop":
			noError(t, db.Drop(ctx, s.layout.name))
		case "close":
			noError(t, db.Close())
			db = openStore(t, *victimDir)
		}
	}
}

func newVictim(dir string, firstStep int) *exec.Cmd {
	return exec.Command(os.Args[0], "-test.run=^TestKills$", "-victim.dir", dir,
		"-victim.step", strconv.Itoa(firstStep), "-seed", strconv.FormatUint(*seed, 10))
}

type killer struct {
	*testing.T
	rng   *rand.Rand
	dir   string
	took  map[string]time.Duration // by kind of step, when last seen to finish
	kills map[string]int
}

// kill starts a victim, lets it finish some lines of work and kills it during the next. It returns
// the lines that the victim printed.
func (k *killer) kill(first, finish int) (lines []string) {
	victim := newVictim(k.dir, first)
	var stderr bytes.Buffer
	victim.Stderr = &stderr
	stdout, err := victim.StdoutPipe()
	noError(k, err)
	noError(k, victim.Start())
	var since time.Time
	for in := bufio.NewScanner(stdout); in.Scan(); since = time.Now() {
		if len(lines) > 0 && len(lines) <= finish {
			k.took[lines[len(lines)-1]] = time.Since(since)
		}
		if lines = append(lines, in.Text()); len(lines) == finish+1 {
			time.Sleep(time.Duration(k.rng.Float64() * float64(max(k.took[in.Text()], time.Millisecond))))
			noError(k, victim.Process.Kill())
		}
	}
	_ = victim.Wait()
	if stderr.Len() > 0 || len(lines) <= finish || slices.ContainsFunc(lines, func(l string) bool { return strings.Contains(l, ":") }) {
		k.Fatalf("the victim failed by itself:\n%s\n%s", strings.Join(lines, "\n"), &stderr)
	}
	k.kills[lines[len(lines)-1]]++
	return lines
}

func TestKills(t *testing.T) {
	if *victimDir != "" {
		runVictim(t)
	}
	k := &killer{T: t, rng: newRand(), dir: t.TempDir(), took: map[string]time.Duration{}, kills: map[string]int{}}
	closeStore(t, openStore(t, k.dir))
	want, next, applied, undone := ledger{}, 0, 0, 0
	kills := 0
	defer func() {
		t.Logf("%d kills, by step: %v; %d interrupted writes had happened and %d had not", kills, k.kills, applied, undone)
	}()
	for ; kills < effort(6, 1000); kills++ {
		if deadline, ok := t.Deadline(); ok && time.Until(deadline) < 15*time.Second {
			t.Fatal("out of time: raise -timeout")
		}
		outcomes := []ledger{want}
		for range k.kill(next, 1+k.rng.IntN(3))[1:] {
			outcomes, next = stepAt(next).outcomes(outcomes[len(outcomes)-1]), next+1
		}
		if k.rng.IntN(4) == 0 { // and once more, during the recovery
			k.kill(-1, 0)
			kills++
		}
		var opts []adapter.Option
		if k.rng.IntN(2) == 0 {
			opts = append(opts, adapter.ReadOnly())
		}
		db, err := adapter.Open(k.dir, append(opts, failOnLog(t))...)
		noError(t, err)
		got := readLedger(t, db)
		i := slices.IndexFunc(outcomes, func(l ledger) bool { return len(l.differences(got)) == 0 })
		if i < 0 {
			t.Fatalf("seed %d: after a kill in step %d (%s), these differ from before it: %q",
				*seed, next-1, stepAt(next-1).kind, outcomes[0].differences(got))
		}
		if want = outcomes[i]; i > 0 {
			applied++
		} else if len(outcomes[len(outcomes)-1].differences(got)) > 0 {
			undone++
		}
		expectSound(t, db, want)
		noError(t, db.Close())
	}
}

func TestKillsWhileAStoreIsCreated(t *testing.T) {
	k := &killer{T: t, rng: newRand(), took: map[string]time.Duration{}, kills: map[string]int{}}
	for i := range effort(3, 100) {
		k.dir = t.TempDir()
		if i == 0 {
			k.kill(-1, 1) // to see how long it takes
		} else {
			k.kill(-1, 0)
		}
		db := openStore(t, k.dir)
		expectHolds(t, db, ledger{})
		closeStore(t, db)
	}
}

func TestASecondProcessIsToldThatTheStoreIsInUse(t *testing.T) {
	dir := t.TempDir()
	openStore(t, dir)
	out, err := newVictim(dir, -1).CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("store is in use: another process")) {
		t.Fatalf("the second process gave %v:\n%s", err, out)
	}
}
