package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// A search is one run of the query subcommand.
type search struct {
	cmd     *cobra.Command
	query   plugin.Query // what the flags ask; each query of a file is a copy
	vector  string
	radius  float64
	path    string
	file    flatfile.Options
	explain bool
	asJSON  bool
}

func newQueryCommand() *cobra.Command {
	s := &search{}
	s.cmd = &cobra.Command{
		Use:   "query DIR (--vector 1,2,3 | --id ID | --file FILE)",
		Short: "Find the exact nearest neighbours",
		Long: `Find the records nearest to a vector, to a stored record, or to each vector in a file.

Answers are exact, and ordered by distance and then ID. Distances are Euclidean
under l2, 1 − cos under cosine, and the negated inner product under dot.
--file reads whatever 'bisectdb import' does, with the same flags.

` + filterHelp,
		Example: `  bisectdb query words.db --id king
  bisectdb query points.db --vector 0.5,-1,2 -k 3 --explain
  bisectdb query words.db --id king --radius 0.4
  bisectdb query docs.db --file questions.npy --where '{"year": {"$gte": 2020}}' --json`,
		Args: exactly("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.readFlags(); err != nil {
				return err
			}
			return withCollection(cmd, args[0], forReading, s.run)
		},
	}
	flags := s.cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.vector, "vector", "", "search around these `NUMBERS`, separated by commas or spaces")
	flags.StringVar(&s.query.ID, "id", "", "search around the record with this `ID`, leaving it out")
	flags.StringVar(&s.path, "file", "", "search around each vector in this `FILE`; - is standard input")
	flags.IntVarP(&s.query.K, "k", "k", 10, "return at most `N` matches; with --radius and no -k, all")
	flags.Float64Var(&s.radius, "radius", 0, "return only matches at distance `R` or less")
	addWhereFlag(s.cmd, &s.query.Filter)
	flags.BoolVar(&s.explain, "explain", false, "say how many samples each test ruled out")
	flags.BoolVar(&s.asJSON, "json", false, "print a line of JSON for each query")
	addFileFlags(s.cmd, &s.file)
	return s.cmd
}

func (s *search) readFlags() (err error) {
	given := 0
	for _, name := range []string{"vector", "id", "file"} {
		if flag := s.cmd.Flag(name); flag.Changed {
			if given++; flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
	}
	if given != 1 {
		return usageError(s.cmd, errors.New("give one of --vector, --id and --file"))
	}
	if s.path == "" && s.file != (flatfile.Options{}) {
		return usageError(s.cmd, errors.New("flags that say how to read a file need --file"))
	}
	if s.cmd.Flags().Changed("radius") {
		s.query.Radius = &s.radius
		if !s.cmd.Flags().Changed("k") {
			s.query.K = 0
		}
	}
	if s.query.K < 0 || s.query.K == 0 && s.query.Radius == nil {
		return fmt.Errorf("-k is %d, and must be at least 1", s.query.K)
	}
	if s.vector != "" {
		if s.query.Vector, err = flatfile.ParseVector(s.vector); err != nil {
			return fmt.Errorf("--vector: %w", err)
		}
	}
	return nil
}

func (s *search) run(c *adapter.Collection) error {
	if s.path != "" {
		return s.answerFile(c)
	}
	return s.answer(c, s.newQuery(s.query.Vector), "")
}

func (s *search) newQuery(vector []float32) plugin.Query {
	query := s.query
	query.Vector = vector
	if s.explain {
		query.Stats = &plugin.Stats{}
	}
	return query
}

func (s *search) answer(c *adapter.Collection, query plugin.Query, title string) error {
	matches, err := c.Search(s.cmd.Context(), query)
	if err != nil {
		return err
	}
	return s.print(title, matches, query.Stats)
}

// A fileQuery is a query with the place that it was read from.
type fileQuery struct {
	plugin.Query
	title string
}

func (s *search) answerFile(c *adapter.Collection) error {
	r, err := openFile(s.cmd, s.path, s.file)
	if err != nil {
		return err
	}
	defer r.Close()
	note(s.cmd, "%s: %s", r.Position().File, r.Mapping())
	// A batch shares its passes over the index, but holds all its answers at once.
	const mostQueries, mostMatches = 256, 100_000
	size := 16
	if s.query.K > 0 {
		size = min(mostQueries, mostMatches/s.query.K)
	}
	var batch []fileQuery
	empty := true
	for record, err := range r.Records() {
		if err != nil {
			return cmp.Or(s.answerBatch(c, batch), err)
		}
		empty = false
		title := r.Position().String()
		if record.ID != "" {
			title += fmt.Sprintf(" (%q)", record.ID)
		}
		if batch = append(batch, fileQuery{s.newQuery(record.Vector), title}); len(batch) >= size {
			if err := s.answerBatch(c, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	if empty {
		return fmt.Errorf("%s has %w", r.Position().File, errNoRecords)
	}
	return s.answerBatch(c, batch)
}

func (s *search) answerBatch(c *adapter.Collection, batch []fileQuery) error {
	queries := make([]plugin.Query, len(batch))
	for i, q := range batch {
		queries[i] = q.Query
	}
	answers, batchErr := c.SearchBatch(s.cmd.Context(), queries)
	for i, q := range batch {
		if batchErr == nil {
			if err := s.print(q.title, answers[i], q.Stats); err != nil {
				return err
			}
		} else if err := s.answer(c, q.Query, q.title); err != nil { // one by one, to find the line at fault
			return fmt.Errorf("%s: %w", q.title, err)
		}
	}
	return nil
}
