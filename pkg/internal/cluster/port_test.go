package cluster

import (
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestFirstClusterHasKwoksPort(t *testing.T) {
	for want, options := range map[uint32]v1alpha1.KwokctlOptions{
		32766: {Runtime: config.Podman},
		32765: {Runtime: config.Binary, EtcdPort: 2379},
		32764: {Runtime: config.Binary},
	} {
		if got := firstAPIServerPort(options); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
