package skewcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// The verdicts.
const (
	OK        = "ok"
	Violation = "out of policy"
	Unknown   = "unknown"
)

// Finding is the verdict on all instances of a component that report one version.
type Finding struct {
	Component string `json:"component"`
	Version   string `json:"version"`
	Count     int    `json:"count"`
	// Example names one of the instances.
	Example string  `json:"example,omitempty"`
	Now     Verdict `json:"now"`
	// Then is the verdict at the target version, if there is one.
	Then *Verdict `json:"then,omitempty"`
}

// Verdict is OK, Violation or Unknown, with the rule that is broken.
type Verdict struct {
	Status  string `json:"status"`
	Message string `json:"message,omitempty"`
}

// Judge groups the inventory by component and version. target may be nil.
func Judge(catalog skew.Catalog, inventory *Inventory, target *semver.Version) ([]Finding, error) {
	findings := []Finding{{Component: skew.KubeApiserver, Version: inventory.ServerVersion, Count: 1, Now: Verdict{Status: OK}}}
	if inventory.Server.Version == nil {
		findings[0].Now.Status = Unknown
	}
	if target != nil {
		verdict, err := judgeUpgrade(inventory.Server, target.Minor())
		if err != nil {
			return nil, err
		}
		findings[0].Then = &verdict
	}
	grouped := map[[2]string]int{}
	for _, seen := range inventory.Observations {
		key := [2]string{seen.Component, seen.Version}
		if index, known := grouped[key]; known {
			findings[index].Count++
			continue
		}
		finding := Finding{Component: seen.Component, Version: seen.Version, Count: 1, Example: seen.Instance, Now: judge(catalog, inventory.Server, seen)}
		if target != nil {
			finding.Then = new(judge(catalog, skew.Server{Version: target}, seen))
		}
		grouped[key] = len(findings)
		findings = append(findings, finding)
	}
	order := append(skew.Components(), skew.KubeProxy)
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Component)-slices.Index(order, b.Component), cmp.Compare(a.Version, b.Version))
	})
	return findings, nil
}

// judgeUpgrade checks the API server's own upgrade, which needs no other component's version.
func judgeUpgrade(server skew.Server, target uint64) (Verdict, error) {
	if server.Version == nil {
		return Verdict{Status: Unknown}, nil
	}
	now := cmp.Or(uint64(server.EmulationMinor), server.Version.Minor())
	switch {
	case target < now:
		return Verdict{}, fmt.Errorf("the API server is at 1.%d, and Kubernetes cannot be downgraded to 1.%d: name a newer version", now, target)
	case target <= now+1:
		return Verdict{Status: OK}, nil
	}
	var steps []string
	for minor := now + 1; minor <= target; minor++ {
		steps = append(steps, fmt.Sprintf("1.%d", minor))
	}
	return Verdict{Status: Violation, Message: fmt.Sprintf("%s 1.%d may not skip a minor: upgrade it to %s, and the controllers after each step",
		skew.KubeApiserver, now, strings.Join(steps, ", then "))}, nil
}

func judge(catalog skew.Catalog, server skew.Server, seen Observation) Verdict {
	version := skew.ParseReported(seen.Version)
	if version == nil || server.Version == nil {
		return Verdict{Status: Unknown}
	}
	if violation, broken := catalog.Judge(server, seen.Component, version); broken {
		return Verdict{Status: Violation, Message: violation.Message}
	}
	return Verdict{Status: OK}
}

// Violations lists the broken rules, each once: now, and then at the target version.
func Violations(findings []Finding) []string {
	var now, then []string
	for _, finding := range findings {
		if finding.Now.Status == Violation {
			now = append(now, "now: "+finding.Now.Message)
		}
		if finding.Then != nil && finding.Then.Status == Violation {
			then = append(then, "after the upgrade: "+finding.Then.Message)
		}
	}
	return append(now, then...)
}
