package host

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	dpkgDir                = "/var/lib/dpkg"
	rpmDir                 = "/var/lib/rpm"
	rpmSysimageDir         = "/usr/lib/sysimage/rpm"
	transactionalUpdatePID = "/run/transactional-update.pid"
)

// pidFileLife is how long a PID file is believed where the host's processes cannot be seen.
const pidFileLife = 3 * time.Hour

func (s *survey) lookForPackageManagers() {
	if s.namesProcess(transactionalUpdatePID) {
		s.busyWith("transactional-update")
		// It removes the marker as it begins, and writes it again as it ends.
		s.reading.Undecided = []string{suseMarker}
	}
	if s.namesProcess("/run/zypp.pid") {
		s.busyWith("zypper")
	}
	for _, lock := range []struct{ program, path string }{
		{"transactional-update", "/run/tukit.lock"},
		{"dpkg", dpkgDir + "/lock-frontend"},
		{"dpkg", dpkgDir + "/lock"},
		{"rpm", rpmDir + "/.rpm.lock"},
		{"rpm", rpmSysimageDir + "/.rpm.lock"},
	} {
		locked, err := s.root.Locked(lock.path)
		if s.noteUnseenLock(err); locked {
			s.busyWith(lock.program)
		}
	}
}

func (s *survey) busyWith(program string) {
	if s.reading.Busy == "" {
		s.reading.Busy, s.reading.Interval = program, busyInterval
	}
}

// noteUnseenLock leaves the condition alone, since a lock does not decide it.
func (s *survey) noteUnseenLock(err error) {
	if err == nil {
		return
	}
	if problem := "cannot tell whether a package manager is at work: " + err.Error() + "; run the agent as user 0"; !slices.Contains(s.reading.Problems, problem) {
		s.reading.Problems = append(s.reading.Problems, problem)
	}
}

// namesProcess tells whether a PID file is in use. zypper empties its own, and does not remove it.
func (s *survey) namesProcess(path string) bool {
	info, err := s.root.Stat(path)
	if err != nil || info.Size() == 0 {
		return false
	}
	content, err := s.root.ReadStart(path, 32)
	s.noteUnseenLock(err)
	pid, err := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 32)
	if err != nil {
		return false
	}
	if seesProcesses, _ := s.root.Exists("/proc/1"); seesProcesses {
		alive, _ := s.root.Exists("/proc/" + strconv.FormatUint(pid, 10))
		return alive
	}
	return time.Since(info.ModTime()) < pidFileLife
}
