package scale

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// group is the wanted state.
type group struct {
	name         string
	replicas     int
	serialLength int
}

// existing is an object in the cluster.
type existing struct {
	name    string
	uid     types.UID
	created time.Time
	member  bool // Other objects matter only because their names are taken.
	// terminating objects do not count towards the group's size, but hold their names until they are gone.
	terminating bool
}

// plan is the writes that bring a group to its size. At most one of its fields is set.
type plan struct {
	create []int // Indexes.
	remove []existing
	// nameTerminating says that the group's only possible name belongs to an object that is being deleted.
	nameTerminating bool
}

func (p plan) size() int { return len(p.create) + len(p.remove) }

func (g group) nameAt(index int) string {
	if g.serialLength == 0 {
		return g.name
	}
	return fmt.Sprintf("%s-%0*d", g.name, g.serialLength, index)
}

// plan creates the lowest free indexes, or deletes the newest members.
func (g group) plan(objects []existing) (plan, error) {
	var members []existing
	byName := make(map[string]existing, len(objects))
	for _, obj := range objects {
		byName[obj.name] = obj
		if obj.member && !obj.terminating {
			members = append(members, obj)
		}
	}
	if len(members) > g.replicas {
		slices.SortFunc(members, func(a, b existing) int {
			return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.name, b.name))
		})
		return plan{remove: members[g.replicas:]}, nil
	}
	var p plan
	for index := 0; len(members)+len(p.create) < g.replicas; index++ {
		switch other, taken := byName[g.nameAt(index)]; {
		case !taken:
			p.create = append(p.create, index)
		case g.serialLength > 0:
		case other.terminating:
			return plan{nameTerminating: true}, nil
		default:
			return plan{}, fmt.Errorf("the name %s is taken by an object outside the group: choose another, or a --serial-length above 0", g.name)
		}
	}
	return p, nil
}
