package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode"

	"sigs.k8s.io/yaml"
)

// Format is a value of --output. The zero value is text for people.
type Format string

// The formats for programs.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

func (f *Format) String() string { return string(*f) }

// Type names the value in the help.
func (f *Format) Type() string { return "FORMAT" }

// Set parses the flag.
func (f *Format) Set(value string) error {
	if Format(value) != JSON && Format(value) != YAML {
		return errors.New("use json or yaml")
	}
	*f = Format(value)
	return nil
}

// Encode prints one document. Control characters are kept, as the format's own escapes.
func (p *Printer) Encode(format Format, document any) error {
	var plain, escaped bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// JSON itself lets DEL and the 8-bit controls through, and terminals obey those.
	for _, r := range plain.String() {
		if r > '~' && r <= 0xFFFF && !unicode.IsGraphic(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	content := escaped.Bytes()
	if format == YAML {
		var err error
		if content, err = yaml.JSONToYAML(content); err != nil {
			return err
		}
	}
	_, err := p.out.Write(content)
	return err
}

// EncodeNext is Encode for one document of a stream.
func (p *Printer) EncodeNext(format Format, document any) error {
	if format == YAML {
		fmt.Fprintln(p.out, "---")
	}
	return p.Encode(format, document)
}
