# Where the simulator differs from the kubelet. docs/internals/fidelity.md shows each `says`.
strict:
- says: A node has the simulator's `kwokctl.dev/` annotations, which hold its state.
  matches: ['\| node\.annotations\.kwokctl\.dev/']
- says: A node does not declare `ExtendWebSocketsToKubelet`. The API server then translates WebSocket streams itself, and clients see no change.
  matches: ['\| node\.status\.declaredFeatures(\[ExtendWebSocketsToKubelet\]|\(order\): kubelet "ExtendWebSocketsToKubelet )']
- says: '`runningInUserNamespace` is false. The test''s kubelet does run in one.'
  matches: ['\| node\.status\.nodeInfo\.runningInUserNamespace: kubelet "true", ours "false"']
- says: A container that has run before and cannot start again keeps showing the cause. A kubelet shows `CrashLoopBackOff` between its tries.
  matches: ['^hold: a new image that cannot be pulled \| (.*\.state\.waiting\.|event .* BackOff:|(course|skipped states) of .*\[app\])']
- says: There is no `FailedMount` event that says "not registered". A kubelet has one when it mounts a volume before it has begun to sync the pod.
  matches: ['\| event .* FailedMount: .* not registered: kubelet "recorded", ours none']
- says: A rejected pod is Failed in one write. A kubelet may first write its start time alone.
  matches: ['\| skipped states of [a-z]+\.status\.phase: kubelet \[Pending Failed\], ours \[Failed\]']
- says: Nothing is written for a pod that has finished. A kubelet fills in the status of a rejected pod when that is deleted, records `ResizeStarted` for a finished one, and sums its `resources` again after a reboot.
  matches: ['^end: a finished pod is edited \| (.*rejected\.status|event pod: Normal ResizeStarted)', 'reboot.* \| pod\.status\.resources\.limits.*, ours none']
- says: A pod keeps its address through a reboot. Under a kubelet it has none until its new sandbox gets one.
  matches: ['reboot.* \| .*\.podIP.*: kubelet none']
- says: A pod's `resources` follow the resize of a container that does not run. A kubelet leaves the pod's cgroup as it is.
  matches: ['^resize: of a container that has ended \| .*status\.resources\.requests\.cpu: kubelet "1", ours "2"']
- says: Every restart is counted. After a reboot, a kubelet misses one when a sidecar that is not the first init container gets a new image.
  matches: ['^reboot: a second sidecar gets a new image \| (.*\[second\]\.restartCount|(course|skipped states) of .*\[second\])']
default:
- says: Only warnings are recorded for pods, and no event for a new node.
  matches:
  - '\| event [a-z]+( \S+)?: Normal .*: kubelet "recorded", ours none'
  - '\| event NODE: Normal (Starting|NodeReady|NodeHasSufficientMemory|NodeHasNoDiskPressure|NodeHasSufficientPID): .*: kubelet "recorded", ours none'
- says: States that take no time are left out, such as Pending. A container that fails at its start is never ready.
  matches:
  - '\| skipped states of '
  - '^(end: failure|end: a deadline during a backoff|restart: the backoff doubles|delete: during a backoff|fault: crash) \| in status '
- says: A missing ConfigMap or Secret holds no pod.
  matches: ['^references: ']
- says: Probes pass and fail at once.
  matches: ['^probes: .* \| (timing|in status)']
- says: A node allows every sysctl, unless its annotation names some.
  matches: ['^admission: sysctls \| .*unsafe']
- says: Usage has no consequences.
  matches: ['^usage: ']
- says: A node lists no `images`.
  matches: ['\| node\.status\.images.*, ours none']
- says: Volumes are not attached, so a node has no CSINode and no annotations for them.
  matches:
  - '\| csinode\..*, ours none'
  - '\| node\.annotations\.(csi\.)?volumes?\.kubernetes\.io/.*, ours none'

