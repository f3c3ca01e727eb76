// Package helm installs charts with the program Helm, version 3 or 4.
package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// Release is a chart, and the cluster that it goes into.
type Release struct {
	Chart *config.Chart
	// Program is Helm's path, and Environ the user's variables.
	Program string
	Environ []string
	// Kubeconfig is the cluster's own file, and CacheDir takes what Helm would cache in ~/.kube.
	Kubeconfig, CacheDir string

	// plainHTTP is set by Check, for a registry on loopback that has no TLS.
	plainHTTP bool
}

// Check fails unless Helm runs and can load the chart. It needs no cluster.
func (r *Release) Check(ctx context.Context) error {
	show := func() error {
		metadata, err := r.run(ctx, append([]string{"show", "chart", r.Chart.Source}, r.sourceFlags()...))
		// Another program could pass every later step too, and install nothing.
		if err == nil && !bytes.Contains(metadata, []byte("\nname: ")) {
			return fmt.Errorf("%s does not answer as Helm does; name Helm 3 or 4 with --helm-binary", r.Program)
		}
		return err
	}
	err := show()
	if err != nil && inLoopbackRegistry(r.Chart.Source) && strings.Contains(err.Error(), "HTTP response to HTTPS client") {
		r.plainHTTP = true
		err = show()
	}
	if err != nil {
		return fmt.Errorf("load the chart %s: %w", r.Source(), err)
	}
	return nil
}

func inLoopbackRegistry(source string) bool {
	address, err := url.Parse(source)
	return err == nil && address.Scheme == "oci" && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

// Install waits for the chart's hooks, but not for its workloads.
func (r *Release) Install(ctx context.Context) error {
	_, err := r.run(ctx, r.installArgs())
	return err
}

// Manifest returns the objects of the installed release, without its hooks.
func (r *Release) Manifest(ctx context.Context) ([]byte, error) {
	return r.run(ctx, []string{"get", "manifest", r.Chart.Name, "--namespace=" + r.Chart.ReleaseNamespace()})
}

// Source is the chart's source without credentials.
func (r *Release) Source() string { return r.Chart.WithoutCredentials().Source }

// Command returns the command line of Install, without the credentials of a URL.
func (r *Release) Command() string {
	shown := *r
	shown.Chart = r.Chart.WithoutCredentials()
	return ui.Command(slices.Concat([]string{download.Redact(r.Program)}, shown.installArgs(), []string{"--kubeconfig=" + r.Kubeconfig})...)
}

func (r *Release) sourceFlags() []string {
	var flags []string
	if r.Chart.Repo != "" {
		flags = append(flags, "--repo="+r.Chart.Repo)
	}
	if r.Chart.Version != "" {
		flags = append(flags, "--version="+r.Chart.Version)
	}
	if r.plainHTTP {
		flags = append(flags, "--plain-http")
	}
	return flags
}

func (r *Release) installArgs() []string {
	// An upgrade also works for a release that --from-snapshot has brought.
	args := append([]string{"upgrade", "--install", r.Chart.Name, r.Chart.Source, "--namespace=" + r.Chart.ReleaseNamespace(), "--create-namespace"}, r.sourceFlags()...)
	add := func(flag string, values []string) {
		for _, value := range values {
			args = append(args, flag+"="+value)
		}
	}
	add("--values", r.Chart.Values)
	add("--set", r.Chart.Set)
	add("--set-string", r.Chart.SetString)
	return args
}

// environ drops the variables that would send Helm to another cluster, or as another user.
func (r *Release) environ() []string {
	kept := slices.DeleteFunc(slices.Clone(r.Environ), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_KUBE") || strings.HasPrefix(variable, "KUBERNETES_")
	})
	return append(kept, "KUBECONFIG="+r.Kubeconfig, "KUBECACHEDIR="+r.CacheDir)
}

func (r *Release) run(ctx context.Context, args []string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, r.Program, args...)
	command.Env, command.Stdout, command.Stderr = r.environ(), &stdout, &stderr
	switch err := process.Run(command); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		message := fmt.Sprintf("%s %s: %v", r.Program, args[0], err)
		output := strings.NewReplacer(r.Chart.Source, r.Source(), r.Chart.Repo, r.Chart.WithoutCredentials().Repo).Replace(stderr.String())
		for line := range strings.Lines(strings.TrimSpace(output)) {
			message += "\n  " + ui.Printable(strings.TrimRight(line, "\n"))
		}
		return nil, errors.New(message)
	}
}
