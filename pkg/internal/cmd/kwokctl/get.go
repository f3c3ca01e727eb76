package kwokctl

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"
	clientcmdlatest "k8s.io/client-go/tools/clientcmd/api/latest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/access"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

func (a *app) getClusters() *cobra.Command {
	command := &cobra.Command{Use: "clusters", Short: "List clusters, running or not", Args: noArgs}
	output := addOutputFlag(command, "name", "wide", "json", "yaml")
	// Scripts read this with stderr mixed in, so it prints nothing else.
	command.RunE = func(command *cobra.Command, _ []string) error {
		if output.value == "name" {
			dirs, err := a.manager.WorkDir.Clusters()
			for _, dir := range dirs {
				err = errors.Join(err, a.println(dir.Name()))
			}
			return err
		}
		statuses, err := a.manager.List(command.Context())
		switch {
		case err != nil:
			return err
		case output.value != "wide":
			return ui.Encode(a.Out, output.value, statuses)
		case len(statuses) == 0:
			return nil
		}
		rows := [][]string{{"NAME", "READY", "STATUS"}}
		for _, status := range statuses {
			state := status.State
			if status.Message != "" {
				state += ":" + status.Message
			}
			rows = append(rows, []string{status.Name, fmt.Sprintf("%d/%d", status.Running, status.Total), state})
		}
		return ui.Table(a.Out, rows)
	}
	return command
}

func (a *app) getComponents() *cobra.Command {
	command := &cobra.Command{
		Use:     "components",
		Short:   "List a cluster's components",
		Long:    "List a cluster's components. Ready means that a health check has just passed.",
		Example: "  kwokctl get components -o wide",
		Args:    noArgs,
	}
	output := addOutputFlag(command, "name", "wide", "json", "yaml")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, _ []string) error {
		c.WarnIfCrashed()
		if output.value == "name" {
			return a.println(strings.Join(c.Config.Options.Components, "\n"))
		}
		status := c.Status(command.Context())
		var err error
		if output.value == "wide" {
			var lead time.Duration
			if status.Message == "" {
				var clock daemonapi.Clock
				clock, err = c.Clock(command.Context())
				lead = clock.Lead
			}
			err = errors.Join(err, ui.Table(a.Out, componentRows(status.Components, time.Now(), lead)))
		} else {
			err = ui.Encode(a.Out, output.value, status.Components)
		}
		if status.Message != "" {
			return errors.Join(err, errors.New(status.Message))
		}
		return err
	})
	return command
}

// componentRows gives processes their real age. The simulator's last sync is in the cluster's time, which has that lead.
func componentRows(components []daemonapi.Component, now time.Time, lead time.Duration) [][]string {
	since := func(then, now time.Time) string {
		if then.IsZero() {
			return "-"
		}
		return duration.HumanDuration(now.Sub(then))
	}
	rows := [][]string{{"NAME", "STATUS", "VERSION", "SOURCE", "RESTARTS", "AGE", "DETAIL"}}
	for _, c := range components {
		var details []string
		if c.Mode == daemonapi.Child && c.Running() {
			details = append(details, fmt.Sprintf("child (pid %d)", c.PID))
		} else if c.Mode != "" {
			details = append(details, c.Mode)
		}
		if c.Nodes != nil {
			details = append(details, fmt.Sprintf("manages %s, last synced %s ago", ui.Count(*c.Nodes, "node"), since(c.LastSync, now.Add(lead))))
		}
		if c.Message != "" {
			details = append(details, c.Message)
		}
		if c.OutOfPolicy != "" {
			details = append(details, "OUT OF POLICY: "+c.OutOfPolicy)
		}
		if len(details) == 0 {
			details = []string{"-"}
		}
		rows = append(rows, []string{c.Name, c.Status, cmp.Or(c.Version, "unknown"), c.Source, strconv.Itoa(c.Restarts), since(c.StartedAt, now), strings.Join(details, "; ")})
	}
	return rows
}

func (a *app) getKubeconfig() *cobra.Command {
	var (
		options access.KubeconfigOptions
		account string
	)
	command := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a kubeconfig that needs no other file",
		Example: `  kwokctl get kubeconfig > kubeconfig.yaml
  kwokctl get kubeconfig --user alice --group developers
  kwokctl get kubeconfig --service-account operators/manager
  kwokctl get kubeconfig --host host.docker.internal`,
		Args: noArgs,
	}
	flags := command.Flags()
	flags.StringVar(&options.Host, "host", "", "Host, or host and port, by which to reach the API server (default: where it listens)")
	flags.BoolVar(&options.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "Do not check the server's certificate")
	flags.StringVar(&options.User, "user", pki.AdminUser, "User to sign a client certificate for")
	flags.StringSliceVar(&options.Groups, "group", []string{pki.AdminGroup}, "Groups of that user")
	flags.StringVar(&account, "service-account", "", "ServiceAccount, as `NAMESPACE/NAME`, whose token to use in place of a certificate")
	output := addOutputFlag(command, "yaml", "json")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, _ []string) error {
		if options.User == "" {
			return errors.New("--user cannot be empty")
		}
		if flags.Changed("service-account") {
			if flags.Changed("user") || flags.Changed("group") {
				return errors.New("--service-account contradicts --user and --group, as an account has its own name and groups: leave them out")
			}
			namespace, name, _ := strings.Cut(account, "/")
			if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
				return fmt.Errorf("--service-account %q is not NAMESPACE/NAME: give it as in operators/manager", account)
			}
			options.ServiceAccount = types.NamespacedName{Namespace: namespace, Name: name}
		} else {
			c.WarnIfCrashed() // A token needs a running cluster, so there it is an error.
		}
		file, err := access.Kubeconfig(command.Context(), c, options)
		if err != nil {
			return err
		}
		versioned, err := clientcmdlatest.Scheme.ConvertToVersion(file, clientcmdv1.SchemeGroupVersion)
		if err != nil {
			return err
		}
		return ui.Encode(a.Out, output.value, versioned)
	})
	return command
}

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
