package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/document"
	"github.com/kwokctl/kwokctl/pkg/internal/plan"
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
	return input{"--kube-scheduler-config", c.Config.Options.KubeSchedulerConfig, "KubeSchedulerConfiguration", c.Dir.SchedulerConfig(), c.connectScheduler}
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
	documents, err := document.ReadPath(path)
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
func (c *Cluster) connectScheduler(file *unstructured.Unstructured) error {
	withHostPaths(config.MountsOf(c.Config, config.KubeScheduler), file.Object)
	connection, ok := file.Object["clientConnection"].(map[string]any)
	if !ok && file.Object["clientConnection"] != nil {
		return fmt.Errorf("%s: clientConnection must be an object", c.Config.Options.KubeSchedulerConfig)
	}
	if connection == nil {
		connection = map[string]any{}
	}
	connection["kubeconfig"] = c.Dir.ComponentKubeconfig(config.KubeScheduler)
	if connection["qps"] == nil {
		connection["qps"] = -1
	}
	file.Object["clientConnection"] = connection
	return nil
}
