// Package logging gives every command the same log flags and output.
package logging

import (
	"errors"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// maxLibraryVerbosity keeps client-go below the levels at which it logs requests and their bodies.
const maxLibraryVerbosity = 5

// Options holds the log flags.
type Options struct {
	format    format
	verbosity uint8
}

// AddFlags registers --log-format and --v.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.format = formatText
	flags.Var(&o.format, "log-format", "text or json")
	flags.Uint8VarP(&o.verbosity, "v", "v", 0, "log `level`: 0 logs changes and problems, 4 every retry")
}

// Logger returns a logger that writes to out, and routes client-go's logs to it.
func (o *Options) Logger(out io.Writer) logr.Logger {
	klog.SetLoggerWithOptions(o.logger(out, min(o.verbosity, maxLibraryVerbosity)), klog.ContextualLogger(true))
	return o.logger(out, o.verbosity)
}

func (o *Options) logger(out io.Writer, verbosity uint8) logr.Logger {
	options := &slog.HandlerOptions{Level: -slog.Level(verbosity)}
	if o.format == formatJSON {
		return logr.FromSlogHandler(slog.NewJSONHandler(out, options))
	}
	return logr.FromSlogHandler(slog.NewTextHandler(out, options))
}

type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if format(value) != formatText && format(value) != formatJSON {
		return errors.New("use text or json")
	}
	*f = format(value)
	return nil
}
