package kwokctl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/access"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

func (a *app) getWebhookCerts() *cobra.Command {
	var service, dir string
	command := &cobra.Command{
		Use:   "webhook-certs --service NAMESPACE/NAME --dir DIR",
		Short: "Issue a Service's serving certificate, and set the CA bundles that match it",
		Long: "Write tls.crt, tls.key and ca.crt for a Service, and make ca.crt the CA bundle of each webhook\n" +
			"configuration, CRD and APIService that refers to it. Apply those first.",
		Example: `  kwokctl kubectl annotate service -n system webhook kwokctl.dev/forward-to=127.0.0.1:9443
  kwokctl get webhook-certs --service system/webhook --dir certs`,
		Args: noArgs,
	}
	command.Flags().StringVar(&service, "service", "", "The Service, as `NAMESPACE/NAME`")
	command.Flags().StringVar(&dir, "dir", "", "The `directory` to write to, which is made if it is missing")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, _ []string) error {
		namespace, name, _ := strings.Cut(service, "/")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--service: want NAMESPACE/NAME, as in system/webhook, found %q", service)
		}
		if dir == "" {
			return errors.New("--dir is needed: give the directory from which your program reads tls.crt and tls.key")
		}
		return access.WebhookCerts(command.Context(), c, types.NamespacedName{Namespace: namespace, Name: name}, dir)
	})
	return command
}
