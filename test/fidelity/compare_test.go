//go:build e2e && linux

package fidelity

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// fields has the normalised values of an object by path. The items of a list are found by name or type, and its order is a field of its own.
type fields map[string]string

var (
	timePattern    = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	uidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	addressPattern = regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+$`)
	tokenPattern   = regexp.MustCompile(`kube-api-access-\w{5}`)
	pullPattern    = regexp.MustCompile(`in \S+ \(\S+ including waiting\)`)
	idFields       = []string{"containerID", "imageID", "machineID", "systemUUID", "bootID"}
)

// normalise replaces times, ids and addresses, and nothing else.
func (p place) normalise(text string) string {
	text = strings.NewReplacer(p.namespace, "NAMESPACE", p.node, "NODE", p.registry, "").Replace(text)
	if len(text) < len("0.0.0.0") {
		return text
	}
	text = uidPattern.ReplaceAllString(timePattern.ReplaceAllString(text, "TIME"), "UID")
	text = pullPattern.ReplaceAllString(tokenPattern.ReplaceAllString(text, "TOKEN"), "in TIME")
	return addressPattern.ReplaceAllString(text, "ADDRESS")
}

func (p place) flatten(into fields, path string, object any) fields {
	text, _ := json.Marshal(object) // API types cannot fail to encode, nor their text to decode.
	var tree any
	_ = json.Unmarshal(text, &tree)
	p.walk(into, path, tree)
	return into
}

func (p place) walk(into fields, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if len(value) == 0 {
			into[path] = "{}"
		}
		for key, item := range value {
			if slices.Contains(idFields, key) && item != "" {
				item = "ID"
			}
			p.walk(into, path+"."+key, item)
		}
	case []any:
		var order []string
		for i, item := range value {
			key := fmt.Sprint(i)
			if object, is := item.(map[string]any); is && object["name"] != nil {
				key = p.normalise(fmt.Sprint(object["name"]))
			} else if is && object["type"] != nil {
				key = fmt.Sprint(object["type"])
			} else if !is {
				key = p.normalise(fmt.Sprint(item))
			}
			p.walk(into, path+"["+key+"]", item)
			order = append(order, key)
		}
		into[path+"(order)"] = strings.Join(order, " ")
	default:
		into[path] = p.normalise(fmt.Sprint(value))
	}
}

// history is what one side has done so far.
type history struct {
	pods   map[string][]version
	events []*corev1.Event
}

func (p place) history() history {
	p.mu.Lock()
	defer p.mu.Unlock()
	return history{maps.Clone(p.pods[p.namespace]), p.events[p.namespace]}
}

// changed is when a pod last changed.
func (h history) changed() (last time.Time) {
	for _, versions := range h.pods {
		if seen := versions[len(versions)-1].seen; seen.After(last) {
			last = seen
		}
	}
	return last
}

// state is what the side shows now: its pods and events, and with withNode, those of its node.
func (p place) state(withNode bool) fields {
	state, h := fields{}, p.history()
	for name, versions := range h.pods {
		pod := versions[len(versions)-1].pod
		p.flatten(state, name+".status", pod.Status)
		p.flatten(state, name+".deletionGracePeriodSeconds", pod.DeletionGracePeriodSeconds)
	}
	if withNode {
		p.addNode(state)
		p.mu.Lock()
		h.events = slices.Concat(h.events, p.events[p.node])
		p.mu.Unlock()
	}
	for _, e := range h.events {
		about := strings.TrimSpace(e.InvolvedObject.Name + " " + e.InvolvedObject.FieldPath)
		state[p.normalise(fmt.Sprintf("event %s: %s %s: %s", about, e.Type, e.Reason, e.Message))] = "recorded"
	}
	return state
}

func (p place) addNode(state fields) {
	if node, err := p.watched.Core().V1().Nodes().Lister().Get(p.node); err == nil {
		node = node.DeepCopy()
		delete(node.Labels, sideLabel)
		node.Spec.PodCIDR, node.Spec.PodCIDRs = "", nil
		// Images of one size have no order, and taints and others' conditions have that of their writers.
		slices.SortFunc(node.Status.Images, func(a, b corev1.ContainerImage) int { return slices.Compare(a.Names, b.Names) })
		slices.SortFunc(node.Spec.Taints, func(a, b corev1.Taint) int { return strings.Compare(a.ToString(), b.ToString()) })
		first := func(c corev1.NodeCondition) int {
			return strings.Count(string(c.Type), string(corev1.NodeNetworkUnavailable))
		}
		slices.SortStableFunc(node.Status.Conditions, func(a, b corev1.NodeCondition) int { return first(b) - first(a) })
		p.flatten(state, "node.labels", node.Labels)
		p.flatten(state, "node.annotations", node.Annotations)
		p.flatten(state, "node.spec", node.Spec)
		p.flatten(state, "node.status", node.Status)
	}
	if csiNode, err := p.watched.Storage().V1().CSINodes().Lister().Get(p.node); err == nil {
		p.flatten(state, "csinode.spec", csiNode.Spec)
	}
}

// statuses returns the distinct statuses that a pod's node has written.
func (p place) statuses(name string, versions []version) (list []fields) {
	for _, v := range versions {
		// The node controller marks a pod so, when it sees it on a node that is not Ready.
		if v.pod.Status.StartTime == nil || slices.ContainsFunc(v.pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse && c.Reason == ""
		}) {
			continue
		}
		if status := p.flatten(fields{}, name+".status", v.pod.Status); len(list) == 0 || !maps.Equal(status, list[len(list)-1]) {
			list = append(list, status)
		}
	}
	return list
}

// differ has a line for each field that is not the same.
func differ(sides [2]fields) (lines []string) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(sides[kubelet])), maps.Keys(sides[ours]))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		show := func(side int) string {
			if value, set := sides[side][path]; set {
				return fmt.Sprintf("%q", value)
			}
			return "none"
		}
		if show(kubelet) != show(ours) {
			lines = append(lines, fmt.Sprintf("%s: kubelet %s, ours %s", path, show(kubelet), show(ours)))
		}
	}
	return lines
}

var (
	containerPattern = regexp.MustCompile(`^(.*ontainerStatuses\[[^]]*\])\.(state\.waiting\.reason|state\.terminated\.reason|state\.running\.startedAt)$`)
	trackedPattern   = regexp.MustCompile(`\.phase$|\.conditions\[[^]]*\]\.status$`)
)

// courses returns the values, in order, of the phase, each condition and each container's state.
func courses(statuses []fields) map[string][]string {
	byPath := map[string][]string{}
	for _, status := range statuses {
		for path, value := range status {
			if match := containerPattern.FindStringSubmatch(path); match != nil {
				path, value = match[1], strings.Replace(value, "TIME", "running", 1)+"#"+status[match[1]+".restartCount"]
			} else if !trackedPattern.MatchString(path) {
				continue
			}
			byPath[path] = slices.Compact(append(byPath[path], value))
		}
	}
	return byPath
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// differInSequence checks that every status of ours is one of the kubelet's, in its order, and that we leave out no
// state of a container, a condition or the phase. The kubelet may write more, as it writes some changes in parts.
func differInSequence(sides [2][]fields, unlisted func([]string) []string) (lines []string) {
	rest := sides[kubelet]
	for number, status := range sides[ours] {
		nearest, at := []string{"the kubelet wrote no status"}, 0
		for i, candidate := range rest {
			found := differ([2]fields{candidate, status})
			for j := range found {
				found[j] = fmt.Sprintf("in status %d of %d, %s", number+1, len(sides[ours]), found[j])
			}
			if i == 0 || len(unlisted(found)) < len(unlisted(nearest)) {
				nearest, at = found, i
			}
		}
		if len(unlisted(nearest)) == 0 {
			rest = rest[at:]
		}
		lines = append(lines, nearest...)
	}
	theirs, own := courses(sides[kubelet]), courses(sides[ours])
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		kind := "course"
		if isSubsequence(own[path], theirs[path]) {
			kind = "skipped states"
		}
		if !slices.Equal(theirs[path], own[path]) {
			lines = append(lines, fmt.Sprintf("%s of %s: kubelet %v, ours %v", kind, path, theirs[path], own[path]))
		}
	}
	return lines
}
