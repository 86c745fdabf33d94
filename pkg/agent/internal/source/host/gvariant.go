package host

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
)

var errNotDictionary = errors.New("it is not a GVariant dictionary")

// variant is a GVariant value that is still encoded.
type variant struct {
	signature string
	data      []byte
}

func (v variant) isTrue() bool { return v.signature == "b" && len(v.data) == 1 && v.data[0] != 0 }

func (v variant) text() string {
	if v.signature != "s" {
		return ""
	}
	return strings.TrimSuffix(string(v.data), "\x00")
}

// parseDictionary reads a GVariant of type a{sv}. Its entries start at multiples
// of 8, and are followed by a table of the offsets at which they end.
func parseDictionary(data []byte) (map[string]variant, error) {
	fields := map[string]variant{}
	if len(data) == 0 {
		return fields, nil
	}
	size := offsetSize(data)
	table := readOffset(data[len(data)-size:])
	if table >= len(data) || (len(data)-table)%size != 0 {
		return nil, errNotDictionary
	}
	start := 0
	for offset := range slices.Chunk(data[table:], size) {
		end := readOffset(offset)
		if end <= start || end > table {
			return nil, errNotDictionary
		}
		key, value, err := parseEntry(data[start:end])
		if err != nil {
			return nil, err
		}
		fields[key], start = value, align(end)
	}
	return fields, nil
}

// parseEntry reads a key, padding, a value, a zero, the value's signature, and the offset at which the key ends.
func parseEntry(entry []byte) (string, variant, error) {
	end := len(entry) - offsetSize(entry)
	keyEnd := readOffset(entry[end:])
	if keyEnd == 0 || keyEnd > end || align(keyEnd) > end || entry[keyEnd-1] != 0 {
		return "", variant{}, errNotDictionary
	}
	value := entry[align(keyEnd):end]
	separator := bytes.LastIndexByte(value, 0)
	if separator < 0 {
		return "", variant{}, errNotDictionary
	}
	return string(entry[:keyEnd-1]), variant{signature: string(value[separator+1:]), data: value[:separator]}, nil
}

// offsetSize is the fewest bytes that can address all of a container.
func offsetSize(container []byte) int {
	switch {
	case len(container) <= math.MaxUint8:
		return 1
	case len(container) <= math.MaxUint16:
		return 2
	}
	return 4
}

func readOffset(littleEndian []byte) int {
	var offset uint32
	for _, b := range slices.Backward(littleEndian) {
		offset = offset<<8 | uint32(b)
	}
	return int(min(offset, math.MaxInt32))
}

func align(offset int) int { return (offset + 7) &^ 7 }
