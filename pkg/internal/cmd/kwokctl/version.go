package kwokctl

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
)

func versionLine() string {
	return fmt.Sprintf("kwokctl version %s %s (%s/%s)", version.Kwokctl(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// versions is the output of `version -o json`.
type versions struct {
	Etcd       string `json:"etcd"`
	Go         string `json:"go"`
	Kubernetes string `json:"kubernetes"`
	Kwokctl    string `json:"kwokctl"`
	Platform   string `json:"platform"`
}

func (a *app) version() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the versions of kwokctl and of what it links", Args: argsBetween(0, 0)}
	output := addOutputFlag(command, "text", "json", "yaml")
	command.RunE = func(*cobra.Command, []string) error {
		if output.value == "text" {
			return a.println(fmt.Sprintf("%s\nKubernetes %s\netcd %s", versionLine(), version.Kubernetes, version.Etcd))
		}
		return ui.Encode(a.Out, output.value, versions{
			Kwokctl: version.Kwokctl(), Kubernetes: version.Kubernetes, Etcd: version.Etcd,
			Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		})
	}
	return command
}
