package cluster

import (
	"context"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// userEntry is the entry for the user's kubeconfig.
func (c *locked) userEntry() kubeconfig.Entry {
	entry := c.AdminEntry()
	if server := plan.InsecureURL(c.Config.Options); server != "" && c.Config.Options.InsecureKubeconfig {
		entry.Server, entry.Insecure = server, true
	}
	return entry
}

func (c *locked) addContextStep(files []string) step.Step {
	add := step.Step{Do: func(ctx context.Context, _ step.Progress) error { return kubeconfig.Add(ctx, files, c.userEntry()) }}
	if len(files) > 0 {
		add.Script = []string{step.Comment("Add context " + c.Dir.Context() + " to " + ui.Command(files...))}
	}
	return add
}

// recordKubeconfigsStep records more files that a delete has to clean.
func (c *locked) recordKubeconfigsStep(files []string) step.Step {
	return step.Func(func() error {
		for _, file := range files {
			if !slices.Contains(c.Config.Status.Kubeconfigs, file) {
				c.Config.Status.Kubeconfigs = append(c.Config.Status.Kubeconfigs, file)
			}
		}
		return c.Dir.Save(c.Config)
	})
}
