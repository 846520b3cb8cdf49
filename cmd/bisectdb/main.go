// Command bisectdb imports, searches and exports the collections of a bisectdb store.
// Run it with --help for its subcommands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once, which a store survives
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

const (
	exitFailure     = 1
	exitInterrupted = 130
)

// run carries out a command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		note(root, "bisectdb: interrupted%s", adviceOf(err))
		return exitInterrupted
	default:
		note(root, "bisectdb: %v%s", err, adviceOf(err))
		return exitFailure
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bisectdb",
		Short: "An embedded vector store with exact nearest-neighbour search",
		Long: `bisectdb keeps vectors in a directory and finds their exact nearest neighbours.

A store (DIR) holds named collections. Results go to standard output, and
progress and errors to standard error.`,
		Example: `  bisectdb import words.db words.vec --metric cosine
  bisectdb query words.db --id king
  bisectdb export words.db words.parquet`,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if name, _ := collectionName(cmd); name == "" {
				return errors.New("--collection is empty")
			}
			return nil
		},
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringP(collectionFlag, "c", "default", "the `NAME` of the collection, for subcommands that work on one")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newImportCommand(),
		newExportCommand(),
		newQueryCommand(),
		newGetCommand(),
		newDistanceCommand(),
		newThresholdCommand(),
		newDeleteCommand(),
		newInfoCommand(),
		newRowsCommand(),
		newDropCommand(),
		newCheckCommand(),
		newCompactCommand(),
		newBackupCommand(),
		newRestoreCommand(),
	)
	return root
}

// version is that of the module, which the go command works out when it builds.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// usageError is a fault in the command line, with a pointer to the help.
func usageError(cmd *cobra.Command, err error) error {
	return advise(err, "Usage: %s\nSee '%s --help'.", cmd.UseLine(), cmd.CommandPath())
}

// exactly accepts one argument for each name.
func exactly(names ...string) cobra.PositionalArgs {
	return cobra.MatchAll(atLeast(names...), func(cmd *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
		}
		return nil
	})
}

// atLeast accepts one argument for each name, and any more.
func atLeast(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		}
		if i := slices.Index(args[:len(names)], ""); i >= 0 {
			return usageError(cmd, fmt.Errorf("%s is empty", names[i]))
		}
		return nil
	}
}

// An advisedError comes with lines that tell the user where things stand and what to do.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

func advise(err error, format string, args ...any) error {
	return advisedError{err, fmt.Sprintf(format, args...)}
}

// adviceOf returns all the advice that comes with err, innermost first, each part on a new line.
func adviceOf(err error) string {
	advised, ok := errors.AsType[advisedError](err)
	if !ok {
		return ""
	}
	return adviceOf(advised.error) + "\n" + advised.advice
}
