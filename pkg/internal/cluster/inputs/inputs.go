package cluster

import (
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// inputFiles reads the user's files that components need, and returns the
// clean copies that the cluster keeps.
func (c *Cluster) inputFiles() ([]plan.File, error) {
	var files []plan.File
	for _, input := range []input{
		{"--kube-audit-policy", c.Config.Options.KubeAuditPolicy, "Policy", c.Dir.AuditPolicy(), nil},
		c.schedulerInput(),
	} {
		if input.path == "" {
			continue
		}
		file, err := input.read()
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// input is a file of the user's, and where its copy goes.
type input struct {
	flag, path, kind, copy string
	adjust                 func(*unstructured.Unstructured) error
}

func (c *Cluster) schedulerInput() input {
	flag, path := "--kube-scheduler-config", plan.SchedulerConfig(c.Config)
	if path != c.Config.Options.KubeSchedulerConfig {
		flag = "the scheduler's --config, from its extra arguments or else its image (--kube-scheduler-config replaces the image's)"
	}
	return input{flag, path, "KubeSchedulerConfiguration", c.Dir.SchedulerConfig(), func(file *unstructured.Unstructured) error {
		return c.connectScheduler(path, file)
	}}
}

// renewSchedulerConfig copies a file that an argument names afresh, as the scheduler
// would read it at each start, and an upgrade may have brought another image.
func (c *Cluster) renewSchedulerConfig() error {
	input := c.schedulerInput()
	if input.path == "" || input.path == c.Config.Options.KubeSchedulerConfig {
		return nil
	}
	file, err := input.read()
	if err != nil {
		return err
	}
	return workdir.WriteFile(file.Path, file.Content)
}

func (i input) read() (plan.File, error) {
	object, err := readOne(i.path, i.kind)
	if err == nil && i.adjust != nil {
		err = i.adjust(object)
	}
	if err != nil {
		return plan.File{}, fmt.Errorf("%s: %w", i.flag, err)
	}
	content, err := yaml.Marshal(object)
	return plan.File{Path: i.copy, Content: content}, err
}

func readOne(path, kind string) (*unstructured.Unstructured, error) {
	documents, err := yamldoc.ReadPath(path)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].Kind != kind || documents[0].APIVersion == "" {
		return nil, fmt.Errorf("%s must hold exactly one document, with an apiVersion and kind: %s", path, kind)
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(documents[0].JSON)
}

// connectScheduler points a scheduler's configuration at this cluster. Its
// client has no rate limit unless the file sets one.
func (c *Cluster) connectScheduler(path string, file *unstructured.Unstructured) error {
	mounts := config.MountsOf(c.Config, componentname.KubeScheduler)
	changeTexts(file.Object, func(text string) string { return imagestore.Beside(path, mounts.OnHost(text)) })
	connection, ok := file.Object["clientConnection"].(map[string]any)
	if !ok && file.Object["clientConnection"] != nil {
		return fmt.Errorf("%s: clientConnection must be an object", path)
	}
	if connection == nil {
		connection = map[string]any{}
	}
	connection["kubeconfig"] = c.Dir.ComponentKubeconfig(componentname.KubeScheduler)
	if connection["qps"] == nil {
		connection["qps"] = -1
	}
	file.Object["clientConnection"] = connection
	return nil
}
