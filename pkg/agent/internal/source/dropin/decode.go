package dropin

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
)

const oneNotice = "write one notice to a file, as fields with one value each"

// decode returns a file's fields as text, with the keys in lower case. JSON is
// not left to the YAML parser, which refuses some of its escapes.
func decode(content []byte) (map[string]string, error) {
	// Text that is pasted from a web page has no-break spaces.
	content = bytes.ReplaceAll(toUTF8(content), []byte("\u00a0"), []byte(" "))
	notJSON := json.Unmarshal(content, new(json.RawMessage))
	if notJSON == nil {
		return decodeJSON(content)
	}
	fields, err := decodeYAML(content)
	if syntax, bad := errors.AsType[*json.SyntaxError](notJSON); bad && err != nil && bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		line := 1 + bytes.Count(content[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("it is not valid JSON, in line %d: %w; correct that, and leave out any comments", line, notJSON)
	}
	return fields, err
}

// fieldSet refuses a field that is given twice, since either value could be the one meant.
type fieldSet map[string]string

func (f fieldSet) add(key, value string) error {
	key = strings.ToLower(strings.TrimSpace(key))
	if _, repeated := f[key]; repeated {
		return fmt.Errorf("the field %s is given twice; keep one", source.Excerpt(key))
	}
	f[key] = strings.TrimSpace(value)
	return nil
}

func decodeJSON(content []byte) (fieldSet, error) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	// The content is valid, so no token fails.
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("it is not an object; " + oneNotice)
	}
	fields := fieldSet{}
	for decoder.More() {
		key, _ := decoder.Token()
		value, _ := decoder.Token()
		if _, nested := value.(json.Delim); nested {
			return nil, fmt.Errorf("the field %s holds a list or an object; %s", source.Excerpt(fmt.Sprint(key)), oneNotice)
		} else if value == nil {
			value = ""
		}
		if err := fields.add(fmt.Sprint(key), fmt.Sprint(value)); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func decodeYAML(content []byte) (fieldSet, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.SetStrict(true)
	fields := fieldSet{}
	for {
		var document map[string]string
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return fields, nil
		case err != nil:
			return nil, fmt.Errorf("it is neither JSON nor YAML of the right shape (%w); %s", err, oneNotice)
		case len(fields) > 0 && len(document) > 0:
			return nil, errors.New("it holds several documents; " + oneNotice)
		}
		for _, key := range slices.Sorted(maps.Keys(document)) {
			if err := fields.add(key, document[key]); err != nil {
				return nil, err
			}
		}
	}
}

// toUTF8 undoes what Windows and older editors do: byte order marks, UTF-16 and Latin-1.
func toUTF8(content []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(content) < 2:
	case content[0] == 0xff && content[1] == 0xfe, content[0] != 0 && content[1] == 0:
		order = binary.LittleEndian
	case content[0] == 0xfe && content[1] == 0xff, content[0] == 0:
		order = binary.BigEndian
	}
	if order != nil {
		units := make([]uint16, len(content)/2)
		for i := range units {
			units[i] = order.Uint16(content[2*i:])
		}
		content = []byte(string(utf16.Decode(units)))
	}
	if content = bytes.TrimPrefix(content, []byte("\ufeff")); utf8.Valid(content) {
		return content
	}
	var converted []byte
	for _, b := range content {
		r := rune(b)
		if 0x80 <= b && b < 0xa0 { // Control characters in Latin-1, which YAML refuses.
			r = utf8.RuneError
		}
		converted = utf8.AppendRune(converted, r)
	}
	return converted
}
