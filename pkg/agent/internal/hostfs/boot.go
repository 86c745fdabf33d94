package hostfs

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

// BootID returns the kernel's ID of the current boot.
func (r Root) BootID() (string, error) {
	content, err := r.ReadFile("/proc/sys/kernel/random/boot_id")
	return text.Line(string(content), notice.MaxIDBytes), err
}

// BootTime returns when the host booted.
func (r Root) BootTime() (time.Time, error) {
	content, err := r.ReadFile("/proc/stat")
	if err != nil {
		return time.Time{}, err
	}
	for line := range bytes.Lines(content) {
		if value, found := bytes.CutPrefix(line, []byte("btime ")); found {
			seconds, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 34)
			return time.Unix(seconds, 0).UTC(), err
		}
	}
	return time.Time{}, errors.New("the host's /proc/stat has no btime line")
}
