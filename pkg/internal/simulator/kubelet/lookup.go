package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

var errNotCovered = errors.New("no object covers the pod")

// kindPair is a namespaced kind and its Cluster form. Their entries are keyed by containers or by ports.
type kindPair[Own, Shared kwokkind.Object, Entry any, Key comparable] struct {
	kind, keyName string
	own           func(Own) []Entry
	shared        func(Shared) (*kwok.PodSelector, []Entry)
	keys          func(Entry) []Key
}

func logsKinds() kindPair[*kwok.Logs, *kwok.ClusterLogs, kwok.LogsEntry, string] {
	return kindPair[*kwok.Logs, *kwok.ClusterLogs, kwok.LogsEntry, string]{
		kind: kwok.LogsKind, keyName: "container",
		own:    func(o *kwok.Logs) []kwok.LogsEntry { return o.Spec.Logs },
		shared: func(o *kwok.ClusterLogs) (*kwok.PodSelector, []kwok.LogsEntry) { return o.Spec.Selector, o.Spec.Logs },
		keys:   func(e kwok.LogsEntry) []string { return e.Containers },
	}
}

func attachKinds() kindPair[*kwok.Attach, *kwok.ClusterAttach, kwok.AttachEntry, string] {
	return kindPair[*kwok.Attach, *kwok.ClusterAttach, kwok.AttachEntry, string]{
		kind: kwok.AttachKind, keyName: "container",
		own: func(o *kwok.Attach) []kwok.AttachEntry { return o.Spec.Attaches },
		shared: func(o *kwok.ClusterAttach) (*kwok.PodSelector, []kwok.AttachEntry) {
			return o.Spec.Selector, o.Spec.Attaches
		},
		keys: func(e kwok.AttachEntry) []string { return e.Containers },
	}
}

func execKinds() kindPair[*kwok.Exec, *kwok.ClusterExec, kwok.ExecEntry, string] {
	return kindPair[*kwok.Exec, *kwok.ClusterExec, kwok.ExecEntry, string]{
		kind: kwok.ExecKind, keyName: "container",
		own:    func(o *kwok.Exec) []kwok.ExecEntry { return o.Spec.Execs },
		shared: func(o *kwok.ClusterExec) (*kwok.PodSelector, []kwok.ExecEntry) { return o.Spec.Selector, o.Spec.Execs },
		keys:   func(e kwok.ExecEntry) []string { return e.Containers },
	}
}

func forwardKinds() kindPair[*kwok.PortForward, *kwok.ClusterPortForward, kwok.ForwardEntry, int32] {
	return kindPair[*kwok.PortForward, *kwok.ClusterPortForward, kwok.ForwardEntry, int32]{
		kind: kwok.PortForwardKind, keyName: "port",
		own: func(o *kwok.PortForward) []kwok.ForwardEntry { return o.Spec.Forwards },
		shared: func(o *kwok.ClusterPortForward) (*kwok.PodSelector, []kwok.ForwardEntry) {
			return o.Spec.Selector, o.Spec.Forwards
		},
		keys: func(e kwok.ForwardEntry) []int32 { return e.Ports },
	}
}

// HasStreams reports whether a cluster has, or can be given, an object that serves a pod's streams.
func HasStreams(set kwokkind.Set) bool {
	return logsKinds().inUse(set) || attachKinds().inUse(set) || execKinds().inUse(set) || forwardKinds().inUse(set)
}

func (k kindPair[Own, Shared, Entry, Key]) inUse(set kwokkind.Set) bool {
	return kwokkind.InAPI[Own](set) || kwokkind.InAPI[Shared](set) || len(kwokkind.InFiles[Own](set))+len(kwokkind.InFiles[Shared](set)) > 0
}

// cover is an object that covers a pod.
type cover[Entry any] struct {
	// object is its kind and name, for messages.
	object string
	// isOwn is set for the object that has the pod's name.
	isOwn, fromAPI bool
	entries        []Entry
}

// covers returns the object of the pod's own name, or else those whose selectors choose it.
func (k kindPair[Own, Shared, Entry, Key]) covers(ctx context.Context, cluster *Cluster, pod *corev1.Pod) ([]cover[Entry], error) {
	owns, err := kwokkind.List[Own](ctx, cluster.Kwok, pod.Namespace)
	if err != nil {
		return nil, err
	}
	for _, object := range owns {
		if object.GetName() == pod.Name {
			return []cover[Entry]{{k.kind + " " + pod.Namespace + "/" + pod.Name, true, kwokkind.InAPI[Own](cluster.Kwok.Set), k.own(object)}}, nil
		}
	}
	shared, err := kwokkind.List[Shared](ctx, cluster.Kwok, "")
	var covers []cover[Entry]
	for _, object := range shared {
		if selector, entries := k.shared(object); selects(selector, pod) {
			covers = append(covers, cover[Entry]{"Cluster" + k.kind + " " + object.GetName(), false, kwokkind.InAPI[Shared](cluster.Kwok.Set), entries})
		}
	}
	return covers, err
}

func selects(selector *kwok.PodSelector, pod *corev1.Pod) bool {
	holds := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	return selector == nil || holds(selector.MatchNamespaces, pod.Namespace) && holds(selector.MatchNames, pod.Name)
}

// match is the entry for a container or a port, and where it came from.
type match[Entry any] struct {
	entry   Entry
	object  string
	fromAPI bool
}

// find fails with errNotCovered if no entry fits, unless the pod has an object of its own name, which is final.
func (k kindPair[Own, Shared, Entry, Key]) find(ctx context.Context, cluster *Cluster, pod *corev1.Pod, key Key) (match[Entry], error) {
	covers, err := k.covers(ctx, cluster, pod)
	if err != nil {
		return match[Entry]{}, err
	}
	for _, c := range covers {
		index := slices.IndexFunc(c.entries, func(e Entry) bool { return slices.Contains(k.keys(e), key) })
		if index < 0 {
			index = slices.IndexFunc(c.entries, func(e Entry) bool { return len(k.keys(e)) == 0 })
		}
		if index >= 0 {
			return match[Entry]{c.entries[index], c.object, c.fromAPI}, nil
		}
		if c.isOwn {
			return match[Entry]{}, fmt.Errorf("%s has no entry for %s %v; add one", c.object, k.keyName, key)
		}
	}
	return match[Entry]{}, errNotCovered
}

// explain turns errNotCovered into a message for the user of a kubectl command.
func (k kindPair[Own, Shared, Entry, Key]) explain(verb string, err error) error {
	if !errors.Is(err, errNotCovered) {
		return err
	}
	// With a colon, older clients would read the text as a Status in YAML, and show nothing.
	return fmt.Errorf("%s is not possible, as kwokctl simulates this pod and no %s or Cluster%[2]s object covers this %s; "+
		"give one in the --config of create cluster or of kwok, or apply one if --enable-crds names its kind", verb, k.kind, k.keyName)
}
