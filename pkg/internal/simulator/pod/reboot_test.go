package pod

import (
	"fmt"
	"slices"
	"testing"
)

func TestARebootRestartsRunningContainersOnce(t *testing.T) {
	for _, test := range []struct {
		name  string
		boots []string
		want  string
	}{
		{"no reboot", []string{"", ""}, "[init:0 sidecar:0 app:0]"},
		{"one", []string{"", "a", "a"}, "[init:0 sidecar:1,255 app:1,255]"},
		{"two", []string{"", "a", "b", "b"}, "[init:0 sidecar:2,255 app:2,255]"},
		{"before the pod", []string{"a", "a"}, "[init:0 sidecar:0 app:0]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod, sandbox := parse(t, withInit), granted
			for _, sandbox.Boot = range test.boots {
				pod.Status = Status(pod, sandbox, epoch)
			}
			var got []string
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				text := fmt.Sprint(container.Name, ":", container.RestartCount)
				if last := container.LastTerminationState.Terminated; last != nil && last.ContainerID != container.ContainerID {
					text += fmt.Sprint(",", last.ExitCode)
				}
				if !container.Ready {
					text += ",unready"
				}
				got = append(got, text)
			}
			if fmt.Sprint(got) != test.want {
				t.Errorf("got %v, want %s", got, test.want)
			}
		})
	}
}
