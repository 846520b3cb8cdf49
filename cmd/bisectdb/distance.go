package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bisectdb/bisectdb/adapter"
)

func newDistanceCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "distance DIR ID ID",
		Short:   "Print the distance between two records",
		Example: `  bisectdb distance words.db king queen`,
		Args:    exactly("DIR", "ID", "the second ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return printNumber(cmd, args[0], func(c *adapter.Collection) (float64, error) {
				return c.Distance(cmd.Context(), args[1], args[2])
			})
		},
	}
}

func newThresholdCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "threshold DIR ID",
		Short: "Print a record's termination threshold",
		Long: `Print a record's termination threshold: a query nearer to the record than this
has it as its nearest neighbour. Under dot, the threshold is the Euclidean one.`,
		Example: `  bisectdb threshold words.db king`,
		Args:    exactly("DIR", "ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return printNumber(cmd, args[0], func(c *adapter.Collection) (float64, error) {
				return c.Threshold(cmd.Context(), args[1])
			})
		},
	}
}

func printNumber(cmd *cobra.Command, dir string, read func(*adapter.Collection) (float64, error)) error {
	return withCollection(cmd, dir, forReading, func(c *adapter.Collection) error {
		number, err := read(c)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), number)
		}
		return err
	})
}
