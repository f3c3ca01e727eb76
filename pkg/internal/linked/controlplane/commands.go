package controlplane

import (
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // kubernetes_build_info
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
)

// Command returns upstream's unmodified main function for the named program,
// or nil. It takes over the process: it reads os.Args, handles signals and
// may exit.
func Command(name string) func() int {
	switch name {
	case componentname.Etcd:
		return func() int {
			etcdmain.Main(os.Args)
			return 0
		}
	case componentname.KubeApiserver:
		return mainOf(apiserver.NewAPIServerCommand)
	case componentname.KubeControllerManager:
		return mainOf(controllermanager.NewControllerManagerCommand)
	case componentname.KubeScheduler:
		return mainOf(func() *cobra.Command { return scheduler.NewSchedulerCommand() })
	}
	return nil
}

func mainOf(command func() *cobra.Command) func() int {
	return func() int { return cli.Run(command()) }
}
