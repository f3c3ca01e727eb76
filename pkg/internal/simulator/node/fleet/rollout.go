package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// rollingLimits are those of a rolling update, in nodes.
type rollingLimits struct{ surge, unavailable int }

var percentage = regexp.MustCompile(`^(100|[1-9]?[0-9])%$`)

func (t *template) setRolling(spec *v1alpha1.RollingUpdate) (problems []string) {
	if spec == nil {
		return nil
	}
	scale := func(field string, value intstr.IntOrString, total int, roundUp bool) int {
		nodes, err := intstr.GetScaledValueFromIntOrPercent(&value, total, roundUp)
		if err != nil || nodes < 0 || value.Type == intstr.String && !percentage.MatchString(value.StrVal) {
			problems = append(problems, fmt.Sprintf("rollingUpdate.%s %.64q is not a number of nodes, or a percentage from 0%% to 100%%", field, &value))
		}
		return nodes
	}
	surge, unavailable := ptr.Deref(spec.MaxSurge, intstr.FromInt32(1)), ptr.Deref(spec.MaxUnavailable, intstr.FromInt32(0))
	t.rolling = &rollingLimits{scale("maxSurge", surge, t.replicas, true), scale("maxUnavailable", unavailable, t.replicas, false)}
	if len(problems) == 0 && scale("maxSurge", surge, 100, true) == 0 && scale("maxUnavailable", unavailable, 100, false) == 0 {
		problems = append(problems, "rollingUpdate could replace no node, as maxSurge and maxUnavailable are both 0: raise one of them")
	}
	if *t.rolling == (rollingLimits{}) {
		t.rolling.unavailable = 1 // A percentage was rounded down to nothing. A Deployment does the same.
	}
	return problems
}

// needsReplacement reports whether a rolling update replaces a node. It asks what an update in place
// would change, so the nodes of a fleet that has only just been given rollingUpdate are kept.
func (t *template) needsReplacement(node *corev1.Node, index int) bool {
	if t.rolling == nil {
		return false
	}
	updated := t.withStatus(t.withSpec(node, index))
	return updated != node && !slices.EqualFunc(machineOf(node), machineOf(updated), maps.Equal)
}

// machineOf returns the part of a node's record that only a new node can change.
func machineOf(node *corev1.Node) []map[string]string {
	all := recordOf(node)
	delete(all.Annotations, v1alpha1.PriceAnnotation)
	return []map[string]string{all.Labels, all.Annotations, all.Taints, all.Capacity, all.Allocatable, {"kubelet": all.KubeletVersion}}
}

// rollout is the current step of a rolling update. It follows from the nodes alone, so a restart loses nothing. It is immutable.
type rollout struct {
	// surge is how many indexes after the fleet's replicas have an extra node.
	surge int
	// replacing has the names of the nodes to drain and delete now. Each is then created anew.
	replacing map[types.UID]string
	// outdated counts those and the ones that wait for their turn.
	outdated int
}

// nextRollout is zero unless a rolling update is under way. nodes are the fleet's own.
func (p *plan) nextRollout(nodes []*corev1.Node) rollout {
	t := p.template
	if t == nil || t.rolling == nil {
		return rollout{}
	}
	members := t.members(nodes)
	next := rollout{surge: t.surgeFor(members), replacing: map[types.UID]string{}}
	members = slices.DeleteFunc(members, func(m member) bool { return m.index >= t.replicas+next.surge })
	spare := t.rolling.unavailable - t.replicas
	for _, m := range members {
		if m.available {
			spare++
		}
	}
	for _, m := range members {
		if !m.outdated {
			continue
		}
		next.outdated++
		// Replacing a node that is down, or being drained already, takes nothing away.
		if m.available {
			if spare <= 0 {
				continue
			}
			spare--
		}
		next.replacing[m.node.UID] = m.node.Name
	}
	return next
}

// member is a node as a rolling update sees it.
type member struct {
	node                          *corev1.Node
	index                         int
	outdated, available, draining bool
}

// members leaves out the nodes that the fleet has to lose anyway. It sorts them, so that while
// the cache has yet to show the drain of the nodes that were chosen last, the same ones are chosen.
func (t *template) members(nodes []*corev1.Node) []member {
	members := make([]member, 0, len(nodes))
	for _, node := range nodes {
		_, index := splitName(node.Name)
		applied := recordOf(node)
		if index < t.replicas || applied.Surge && index < t.replicas+t.rolling.surge {
			draining := !applied.DrainingSince.IsZero()
			members = append(members, member{node, index, t.needsReplacement(node, index), isReady(node) && !draining, draining})
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.index, b.index) })
	return members
}

// surgeFor adds no more extra nodes than there are to replace, and keeps them until all others are new and Ready.
func (t *template) surgeFor(members []member) int {
	var outdated, done, existing int
	for _, m := range members {
		switch {
		case m.index >= t.replicas:
			if !m.draining {
				existing = m.index - t.replicas + 1
			}
		case m.outdated:
			outdated++
		case m.available:
			done++
		}
	}
	if done == t.replicas {
		return 0
	}
	return max(min(outdated, t.rolling.surge), existing)
}
