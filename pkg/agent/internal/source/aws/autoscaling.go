package aws

import (
	"fmt"
	"strings"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

func parseLifecycleState(body []byte) (source.Reading, error) {
	switch state := strings.TrimSpace(string(body)); state {
	case "Terminated", "Warmed:Terminated":
		return source.Found(notice.Notice{
			ID: "scale-in", Effect: notice.EffectTerminate, Reason: notice.ReasonScaleIn,
			Detail: "Auto Scaling target lifecycle state: " + state,
		}), nil
	// An instance that is launched into a warm pool has these Warmed targets too.
	case "InService", "Detached", "Standby", "Warmed:Running", "Warmed:Stopped", "Warmed:Hibernated":
		return source.Reading{}, nil
	default:
		return source.Reading{}, fmt.Errorf("autoscaling/target-lifecycle-state is no known state: %s", source.Excerpt(state))
	}
}
