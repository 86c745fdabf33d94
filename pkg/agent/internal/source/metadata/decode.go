package metadata

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// DecodeObject fills what it can of a struct, and reports whether data is a JSON
// object. A field of the wrong type stays empty and costs no other field.
func DecodeObject[T any](data []byte) (T, bool) {
	var object T
	err := json.Unmarshal(data, &object)
	_, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	return object, (err == nil || wrongType) && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{"))
}

// Zones are spelled out, because time.Parse takes an unknown abbreviation for UTC.
var timeLayouts = []string{
	time.RFC3339,
	"2 Jan 2006 15:04:05 GMT",
	"2 Jan 2006 15:04:05 UTC",
	"Mon, 2 Jan 2006 15:04:05 GMT",
	"Mon, 2 Jan 2006 15:04:05 UTC",
	"Mon, 2 Jan 2006 15:04:05 -0700",
}

// ParseTime reads any cloud's spelling of a time. It returns zero for one that
// it cannot read, and for placeholders such as 1970, which would pass for "overdue".
func ParseTime(value string) time.Time {
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, strings.TrimSpace(value)); err == nil && parsed.Year() >= 2000 && parsed.Year() < 9000 {
			return parsed.UTC()
		}
	}
	return time.Time{}
}

// Describe joins an event's kind and its description, either of which may be empty.
func Describe(kind, description string) string {
	if kind == "" || description == "" {
		return kind + description
	}
	return kind + ": " + description
}
