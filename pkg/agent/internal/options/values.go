package options

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/node-herald/node-herald/pkg/api/notice"
)

// endpoint is a URL of scheme, host and port.
type endpoint url.URL

func (e *endpoint) String() string { return (*url.URL)(e).String() }
func (e *endpoint) Type() string   { return "url" }

func (e *endpoint) Set(value string) error {
	if value == "" {
		*e = endpoint{}
		return nil
	}
	parsed, err := url.Parse(value)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "" || parsed.User != nil {
		return errors.New("give only scheme, host and port, such as http://127.0.0.1:1338 or http://[::1]:1338")
	}
	if _, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && err != nil {
		return errors.New("give a port up to 65535")
	}
	*e = endpoint{Scheme: parsed.Scheme, Host: parsed.Host}
	return nil
}

type sourceList []notice.Source

func (l sourceList) String() string {
	names := make([]string, len(l))
	for i, name := range l {
		names[i] = string(name)
	}
	return strings.Join(names, ", ")
}

func (l sourceList) Type() string { return "names" }

func (l *sourceList) Set(value string) error {
	for _, item := range splitList(value) {
		name, err := parseSource(item)
		if err != nil {
			return err
		}
		*l = append(*l, name)
	}
	return nil
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

func parseSource(value string) (notice.Source, error) {
	name := notice.Source(strings.ToLower(value))
	if !slices.Contains(notice.Sources(), name) {
		return "", fmt.Errorf("there is no source %q: use one of %s", value, sourceList(notice.Sources()))
	}
	return name, nil
}
