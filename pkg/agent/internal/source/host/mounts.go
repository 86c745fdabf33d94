package host

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/node-herald/node-herald/pkg/agent/internal/hostfs"
	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

// MountsName is the name of what Mounts returns.
const MountsName notice.Source = "host-mounts"

// soundMountsInterval is long because mounts seldom change, and each freshness request has them read again.
const soundMountsInterval = 2 * time.Minute

// Mounts returns an inspection that only tells, in Problems, what the agent cannot see of the host.
// Where it fails, or has a problem for which IsUnseenLock holds, Locks fails too.
func Mounts(root hostfs.Root) source.Spec {
	read := func(context.Context) (source.Reading, error) {
		host, err := readMountedOS(root)
		if err != nil {
			return source.Reading{}, err
		}
		s := &survey{root: root}
		s.lookForPackageManagers(host.system)
		if problems := slices.Concat(s.reading.Problems, host.BlindSpots(root)); len(problems) > 0 {
			return source.Reading{Problems: problems}, nil
		}
		return source.Reading{Interval: soundMountsInterval}, nil
	}
	return source.Spec{Name: MountsName, Reader: source.ReaderFunc(read), Interval: interval, Timeout: timeout}
}

// IsUnseenLock tells the problem that keeps every freshness request from its answer.
func IsUnseenLock(problem string) bool { return strings.HasPrefix(problem, unseenLock) }
