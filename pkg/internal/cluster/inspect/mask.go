package inspect

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// Mask returns a mask for the components' environment variables and the values of Secrets. If it cannot
// read the Secrets, it returns the partial mask with the error.
func Mask(ctx context.Context, c *handle.Cluster) (dump.Mask, error) {
	var values []string
	for _, variable := range envVars(c.Config) {
		values = append(values, variable.Value)
	}
	target, err := c.Target()
	if err != nil {
		return dump.NewMask(values), err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("the API server did not answer within %s", Timeout))
	defer cancel()
	secrets, err := dump.SecretValues(ctx, target.Client)
	if err != nil {
		return dump.NewMask(values), step.TimedOut(ctx, c.ExplainRefusal(ctx, err), "waiting for the list of Secrets")
	}
	return dump.NewMask(append(values, secrets...)).ExceptNames(ctx, target.Connection, target.Client), nil
}

func saveMasked(from, to string, mask dump.Mask, hide func(dump.Mask, string) string) error {
	return WriteFile(to, func(out io.Writer) error {
		var text strings.Builder
		if err := copyLog(&text, from); err != nil {
			return err
		}
		_, err := io.WriteString(out, hide(mask, text.String()))
		return err
	})
}

// envVars returns the environment variables of all components, which often hold credentials.
func envVars(cluster *v1alpha1.KwokctlConfiguration) (variables []*v1alpha1.Env) {
	for _, patch := range cluster.ComponentsPatches {
		for index := range patch.ExtraEnvs {
			variables = append(variables, &patch.ExtraEnvs[index])
		}
	}
	for _, own := range cluster.Components {
		for index := range own.Envs {
			variables = append(variables, &own.Envs[index])
		}
	}
	return variables
}

// Timeout bounds a read from a cluster that may have hung, so that the cluster can still be removed.
const Timeout = time.Minute
