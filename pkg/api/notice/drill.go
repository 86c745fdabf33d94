package notice

import "time"

// A drill rehearses a notice through the real agent. An operator puts a Drill in
// AnnotationDrill. The agent answers in AnnotationDrillReply, in the patch that
// carries the drill's condition, and reports a notice from SourceDrill until the
// drill expires or the annotation is removed. The reply goes with the annotation.
const (
	AnnotationDrill      = "nodeherald.io/drill"
	AnnotationDrillReply = "nodeherald.io/drill-reply"
)

// ReasonDrill is the reason of a drill's notice.
const ReasonDrill Reason = "Drill"

// MaxDrillLength is how far ahead a drill may expire.
const MaxDrillLength = time.Hour

// Drill is the value of AnnotationDrill.
type Drill struct {
	// ID is new for each drill, and has at most MaxIDBytes.
	ID string `json:"id"`
	// Effect is any but EffectUpgrade. EffectTerminate needs the agent's --allow-terminate-drills.
	Effect Effect `json:"effect"`
	// Deadline is the rehearsed deadline, if any.
	Deadline  time.Time `json:"deadline,omitzero"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// DrillReply is the value of AnnotationDrillReply.
type DrillReply struct {
	ID string `json:"id"`
	// Refusal says why the drill is not run. It is empty if it is.
	Refusal string `json:"refusal,omitempty"`
}
