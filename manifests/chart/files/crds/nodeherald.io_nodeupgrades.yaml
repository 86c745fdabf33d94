---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeupgrades.nodeherald.io
spec:
  group: nodeherald.io
  names:
    categories:
    - herald
    kind: NodeUpgrade
    listKind: NodeUpgradeList
    plural: nodeupgrades
    singular: nodeupgrade
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.planName
      name: Plan
      priority: 1
      type: string
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.currentVersion
      name: Current
      type: string
    - jsonPath: .status.targetVersion
      name: Target
      type: string
    - jsonPath: .status.lastUpdatedAt
      name: Updated
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeUpgrade records one plan's progress on one node. The controller
          creates it, and keeps it after the plan is gone.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeUpgradeSpec names the plan and the node, and holds an
              operator's wishes for that node.
            properties:
              goNow:
                description: |-
                  GoNow puts the node first, and waives windows, canaries, the soak time and the wait
                  after a drain's timeout. The controller clears it when the run ends or stands aside.
                type: boolean
              hold:
                description: Hold keeps every plan and repair off this node, but no
                  request. It ends a drain; from Applying on, the node finishes first.
                type: boolean
              nodeName:
                description: NodeName is the node's name.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              planName:
                description: PlanName is the plan's name, or MaintenanceRequest or
                  RepairPolicy for the node's requests or repairs.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              retryNonce:
                description: RetryNonce retries the node, once, when it changes after
                  a failure.
                maxLength: 253
                type: string
            required:
            - nodeName
            - planName
            type: object
          status:
            description: NodeUpgradeStatus is all that the controller remembers about
              the plan and the node.
            properties:
              agentDrain:
                description: AgentDrain is the agent's last drain for a Reboot notice.
                  It is recorded only under pacing.soak.
                properties:
                  returnedAt:
                    description: ReturnedAt is absent until the node is back.
                    format: date-time
                    type: string
                type: object
              attempt:
                description: Attempt is the version hop that is under way, or that
                  failed.
                properties:
                  admitted:
                    description: Admitted says that the attempt may take the node
                      out.
                    type: boolean
                  askedAt:
                    description: AskedAt is when that question was put.
                    format: date-time
                    type: string
                  awaitingVolumesSince:
                    description: AwaitingVolumesSince is when the pods had left, and
                      their volumes had not.
                    format: date-time
                    type: string
                  bootID:
                    description: BootID is the boot on which the node was last known
                      to be.
                    type: string
                  canary:
                    description: Canary says that the attempt is one of the first
                      of its rollout.
                    type: boolean
                  deadline:
                    description: Deadline ends the current wait.
                    format: date-time
                    type: string
                  drainComing:
                    description: DrainComing says that the node waits only for things
                      that pass by themselves soon, such as its turn.
                    type: boolean
                  drainDigest:
                    description: DrainDigest stands for the settings with which a
                      requested node was last drained.
                    type: string
                  drainStartedAt:
                    description: DrainStartedAt is when pods were found that came
                      after the first drain.
                    format: date-time
                    type: string
                  drainedAt:
                    description: DrainedAt is when the node was first found drained
                      for the step that is about to start.
                    format: date-time
                    type: string
                  earlierDrains:
                    description: EarlierDrains has the digests of the other requests'
                      drains that are done.
                    items:
                      type: string
                    type: array
                  event:
                    description: Event is the cloud's, under the trigger MaintenanceScheduled.
                    properties:
                      id:
                        type: string
                      reason:
                        type: string
                      source:
                        description: Source, ID and Reason are the notice's.
                        type: string
                      startedBy:
                        description: StartedBy is how the event is started early.
                        type: string
                    type: object
                  evicted:
                    description: Evicted says that a pod has been evicted under the
                      present cordon.
                    type: boolean
                  lasting:
                    description: Lasting says that the failure counts until a person
                      clears it, whatever happens to the Node.
                    type: boolean
                  machineReleased:
                    description: MachineReleased says that the Machine's protection
                      was lifted because the node was Terminating.
                    type: boolean
                  nodeDeleted:
                    description: NodeDeleted says that the failure is that of a Node
                      that was deleted.
                    type: boolean
                  nonce:
                    description: Nonce is the open question to the agent.
                    type: string
                  notBefore:
                    description: NotBefore is when a node that stood aside is tried
                      again.
                    format: date-time
                    type: string
                  obstacle:
                    description: Obstacle is what the last drain timed out on.
                    properties:
                      digest:
                        description: Digest is set while the node is left alone. It
                          changes with those workloads, their pods on the node, and
                          their budgets.
                        type: string
                      workloads:
                        description: Workloads are those whose pods did not leave.
                          A pod with no owner, or a volume, stands for itself.
                        items:
                          description: WorkloadReference names the owner of some pods.
                            For a Deployment's pods it is the Deployment.
                          properties:
                            group:
                              description: Group is the owner's API group.
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            uid:
                              description: |-
                                UID is a type that holds unique ID values, including UUIDs.  Because we
                                don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                                intent and helps make sure that UIDs and names do not get conflated.
                              type: string
                          type: object
                        type: array
                    type: object
                  overridden:
                    description: Overridden names the first few protected pods that
                      were evicted all the same.
                    items:
                      type: string
                    type: array
                  pending:
                    description: Pending is the update that a canary is about to boot.
                    properties:
                      detail:
                        description: Detail names the packages, kernel or image, as
                          far as the notices do, in at most 2,048 bytes. Treat it
                          as untrusted.
                        type: string
                      seenAt:
                        description: SeenAt is when the reboot began.
                        format: date-time
                        type: string
                    type: object
                  protected:
                    description: Protected says that the node was found with a protected
                      pod, and so goes last.
                    type: boolean
                  rebooted:
                    description: Rebooted says that the attempt has had its one reboot.
                    type: boolean
                  refusedSince:
                    description: RefusedSince is when the API server began to refuse
                      a request that the attempt needs.
                    format: date-time
                    type: string
                  repair:
                    description: Repair is the fault and the action, under the trigger
                      Repair.
                    properties:
                      action:
                        description: Action is the one that is under way, or that
                          has just ended.
                        enum:
                        - Step
                        - Reboot
                        - Remediate
                        - Replace
                        - TakeOut
                        type: string
                      actions:
                        description: Actions lists all that have been begun.
                        items:
                          description: RepairActionType is a kind of action.
                          enum:
                          - Step
                          - Reboot
                          - Remediate
                          - Replace
                          - TakeOut
                          type: string
                        type: array
                      begun:
                        description: Begun says that the action is counted, and may
                          have reached the node or the remediator.
                        type: boolean
                      outcome:
                        description: Outcome says how the last action ended, or why
                          it was skipped.
                        type: string
                      policy:
                        description: Policy is the RepairPolicy that found it sick,
                          and Fault the condition.
                        type: string
                      skipped:
                        description: Skipped counts the actions that were passed over
                          for it, because the node was not Ready.
                        format: int32
                        type: integer
                      status:
                        description: Status is the condition's status.
                        type: string
                      type:
                        description: Type is the condition's type.
                        type: string
                      undrained:
                        description: Undrained says that the drain has timed out,
                          and that the actions go on without it.
                        type: boolean
                    type: object
                  result:
                    description: Result is set once only the return to service is
                      left.
                    type: string
                  returnedLate:
                    description: ReturnedLate says that the node was Ready on a new
                      boot after it had failed as RebootTimeout.
                    type: boolean
                  revision:
                    description: Revision is a digest of the plan's revision, version
                      and steps when the attempt began.
                    type: string
                  slowUntil:
                    description: SlowUntil is the end of the grace periods that have
                      outlasted drain.timeout.
                    format: date-time
                    type: string
                  step:
                    description: Step is the latest step.
                    properties:
                      created:
                        description: Created says that the pod has existed, and so
                          is never created again.
                        type: boolean
                      name:
                        description: StepName is the value of a step pod's label nodeherald.io/step.
                        type: string
                      pod:
                        description: Pod is the pod's name, in the controller's namespace.
                        type: string
                      startedAt:
                        description: StartedAt is when the pod is due to be created.
                        format: date-time
                        type: string
                      succeeded:
                        description: Succeeded says that the step is over.
                        type: boolean
                      try:
                        description: Try counts from 1.
                        format: int32
                        type: integer
                    type: object
                  terminatingSince:
                    description: TerminatingSince is when the node's own agent, or
                      an autoscaler's taint, said before any failure that the node
                      would go.
                    format: date-time
                    type: string
                  terms:
                    description: Terms are present once a step has begun.
                    properties:
                      keepCordoned:
                        type: boolean
                      mayReboot:
                        description: The rest are the plan's fields of these names.
                        type: boolean
                      rebootPolicy:
                        description: RebootPolicy says when the steps are followed
                          by a reboot.
                        enum:
                        - IfPending
                        - Always
                        - Never
                        type: string
                      rebootTimeout:
                        type: string
                      steps:
                        description: Steps names those that the plan has.
                        items:
                          description: StepName is the value of a step pod's label
                            nodeherald.io/step.
                          type: string
                        type: array
                      successLabels:
                        additionalProperties:
                          type: string
                        type: object
                      versionSource:
                        description: VersionSource is a field of a Node's status.nodeInfo.
                        enum:
                        - Kubelet
                        - OS
                        - Kernel
                        type: string
                    type: object
                  trigger:
                    description: Trigger is what made the node due.
                    enum:
                    - Revision
                    - UpgradePending
                    - MaintenanceScheduled
                    - MaintenanceRequest
                    - Repair
                    type: string
                  uncordoned:
                    description: Uncordoned says that the cordon was lifted early,
                      because the node's own pods may need one that it kept Pending.
                    type: boolean
                  version:
                    description: Version is what the node must report after this hop.
                    type: string
                  waitForEndedAt:
                    description: WaitForEndedAt is when the wait of drain.waitFor
                      ended.
                    format: date-time
                    type: string
                  waitingSince:
                    description: WaitingSince orders the queue.
                    format: date-time
                    type: string
                type: object
              attempts:
                description: Attempts counts the attempts so far. The current one
                  has this number.
                format: int32
                type: integer
              canary:
                description: Canary is the last update that the node took as a canary.
                properties:
                  passedAt:
                    description: PassedAt is when its soak, and those of the other
                      canaries, had ended well.
                    format: date-time
                    type: string
                  pending:
                    description: Pending is the update that it booted, under the trigger
                      UpgradePending.
                    properties:
                      detail:
                        description: Detail names the packages, kernel or image, as
                          far as the notices do, in at most 2,048 bytes. Treat it
                          as untrusted.
                        type: string
                      seenAt:
                        description: SeenAt is when the reboot began.
                        format: date-time
                        type: string
                    type: object
                  revision:
                    type: string
                  soak:
                    description: Soak is absent while node-herald has the node out
                      again.
                    properties:
                      bootID:
                        description: BootID, and the lastTransitionTime of Ready,
                          must stay as they were then.
                        type: string
                      cordoned:
                        description: Cordoned says that somebody else had the node
                          cordoned, so that it took no workload.
                        type: boolean
                      readySince:
                        format: date-time
                        type: string
                      startedAt:
                        format: date-time
                        type: string
                      version:
                        description: Version is what the node reported then, and must
                          not fall.
                        type: string
                    type: object
                  trigger:
                    description: Trigger, Revision and Version are those of its attempt.
                    type: string
                  version:
                    type: string
                type: object
              claim:
                description: Claim is present while no other plan may work on the
                  node.
                properties:
                  controlPlane:
                    description: ControlPlane says that it was a control-plane node
                      when it got the slot.
                    type: boolean
                  cordonedAt:
                    description: CordonedAt is when the node was taken out of service.
                    format: date-time
                    type: string
                  disrupted:
                    description: Disrupted says that an apply step or a reboot has
                      begun.
                    type: boolean
                  event:
                    description: Event is a cloud's event that we may have started.
                    properties:
                      bootID:
                        type: string
                      key:
                        description: Key is SOURCE/ID.
                        type: string
                    type: object
                  idle:
                    description: Idle says that the work has ended, and that a repair
                      may share the slot.
                    type: boolean
                  keptOut:
                    description: KeptOut says that the node failed, and that the plan
                      keeps such nodes cordoned.
                    type: boolean
                  reboot:
                    description: Reboot is set while a reboot that we asked for may
                      still happen.
                    properties:
                      bootID:
                        description: BootID is the boot that is to end.
                        type: string
                      until:
                        description: Until is when the reboot is no longer expected.
                        format: date-time
                        type: string
                    type: object
                  recovery:
                    description: Recovery lists what ran on the node, and has to be
                      well again before its slot is free.
                    properties:
                      backAt:
                        description: BackAt is when the node returned to service.
                          From then on it only keeps its slot.
                        format: date-time
                        type: string
                      bootID:
                        type: string
                      nodePods:
                        description: NodePods are the DaemonSet and static pods that
                          were Ready on the boot BootID.
                        items:
                          description: NodePod is a pod that belongs to its node.
                          properties:
                            group:
                              description: Group is the owner's API group.
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            report:
                              description: Report is a digest of its status. After
                                a boot, a status with the same digest is still the
                                old one.
                              type: string
                            uid:
                              description: |-
                                UID is a type that holds unique ID values, including UUIDs.  Because we
                                don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                                intent and helps make sure that UIDs and names do not get conflated.
                              type: string
                          type: object
                        type: array
                      overdue:
                        description: Overdue is WorkloadsNotRecovered or NodePodsNotReady,
                          once the timeout has passed.
                        type: string
                      planRetryNonce:
                        description: PlanRetryNonce is the plan's retryNonce at that
                          time. Another one accepts the loss.
                        type: string
                      timeout:
                        description: Timeout is drain.recoveryTimeout, which outlives
                          a deleted plan or request.
                        type: string
                      workloads:
                        description: Workloads are those of the pods that were to
                          be evicted.
                        items:
                          description: MovedWorkload is a workload that had a pod
                            on a node that was drained.
                          properties:
                            group:
                              description: Group is the owner's API group.
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            placed:
                              description: Placed says that a replacement has had
                                a node. The wait is then not given up for lack of
                                room.
                              type: boolean
                            ready:
                              description: Ready is how many Ready pods it had before.
                              format: int32
                              type: integer
                            uid:
                              description: |-
                                UID is a type that holds unique ID values, including UUIDs.  Because we
                                don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                                intent and helps make sure that UIDs and names do not get conflated.
                              type: string
                            unreplaced:
                              description: Unreplaced says why that wait was given
                                up.
                              type: string
                            waitingSince:
                              description: WaitingSince is when a pod of it began
                                to wait for a replacement.
                              format: date-time
                              type: string
                          type: object
                        type: array
                    type: object
                  releaseWaitsFor:
                    description: ReleaseWaitsFor says why a node that the plan is
                      done with is not back yet.
                    type: string
                  slot:
                    description: Slot says that the node counts against maxUnavailable.
                    type: boolean
                  stepReboot:
                    description: StepReboot is set while an apply step with mayReboot
                      may still end this boot. It has no until before the step has
                      stopped.
                    properties:
                      bootID:
                        description: BootID is the boot that is to end.
                        type: string
                      until:
                        description: Until is when the reboot is no longer expected.
                        format: date-time
                        type: string
                    type: object
                  stuckAt:
                    description: StuckAt is when that wait is no longer expected to
                      end without a person.
                    format: date-time
                    type: string
                type: object
              completedAt:
                description: CompletedAt is when it completed them.
                format: date-time
                type: string
              completedRevision:
                description: CompletedRevision is a digest of the revision, version
                  and steps that the node last completed.
                type: string
              conditions:
                description: Conditions are Ready, which is True while the node is
                  Completed, and VolumesDetached, which is only ever False.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentVersion:
                description: CurrentVersion is what the node reports.
                type: string
              history:
                description: History has the last 10 runs, oldest first.
                items:
                  description: Run is one entry of a NodeUpgrade's history.
                  properties:
                    after:
                      description: After is what it reported at the end.
                      properties:
                        kernel:
                          description: Kernel is the running kernel.
                          type: string
                        version:
                          description: Version comes from the plan's versionSource.
                          type: string
                      type: object
                    before:
                      description: Before is what the node reported at the start.
                      properties:
                        kernel:
                          description: Kernel is the running kernel.
                          type: string
                        version:
                          description: Version comes from the plan's versionSource.
                          type: string
                      type: object
                    endedAt:
                      description: EndedAt is absent while the run goes on.
                      format: date-time
                      type: string
                    outOfServiceSeconds:
                      description: OutOfServiceSeconds adds up the times from a cordon
                        to the node's return.
                      format: int64
                      type: integer
                    reason:
                      description: Reason says why.
                      type: string
                    repair:
                      description: Repair is present under the trigger Repair.
                      properties:
                        actions:
                          description: Actions are those that were begun.
                          items:
                            description: RepairActionType is a kind of action.
                            enum:
                            - Step
                            - Reboot
                            - Remediate
                            - Replace
                            - TakeOut
                            type: string
                          type: array
                        policy:
                          description: Policy is the RepairPolicy that found the node
                            sick.
                          type: string
                        status:
                          description: Status is the condition's status.
                          type: string
                        type:
                          description: Type is the condition's type.
                          type: string
                      type: object
                    result:
                      description: Result is Completed, Failed, or Pending for a run
                        that was given up.
                      enum:
                      - Pending
                      - Preparing
                      - Queued
                      - Draining
                      - Applying
                      - Rebooting
                      - Verifying
                      - Completed
                      - Failed
                      - OutOfService
                      type: string
                    returnedLate:
                      description: ReturnedLate says that the node failed as RebootTimeout,
                        and was then Ready on a new boot after all.
                      type: boolean
                    startedAt:
                      description: StartedAt is when the node's turn first came.
                      format: date-time
                      type: string
                    trigger:
                      description: Trigger is what made the node due. It is absent
                        for a failure that was found after the node's run.
                      type: string
                  type: object
                type: array
              lastUpdatedAt:
                description: LastUpdatedAt is when this status last changed.
                format: date-time
                type: string
              machine:
                description: Machine is the Cluster API Machine that may carry our
                  skip-remediation annotation.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
              message:
                description: Message says the same in full, and what to do next.
                type: string
              nodeLabels:
                additionalProperties:
                  type: string
                description: NodeLabels are those that the Node had when its turn
                  came. They are kept while it has a claim or a failure.
                type: object
              nodeUID:
                description: NodeUID tells the node from a later one of the same name.
                type: string
              observedPlanGeneration:
                description: ObservedPlanGeneration is the plan's generation when
                  this status was last written.
                format: int64
                type: integer
              observedPlanRetryNonce:
                description: ObservedPlanRetryNonce is the plan's retryNonce when
                  the attempt began or failed.
                type: string
              observedPlanUID:
                description: ObservedPlanUID tells the plan under which the node failed
                  from a later one of the same name.
                type: string
              observedRetryNonce:
                description: ObservedRetryNonce is the last spec.retryNonce that the
                  controller has seen.
                type: string
              phase:
                description: Phase is how far the node has come.
                enum:
                - Pending
                - Preparing
                - Queued
                - Draining
                - Applying
                - Rebooting
                - Verifying
                - Completed
                - Failed
                - OutOfService
                type: string
              phaseStartedAt:
                description: PhaseStartedAt is when the phase last changed.
                format: date-time
                type: string
              plannedPath:
                description: PlannedPath lists the versions that were still to install
                  when the run began, the target included.
                items:
                  type: string
                type: array
              reason:
                description: Reason says in a word what the node waits for, or how
                  it ended.
                type: string
              recentReboots:
                description: RecentReboots are the times of the last two reboots under
                  the trigger UpgradePending.
                items:
                  format: date-time
                  type: string
                type: array
              repair:
                description: Repair is what has been tried on the node. Only the NodeUpgrade
                  of its repairs has it.
                properties:
                  endedAt:
                    description: EndedAt is when the last repair ended. A fault has
                      to hold for its time from then on.
                    format: date-time
                    type: string
                  pastRemediations:
                    description: PastRemediations are the last that were deleted or
                      called off. One that a late request creates is deleted again.
                    items:
                      description: Remediation names an object that was made from
                        a RemediationTemplate.
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                  remediations:
                    description: Remediations are the objects that may exist for the
                      node, and are deleted when its repair ends.
                    items:
                      description: Remediation names an object that was made from
                        a RemediationTemplate.
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    type: array
                  tried:
                    description: Tried counts the actions that have been begun or
                      skipped. The next fault gets the action with this index.
                    format: int32
                    type: integer
                  triedAt:
                    description: TriedAt is when the last of them was last worked
                      on. The count starts again once recurrence has passed since.
                    format: date-time
                    type: string
                type: object
              returnedAt:
                description: ReturnedAt is when the node last returned to service
                  after an apply step, a reboot or a request.
                format: date-time
                type: string
              staged:
                description: Staged is what the plan's steps have put on the node,
                  and its next boot would bring into use.
                properties:
                  bootID:
                    type: string
                  failed:
                    description: Failed says that a run has failed since, and none
                      has succeeded.
                    type: boolean
                  revision:
                    description: Revision is the digest of the steps, and BootID the
                      boot on which they ran.
                    type: string
                type: object
              targetVersion:
                description: TargetVersion is where the run ends.
                type: string
              triedEvents:
                description: TriedEvents are the last 32 of the cloud's events that
                  were started early, each as SOURCE/ID.
                items:
                  type: string
                type: array
              unproven:
                description: Unproven is present from the start of a revision's apply
                  step, reboot or verify step until an attempt succeeds.
                properties:
                  version:
                    description: Version is the hop that it was to install, if any.
                    type: string
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
