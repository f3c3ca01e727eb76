package plan

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestOnlyAComponentThatMayNeedItIsAnAdministrator(t *testing.T) {
	const manager, scheduler = componentname.KubeControllerManager, componentname.KubeScheduler
	for flags, want := range map[string]string{
		"": "",
		"--extra-args kube-apiserver=authorization-mode=Node": manager + " " + scheduler,
		"--runtime binary": "",
		"--extra-args kube-scheduler=leader-elect=true":                              "",
		"--extra-args kube-scheduler=leader-elect-resource-name=mine":                scheduler,
		"--extra-args kube-controller-manager=use-service-account-credentials=false": manager,
	} {
		for _, name := range []string{manager, scheduler} {
			if component, _ := planned(t, flags, "").Component(name); component.IsAdmin != strings.Contains(want, name) {
				t.Errorf("with %q, %s is an administrator: %t", flags, name, component.IsAdmin)
			}
		}
	}
}
