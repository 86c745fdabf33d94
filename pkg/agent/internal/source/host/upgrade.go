package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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
	amazonMarker   = "/run/smart-restart/reboot-hint-marker"
	flatcarMarker  = "/run/update_engine_autoupdate_completed"
)

// busyInterval is how often a package manager at work is looked at: inotify does not see a lock end.
const busyInterval = time.Second

// survey is one look at the host's update state.
type survey struct {
	root    hostfs.Root
	reading source.Reading
	// failures did not stop the survey, since one certain "yes" outweighs them.
	failures []error
}

func readUpgrade(root hostfs.Root, extraMarkers []string) (source.Reading, error) {
	if err := root.CheckVisible(debianMarker); err != nil {
		return source.Reading{}, err
	}
	system, err := ReadOS(root)
	if err != nil {
		return source.Reading{}, err
	}
	s := &survey{root: root}
	// Looking before and after leaves no moment at which an update could begin or end unseen.
	s.lookForPackageManagers()

	// bootc writes this marker after it has staged, even a deployment that a reboot would discard.
	marked := s.exists(debianMarker)
	if discarded := s.lookForDeployments(); marked && !discarded {
		s.pending(debianMarker, notice.ReasonRebootRequired, debianMarker+" exists"+describePackages(root))
	}
	if s.exists(flatcarMarker) {
		s.pending(flatcarMarker, notice.ReasonUpgradeStaged, "update_engine has installed an update, which the next boot applies")
	}
	for _, marker := range slices.Concat([]string{suseMarker, amazonMarker}, extraMarkers) {
		if s.exists(marker) {
			s.pending(marker, notice.ReasonRebootRequired, marker+" exists")
		}
	}
	if len(extraMarkers) > 0 {
		s.note(root.CheckVisible(extraMarkers...))
	}
	switch system.Family {
	case Debian, RedHat:
		s.note(s.lookForKernels(system.Family))
	case NixOS:
		s.note(s.lookForGeneration())
	default:
	}

	s.lookForPackageManagers()
	return s.result()
}

func (s *survey) result() (source.Reading, error) {
	if len(s.failures) > 0 && len(s.reading.Notices) == 0 {
		return source.Reading{}, s.failures[0]
	}
	for _, failure := range s.failures {
		s.reading.Problems = append(s.reading.Problems, failure.Error())
	}
	return s.reading, nil
}

func (s *survey) pending(id string, reason notice.Reason, detail string) {
	s.reading.Notices = append(s.reading.Notices, notice.Notice{ID: id, Effect: notice.EffectUpgrade, Reason: reason, Detail: detail})
}

func (s *survey) withhold(reason notice.Reason, detail string) {
	s.reading.Withheld = cmp.Or(s.reading.Withheld, source.Withheld{Reason: reason, Detail: detail})
}

func (s *survey) note(err error) {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; run the agent as user 0, and let SELinux or AppArmor allow the read", err)
	}
	if err != nil {
		s.failures = append(s.failures, err)
	}
}

func (s *survey) exists(path string) bool {
	found, err := s.root.Exists(path)
	s.note(err)
	return found
}

// sinceBoot tells whether path was created in this boot. Only such a thing may ask
// for a reboot: an older one has had its reboot, and would ask for ever.
func (s *survey) sinceBoot(path string) (bool, error) {
	booted, err := s.root.BootTime()
	if err != nil {
		return false, fmt.Errorf("cannot tell when the host booted: %w; mount its /proc/stat under --host-root", err)
	}
	created, err := s.root.Created(path)
	// A time in the future shows a clock that has not been set since the boot.
	return created.After(booted) && created.Before(time.Now().Add(time.Minute)), err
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
