# Where the simulator differs from the kubelet. docs/internals/fidelity.md shows each `says`.
strict:
- says: A node has the simulator's `kwokctl.dev/` annotations, which hold its state.
  matches: ['\| node\.annotations\.kwokctl\.dev/']
- says: A node does not declare `ExtendWebSocketsToKubelet`. The API server then translates WebSocket streams itself, and clients see no change.
  matches: ['\| node\.status\.declaredFeatures(\[ExtendWebSocketsToKubelet\]|\(order\): kubelet "ExtendWebSocketsToKubelet )']
- says: '`runningInUserNamespace` is false. The test''s kubelet does run in one.'
  matches: ['\| node\.status\.nodeInfo\.runningInUserNamespace: kubelet "true", ours "false"']
default: []
