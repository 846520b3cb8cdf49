// Command paper reruns the experiments of Kudo, Imai, Tanaka and Murai, "A Nearest Neighbor Method
// Using Bisectors" (LNCS 3138, 2004). It prints its results as Markdown tables, and draws the
// pictures of docs/search.md. From the repository's root:
//
//	go run -C integration_test/paper . -uci /path/to/uci -pictures ../../docs
//
// It is a module of its own so that users do not depend on the plotting library.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"time"
)

// A plan says which experiments to run.
type plan struct {
	uci, pictures     string // folders; "" leaves that part out
	sizes, dimensions []int  // of the Gaussian sets, ascending
	queries           int    // for each Gaussian set
	timeEach          time.Duration
}

func main() {
	p := plan{sizes: []int{1000, 5000, 10_000, 20_000}, dimensions: []int{2, 5, 10, 20, 30, 50}, queries: 100, timeEach: 30 * time.Millisecond}
	flag.StringVar(&p.uci, "uci", "", "`folder` with sonar.csv, musk.csv and mfeat.csv; without it only Gaussian data is used")
	flag.StringVar(&p.pictures, "pictures", "", "`folder` to draw the pictures in; without it none are drawn")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name the UCI folder with -uci", flag.Arg(0))
	}
	if err := p.run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func (p plan) run(ctx context.Context, out io.Writer) error {
	if p.pictures != "" {
		if err := os.MkdirAll(p.pictures, 0o755); err != nil {
			return err
		}
	}
	uci, err := p.runUCI(ctx)
	if err != nil {
		return err
	}
	var gaussian []result
	for _, dimension := range p.dimensions {
		results, err := p.study(ctx, gaussianSet(p.sizes[len(p.sizes)-1], p.queries, dimension), p.sizes...)
		if err != nil {
			return err
		}
		gaussian = append(gaussian, results...)
		runtime.GC() // one large table at a time
	}
	if _, err := fmt.Fprint(out, report(uci, gaussian)); err != nil || p.pictures == "" {
		return err
	}
	return errors.Join(p.drawShares(gaussian), p.drawBisector())
}

func (p plan) runUCI(ctx context.Context) (all []result, err error) {
	if p.uci == "" {
		return nil, nil
	}
	for _, name := range uciNames {
		set, err := uciSet(p.uci, name)
		if err != nil {
			return nil, err
		}
		results, err := p.study(ctx, set, len(set.stored))
		if err != nil {
			return nil, err
		}
		all = append(all, results...)
	}
	return all, nil
}
