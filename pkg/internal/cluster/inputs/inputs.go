// Package inputs checks and copies the user's files that components need: the
// audit policy, the scheduler's configuration and the host paths of volumes.
package inputs

import (
	"errors"
	"fmt"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// Steps checks the user's files and the host paths of volumes, and returns the
// steps that copy the files into the cluster's directory and create missing paths.
func Steps(c *handle.Cluster) ([]step.Step, error) {
	var (
		files []plan.File
		steps []step.Step
	)
	for _, input := range []input{
		{"--kube-audit-policy", c.Config.Options.KubeAuditPolicy, "Policy", c.Dir.AuditPolicy(), nil},
		schedulerInput(c),
	} {
		if input.path == "" {
			continue
		}
		file, err := input.read()
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		steps = append(steps, step.Func(func() error { return workdir.WriteFile(file.Path, file.Content) }, step.WriteCommand(file.Path, file.Content)))
	}
	volumes, err := volumeSteps(c, files)
	return append(steps, volumes...), err
}

// input is one of the user's files, and the path of its copy.
type input struct {
	flag, path, kind, copy string
	adjust                 func(*unstructured.Unstructured) error
}

func schedulerInput(c *handle.Cluster) input {
	flag, path := "--kube-scheduler-config", plan.SchedulerConfig(c.Config)
	if path != c.Config.Options.KubeSchedulerConfig {
		flag = "the scheduler's --config, from its extra arguments or else its image (--kube-scheduler-config replaces the image's)"
	}
	return input{flag, path, "KubeSchedulerConfiguration", c.Dir.SchedulerConfig(), func(file *unstructured.Unstructured) error {
		return connectScheduler(c, path, file)
	}}
}

// RefreshSchedulerConfig copies the file that a scheduler argument names again. The scheduler would read
// it at each start, and an upgrade may have changed the image that holds it.
func RefreshSchedulerConfig(c *handle.Cluster) error {
	input := schedulerInput(c)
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
func connectScheduler(c *handle.Cluster, path string, file *unstructured.Unstructured) error {
	mounts := config.MountsOf(c.Config, componentname.KubeScheduler)
	mapStrings(file.Object, func(text string) string { return imagestore.Beside(path, mounts.OnHost(text)) })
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

// mapStrings replaces each string of a decoded document.
func mapStrings(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		for index, item := range value {
			value[index] = mapStrings(item, change)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = mapStrings(item, change)
		}
	}
	return value
}

// RereadSchedulerConfig copies the user's scheduler configuration again and returns its path,
// or "" if there is none. If the file is gone, the scheduler keeps the old copy.
func RereadSchedulerConfig(c *handle.Cluster) (string, error) {
	input := schedulerInput(c)
	if input.path == "" {
		return "", nil
	}
	file, err := input.read()
	if errors.Is(err, fs.ErrNotExist) {
		c.Console.Warn(fmt.Sprintf("%s is gone, so the scheduler keeps its copy, %s", input.path, input.copy))
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return input.path, workdir.WriteFile(file.Path, file.Content)
}
