package scale

import (
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestPlan(t *testing.T) {
	member := func(name string, second int64) existing {
		return existing{name: name, created: time.Unix(second, 0), member: true}
	}
	terminating := func(name string) existing { return existing{name: name, member: true, terminating: true} }
	for name, tc := range map[string]struct {
		replicas, digits int
		objects          []existing
		create, remove   []string
	}{
		"from nothing":             {2, 6, nil, []string{"n-000000", "n-000001"}, nil},
		"already there":            {1, 1, []existing{member("n-7", 0)}, nil, nil},
		"gaps first":               {4, 1, []existing{member("n-1", 0), member("n-3", 0)}, []string{"n-0", "n-2"}, nil},
		"other names count":        {2, 2, []existing{member("n-0", 0)}, []string{"n-00"}, nil},
		"taken names skipped":      {2, 1, []existing{{name: "n-0"}, {name: "n-2"}}, []string{"n-1", "n-3"}, nil},
		"terminating are replaced": {2, 1, []existing{terminating("n-0"), terminating("n-1")}, []string{"n-2", "n-3"}, nil},
		"terminating are not kept": {1, 1, []existing{terminating("n-0"), member("n-1", 1), member("n-2", 2)}, nil, []string{"n-2"}},
		"no suffix":                {1, 0, nil, []string{"n"}, nil},
		"oldest kept":              {1, 1, []existing{member("n-0", 9), member("n-1", 1), member("n-2", 5)}, nil, []string{"n-2", "n-0"}},
		"then by name":             {1, 1, []existing{member("n-2", 1), member("n-0", 1), member("n-1", 1)}, nil, []string{"n-1", "n-2"}},
		"zero spares another":      {0, 1, []existing{member("n-0", 0), {name: "n-1"}}, nil, []string{"n-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := group{name: "n", replicas: tc.replicas, serialLength: tc.digits}
			p, err := g.plan(tc.objects)
			testutil.NoError(t, err)
			var create, remove []string
			for _, index := range p.create {
				create = append(create, g.nameAt(index))
			}
			for _, obj := range p.remove {
				remove = append(remove, obj.name)
			}
			equal(t, "create", create, tc.create)
			equal(t, "remove", remove, tc.remove)
		})
	}
	_, err := group{name: "n", replicas: 1}.plan([]existing{{name: "n"}})
	testutil.WantError(t, err, "taken by an object outside the group")
	p, err := group{name: "n", replicas: 1}.plan([]existing{terminating("n")})
	testutil.NoError(t, err)
	equal(t, "waits for the name", p.nameTerminating, true)
}
