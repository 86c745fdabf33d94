package notice

// The taints with which the controller follows a Node's conditions, whoever wrote them.
const (
	// TaintTerminating has the effect NoSchedule.
	TaintTerminating = "nodeherald.io/terminating"
	// TaintRebalanceRecommended has the effect PreferNoSchedule.
	TaintRebalanceRecommended = "nodeherald.io/rebalance-recommended"
)

// The controller's hold on the taint node.kubernetes.io/out-of-service.
const (
	// AnnotationOutOfServiceHolders lists its holders, as AnnotationCordonHolders does.
	AnnotationOutOfServiceHolders = "nodeherald.io/out-of-service-holders"
	// HolderController is the controller, acting for no plan.
	HolderController Holder = "controller"
	// OutOfServiceValue is the taint's value when it is ours.
	OutOfServiceValue = "node-herald"
)
