package kwokctl

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

func (a *app) exportSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "export --path FILE",
		Short: "Copy the objects of any cluster to a new file, to clone it",
		Long: "Copy the objects of any cluster to a new file in the k8s format. It only reads, in pages.\n" +
			"Secrets' values and their copies are left out, and so are webhooks and aggregated APIs, whose programs do not run in a clone.",
		Example: "  kwokctl snapshot export --context production --path production.yaml.gz\n" +
			"  kwokctl create cluster --from-snapshot production.yaml.gz",
		Args: noArgs,
	}
	var (
		path            string
		secrets, record bool
		as              rest.ImpersonationConfig
		options         = snapshot.SaveOptions{ForClone: true}
	)
	open, flags := a.addTargetFlags(command), command.Flags()
	flags.StringVar(&path, "path", "", "The `file` to write; compressed if it ends in .gz or .tgz")
	flags.StringSliceVar(&options.Filters, "filter", nil, "Only these resources, as in pod or deployment.apps")
	flags.StringSliceVar(&options.Excluded, "exclude", nil, "Not these resources, such as those that you may not list")
	flags.BoolVar(&secrets, "include-secret-values", false, "Write the values of Secrets, and mask no copies of them")
	flags.StringVar(&as.UserName, "as", "", "User to impersonate")
	flags.StringSliceVar(&as.Groups, "as-group", nil, "Groups to impersonate, with --as")
	flags.Int64Var(&options.PageSize, "page-size", snapshot.DefaultPageSize, "Objects in each request")
	flags.Int32Var(&options.PageBuffer, "page-buffer-size", snapshot.DefaultPageBuffer, "Pages to read ahead, up to 1000")
	flags.BoolVar(&record, "record", false, "")
	flags.Lookup("record").Hidden = true

	command.RunE = func(command *cobra.Command, _ []string) error {
		switch {
		case record:
			return errors.New("this release does not support --record: leave it out to export the present state")
		case path == "":
			return errors.New("there is no --path: name the snapshot's file with it")
		case options.PageSize < 1 || options.PageBuffer < 1 || options.PageBuffer > 1000:
			return errors.New("--page-size must be at least 1, and --page-buffer-size from 1 to 1000")
		case len(as.Groups) > 0 && as.UserName == "":
			return errors.New("--as-group needs a user: add --as")
		}
		target, err := open()
		if err != nil {
			return err
		}
		if as.UserName != "" {
			target.Connection.Impersonate = as
		}
		options.WithoutSecrets = !secrets
		return cluster.SaveObjects(command.Context(), target, path, options)
	}
	return command
}
