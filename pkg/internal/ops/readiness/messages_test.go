package readiness

import "testing"

func TestSummarizeFitError(t *testing.T) {
	const preemption = " no new claims to deallocate, preemption: 0/5 nodes are available: 5 No preemption victims found for incoming pod."
	for message, want := range map[string]string{
		"0/5 nodes are available: 5 Insufficient nvidia.com/gpu." + preemption:                                                               "insufficient nvidia.com/gpu",
		"0/5 nodes are available: 2 Insufficient memory, 5 Insufficient cpu.":                                                                "insufficient cpu; insufficient memory",
		"0/5 nodes are available: 1 node(s) had untolerated taint(s), 1 Too many pods, 3 node(s) didn't match Pod's node affinity/selector.": "nodes are at their limit of pods",
		"0/2 nodes are available: 1 node(s) had untolerated taint {a.io/b: c}, 1 node(s) were unschedulable." + preemption:                   "nodes are cordoned; untolerated taint {a.io/b: c}",
		"0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.":                                                           "nodes didn't match pod anti-affinity rules",
		`0/3 nodes are available: persistentvolumeclaim "data" not found. not found`:                                                         `persistentvolumeclaim "data" not found`,
		"the gang needs 4 more pods": "the gang needs 4 more pods",
	} {
		if got := summarizeFitError(message); got != want {
			t.Errorf("%s\n got %q\nwant %q", message, got, want)
		}
	}
}

func TestSummarizeCreateError(t *testing.T) {
	for message, want := range map[string]string{
		`pods "a-x1" is forbidden: exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2`:     "exceeded quota small",
		`pods "a-x1" is forbidden: failed quota: cpu: must specify limits.cpu for: app`:                         "quota cpu needs requests or limits",
		`Error creating: admission webhook "v.example.test" denied the request: no`:                             "denied by webhook v.example.test",
		`Internal error occurred: failed calling webhook "v.example.test": failed to call webhook: EOF`:         "cannot call webhook v.example.test",
		`pods "a-x1" is forbidden: ValidatingAdmissionPolicy 'tags' with binding 'b' denied request: no latest`: "denied by policy tags",
		`pods "a-x1" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true`:              "violates PodSecurity restricted:latest",
		`pods "a-" is forbidden: error looking up service account n/sa: serviceaccount "sa" not found`:          "missing ServiceAccount sa",
		`Create Pod a-0 in StatefulSet a failed error: pods "a-0" is forbidden: no PriorityClass with name x`:   "no PriorityClass with name x",
		"something new": "something new",
	} {
		if got := summarizeCreateError(message); got != want {
			t.Errorf("%s\n got %q\nwant %q", message, got, want)
		}
	}
}
