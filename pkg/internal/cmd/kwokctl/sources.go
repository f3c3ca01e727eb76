package kwokctl

import (
	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

func (a *app) configSources() config.Sources {
	getenv, runVersion := config.SplitRunVersion(a.getenv)
	return config.Sources{
		DefaultFile: a.manager.WorkDir.ConfigFile(),
		Paths:       a.configs,
		Stdin:       a.In,
		Getenv:      getenv,
		RunVersion:  runVersion,
		Strict:      a.validate.value == "strict",
	}
}

// loadConfig reads the sources and the given option flags, and prints the warnings.
func (a *app) loadConfig(sources config.Sources, flags *config.Flags) (*config.Loaded, error) {
	loaded, err := load.Cluster(sources, flags)
	if err != nil {
		return nil, err
	}
	a.manager.Warn(loaded.Warnings...)
	return loaded, nil
}

// loadsConfig marks a command that calls loadConfig itself.
const loadsConfig = "loads-config"

// checkConfigs validates --config for the commands that use a cluster's stored configuration. Scripts pass
// it to them as well, and an invalid file is an error.
func (a *app) checkConfigs(command *cobra.Command, _ []string) error {
	if _, own := command.Annotations[loadsConfig]; own || len(a.configs) == 0 {
		return nil
	}
	_, err := load.Cluster(a.givenSources(), nil)
	return err
}

// givenSources are those of --config alone: neither the default file nor the KWOK_* variables.
func (a *app) givenSources() config.Sources {
	return config.Sources{Paths: a.configs, Stdin: a.In, Getenv: config.HomeOnly(a.getenv), Strict: a.validate.value == "strict"}
}
