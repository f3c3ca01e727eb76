// Package kubectl runs the linked kubectl.
package kubectl

import (
	"os"
	"os/signal"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the credential plugins that kubectl has
	"k8s.io/component-base/cli"
	"k8s.io/component-base/logs"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/util"
)

// Run turns this process into kubectl with the given arguments and extra
// NAME=VALUE variables. kubectl uses the process's own streams and signals,
// and exits it on failure, with its own exit code.
func Run(args, env []string) error {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	signal.Reset()
	os.Args = append([]string{"kubectl"}, args...)
	// Building the command already logs, so verbosity comes first.
	_, _ = logs.GlogSetter(cmd.GetLogVerbosity(os.Args))
	util.CheckErr(cli.RunNoErrOutput(cmd.NewDefaultKubectlCommand()))
	return nil
}
