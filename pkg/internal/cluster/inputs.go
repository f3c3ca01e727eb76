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
	for _, input := range []struct {
		flag, path, kind, copy string
		adjust                 func(*unstructured.Unstructured) error
	}{
		{"--kube-audit-policy", c.Config.Options.KubeAuditPolicy, "Policy", c.Dir.AuditPolicy(), nil},
		{"--kube-scheduler-config", c.Config.Options.KubeSchedulerConfig, "KubeSchedulerConfiguration", c.Dir.SchedulerConfig(), c.connectScheduler},
	} {
		if input.path == "" {
			continue
		}
		object, err := readOne(input.path, input.kind)
		if err == nil && input.adjust != nil {
			err = input.adjust(object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.flag, err)
		}
		content, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		files = append(files, plan.File{Path: input.copy, Content: content})
	}
	return files, nil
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
