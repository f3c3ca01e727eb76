package pod

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	imagereference "github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const pullFailure = "simulated failure"

// pull reports whether the node has a container's image. If not, it has the container wait.
func (m *machine) pull(c container, run behavior.Run) bool {
	image, policy, path := c.spec.Image, c.spec.ImagePullPolicy, c.fieldPath()
	hold := func(reason, eventReason, message string) bool {
		if c.wait(reason, message) {
			m.warn(path, eventReason, message)
			m.warn(path, "Failed", "Error: "+reason)
		}
		return false
	}
	ranBefore := c.ImageID != "" && !c.imageChanged()
	if !ranBefore {
		if _, err := imagereference.ParseNormalizedNamed(image); err != nil {
			return hold(reasonInvalidName, "InspectFailed", fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: %v", image, image, err))
		}
	}
	switch present := ranBefore || m.inputs.hasImage == nil || m.inputs.hasImage(image) || slices.Contains(m.pulled, image); {
	case run.ImagePullFailure && !ranBefore && policy == corev1.PullNever:
		return hold(reasonNeverPull, reasonNeverPull, fmt.Sprintf("Container image %q is not present with pull policy of Never", image))
	case run.ImagePullFailure && (!ranBefore || policy == corev1.PullAlways):
		m.failPull(c)
		return false
	case policy == corev1.PullAlways || !present && policy != corev1.PullNever:
		m.report(event{corev1.EventTypeNormal, path, "Pulling", fmt.Sprintf("Pulling image %q", image)})
		m.report(event{corev1.EventTypeNormal, path, "Pulled", fmt.Sprintf("Successfully pulled image %q in 0s (0s including waiting). Image size: %d bytes.", image, node.ImageSize)})
	case m.inputs.version.Has(kubeletversion.ImageAccessCheck):
		m.report(event{corev1.EventTypeNormal, path, "Pulled", `Container image "` + image + `" already present on machine and can be accessed by the pod`})
	default:
		m.report(event{corev1.EventTypeNormal, path, "Pulled", `Container image "` + image + `" already present on machine`})
	}
	if m.inputs.hasImage != nil {
		m.pulled = append(m.pulled, image)
	}
	return true
}

// failPull tries again with the backoff of restarts.
func (m *machine) failPull(c container) {
	image, path := c.spec.Image, c.fieldPath()
	triedKey, retryKey := c.Name+"/pulled/"+image, c.Name+"/retry/"+image
	tried, retry := m.exactTimes[triedKey], m.exactTimes[retryKey]
	if !m.reached(retry) {
		if backOff := fmt.Sprintf("Back-off pulling image %q", image); c.wait(reasonPullBackOff, backOff+": "+reasonPullError+": "+pullFailure) {
			m.note(path, "BackOff", backOff)
			m.warn(path, "Failed", "Error: "+reasonPullBackOff)
		}
		return
	}
	m.remember(triedKey, m.now)
	m.remember(retryKey, m.now.Add(min(max(2*retry.Sub(tried), initialBackoff), maxBackoff)))
	m.wake = earlier(m.wake, m.now.Add(time.Second)) // The status may show this failure already.
	c.wait(reasonPullError, pullFailure)
	m.note(path, "Pulling", fmt.Sprintf("Pulling image %q", image))
	m.warn(path, "Failed", fmt.Sprintf("Failed to pull image %q: %s", image, pullFailure))
	m.warn(path, "Failed", "Error: "+reasonPullError)
}

// imageChanged allows for a status from a real runtime, which spells images its own way.
func (c container) imageChanged() bool {
	if !c.hasOurID() {
		return c.Image != "" && !strings.HasPrefix(c.Image, "sha256:") && !strings.Contains(c.Image, strings.Split(c.spec.Image, "@")[0])
	}
	return c.Image != c.spec.Image
}

func imageID(image string) string {
	if strings.Contains(image, "@") {
		return image
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image)))
}
