package runner

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
)

func TestStopSignal(t *testing.T) {
	for name, want := range map[string]int{"": 15, "9": 9, "quit": 3, "SIGINT": 2, "SIGRTMIN": 34, "SIGRTMIN+3": 37, "RTMAX-1": 63} {
		if got := stopSignal(&corev1.Container{}, runimage.Image{StopSignal: name}); int(got) != want {
			t.Errorf("%q is signal %d, want %d", name, got, want)
		}
	}
}
