package adapter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func ExampleDB_Backup() {
	fatal := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	db, err := adapter.Open("", adapter.InMemory())
	fatal(err)
	c, err := db.Collection("default")
	fatal(err)
	_, err = c.Upsert(ctx, plugin.Record{ID: "a", Vector: []float32{1, 2}})
	fatal(err)

	var backup bytes.Buffer
	fatal(errors.Join(db.Backup(ctx, &backup), db.Close()))

	dir, err := os.MkdirTemp("", "restored")
	fatal(err)
	defer os.RemoveAll(dir)
	fatal(adapter.Restore(ctx, dir, &backup))
	restored, err := adapter.Open(dir)
	fatal(err)
	defer restored.Close()
	report, err := restored.Check(ctx)
	fmt.Println(report.Records, err)
	// Output: 1 <nil>
}
