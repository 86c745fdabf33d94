// Package host reads the node's own operating system.
package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/node-herald/node-herald/pkg/agent/internal/hostfs"
	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

const (
	debianMarker   = "/run/reboot-required"
	debianPackages = "/run/reboot-required.pkgs"
	suseMarker     = "/run/reboot-needed"
)

// Sources returns the host's sources.
func Sources(root hostfs.Root) []source.Spec {
	return []source.Spec{{
		Name:     notice.SourceHostUpgrade,
		Reader:   source.ReaderFunc(func(context.Context) (source.Reading, error) { return readMarkers(root) }),
		Interval: 10 * time.Second,
		Timeout:  5 * time.Second,
		Watch:    append(hostfs.OSReleasePaths(), debianMarker, debianPackages, suseMarker),
		Upgrade:  true,
	}}
}

func readMarkers(root hostfs.Root) (source.Reading, error) {
	var reading source.Reading
	if err := root.CheckMounted(); err != nil {
		return reading, err
	}
	for _, marker := range []string{debianMarker, suseMarker} {
		present, err := root.Exists(marker)
		if err != nil {
			return reading, fmt.Errorf("%w; let the agent read the host's /run", err)
		}
		if !present {
			continue
		}
		detail := marker + " exists"
		if marker == debianMarker {
			detail += describePackages(root)
		}
		reading.Notices = append(reading.Notices, notice.Notice{
			ID: marker, Effect: notice.EffectUpgrade, Reason: notice.ReasonRebootRequired, Detail: detail,
		})
	}
	return reading, nil
}

// describePackages says what it can: the marker alone decides.
func describePackages(root hostfs.Root) string {
	content, _ := root.ReadFile(debianPackages)
	packages := strings.Fields(string(content))
	if len(packages) == 0 {
		return ""
	}
	slices.Sort(packages)
	return ", for " + strings.Join(slices.Compact(packages), ", ")
}
