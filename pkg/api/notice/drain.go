package notice

// Reasons of the Events that the agent's --on and --drain leave on the Node.
const (
	ReasonCordoned      Reason = "CordonedForNotice"
	ReasonUncordoned    Reason = "NoticeCordonReleased"
	ReasonDrained       Reason = "DrainedForNotice"
	ReasonEventApproved Reason = "CloudEventApproved"
)

// Reasons of the Events that they leave on pods.
const (
	ReasonPodEvicted      Reason = "EvictedForNotice"
	ReasonPodDeleted      Reason = "DeletedForNotice"
	ReasonEvictionBlocked Reason = "EvictionBlocked"
)
