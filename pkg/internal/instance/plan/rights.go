package plan

import (
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// needsAdmin reports whether the controller manager or the scheduler may need more than
// upstream's roles allow. It then has an administrator's rights, as all components have in kwok.
func (b builder) needsAdmin(name string) bool {
	extra := b.extraArgs(name)
	// The roles name the one Lease that each of them locks by default.
	if firstMatch([]flagGroup{{"a lock", "leader-elect-resource-* enable-leader-migration"}}, extra) != "" || !b.rolesApply() {
		return true
	}
	if name == componentname.KubeControllerManager {
		return !extra.isTrue("use-service-account-credentials", true)
	}
	// A scheduler of the user's own may have plugins that use any API, and a configuration file may name the lock.
	return b.program(name).Source == string(skew.Named) || extra.isTrue("leader-elect", false) && SchedulerConfig(b.cluster) != ""
}

// rolesApply reports whether the API server's authorizers grant what upstream's roles do.
func (b builder) rolesApply() bool {
	modes, given := b.extraArgs(componentname.KubeApiserver).last("authorization-mode")
	return !given || strings.Contains(modes, "RBAC") || strings.Contains(modes, "AlwaysAllow")
}

// RunsAdmission reports whether the API server has any admission plugin.
func RunsAdmission(cluster *v1alpha1.KwokctlConfiguration) bool {
	b := builder{cluster: cluster, options: cluster.Options}
	if plugins, listed := b.extraArgs(componentname.KubeApiserver).last("admission-control"); listed {
		return plugins != ""
	}
	return *b.options.KubeAdmission
}

// admissionIsCustom reports whether some of the API server's default admission plugins may be off.
func (b builder) admissionIsCustom() bool {
	return !*b.options.KubeAdmission || b.extraArgs(componentname.KubeApiserver).has("admission-control", "disable-admission-plugins")
}

// isTrue reads a boolean flag. The component itself refuses a bad value.
func (a arguments) isTrue(key string, otherwise bool) bool {
	text, given := a.last(key)
	if value, err := strconv.ParseBool(text); given && err == nil {
		return value
	}
	return otherwise
}
