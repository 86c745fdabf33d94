package daemon

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/node-herald/node-herald/pkg/controller/internal/options"
	"github.com/node-herald/node-herald/pkg/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Main is the whole command, on the given clock. It returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, timing Timing) int {
	o, err := options.Parse(args, os.Getenv)
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v\nRun %[1]s --help for the flags.\n", name, err)
		return exitUsage
	}
	switch {
	case o.Help:
		fmt.Fprint(stdout, options.Usage())
	case o.Version:
		fmt.Fprintln(stdout, name, version.String())
	default:
		if err := run(ctx, o, o.Logging.Logger(stderr), timing); err != nil {
			fmt.Fprintf(stderr, "%s: %v\n", name, err)
			return exitFailure
		}
	}
	return 0
}
