package command

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/node-herald/node-herald/pkg/cli/internal/manifest"
	"github.com/node-herald/node-herald/pkg/cli/internal/output"
	"github.com/node-herald/node-herald/pkg/cli/internal/suggest"
)

const standardInput = "-"

// fileFlag is the value of --filename. A second one is refused, and does not silently replace the first.
type fileFlag string

func (f *fileFlag) String() string { return string(*f) }
func (f *fileFlag) Type() string   { return "FILE" }

func (f *fileFlag) Set(value string) error {
	if *f != "" {
		return errors.New("give one file, which may hold several objects with --- between them")
	}
	*f = fileFlag(value)
	return nil
}

func addFileFlag(cmd *cobra.Command, file *fileFlag) {
	cmd.Flags().VarP(file, "filename", "f", "the file to read, or - for standard input")
	completeFlag(cmd, "filename", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
}

// parseFile names the file in any error.
func parseFile[T any](s *session, file fileFlag, parse func(content string) (T, error)) (result T, err error) {
	name, reader := "standard input", s.streams.In
	if file != standardInput {
		name = string(file)
		opened, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			neighbours, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*")) // A suggestion is a courtesy.
			return result, output.Problemf("There is no file %s.%s", name, suggest.Hint(filepath.Clean(name), neighbours))
		} else if err != nil {
			return result, err
		}
		defer opened.Close()
		reader = opened
	}
	content, err := manifest.ReadText(reader)
	if err == nil {
		result, err = parse(content)
	}
	if _, explained := errors.AsType[*output.Problem](err); err != nil && !explained {
		err = output.Problemf("Cannot use %s: %s", name, sentence(err))
	}
	return result, err
}

func sentence(err error) string {
	if strings.HasSuffix(err.Error(), "?") {
		return err.Error()
	}
	return strings.TrimSuffix(err.Error(), ".") + "."
}
