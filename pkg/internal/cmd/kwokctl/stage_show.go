package kwokctl

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage/stageset"
)

func (a *app) stageShow() *cobra.Command {
	names := strings.Join(stageset.Names(), ", ")
	return &cobra.Command{
		Use:   "show SET...",
		Short: "Print stage sets that come with kwokctl",
		Long:  "Print stage sets that come with kwokctl, as YAML for --config or kubectl apply.\nThe sets are " + names + ".",
		Example: `  kwokctl stage show fast > stages.yaml
  kwokctl stage show general chaos | kwokctl create cluster --config -`,
		ValidArgs: stageset.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name a stage set: one of %s", names)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := stageset.YAML(args...)
			if err != nil {
				return err
			}
			_, err = a.Out.Write(text)
			return err
		},
	}
}
