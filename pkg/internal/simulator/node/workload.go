package node

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

const (
	// ImageSize is that of every image.
	ImageSize = 100 << 20
	// maxListedImages is a kubelet's default for nodeStatusMaxImages.
	maxListedImages = 50
	// imageDelay gathers new images into one write.
	imageDelay = time.Second

	attachAnnotation  = "volumes.kubernetes.io/controller-managed-attach-detach"
	driversAnnotation = "csi.volume.kubernetes.io/nodeid"
)

// workload is what a node reports because of its pods.
type workload struct {
	images []string
	// volumes is nil while they are not known.
	volumes        *[]corev1.UniqueVolumeName
	memoryPressure bool
}

// workloads is empty unless the fidelity is strict.
type workloads struct {
	mu     sync.Mutex
	byNode map[string]workload
}

func (w *workloads) get(name string) workload {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byNode[name]
}

func (w *workloads) forget(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byNode, name)
}

// editWorkload syncs the node after delay, if edit reports a change.
func (c *Controller) editWorkload(name string, delay time.Duration, edit func(*workload) bool) {
	c.workloads.mu.Lock()
	defer c.workloads.mu.Unlock()
	if current := c.workloads.byNode[name]; c.Cached(name) != nil && edit(&current) {
		c.workloads.byNode[name] = current
		c.loop.AddAfter(workloop.Key{Name: name}, delay)
	}
}

// HasImage reports whether a node has pulled an image, or lists it.
func (c *Controller) HasImage(name, image string) bool {
	node := c.Cached(name)
	return slices.Contains(c.workloads.get(name).images, tagged(image)) || node != nil && lists(&node.Status, tagged(image))
}

// AddImage has a node list an image.
func (c *Controller) AddImage(name, image string) {
	c.editWorkload(name, imageDelay, func(w *workload) bool {
		if slices.Contains(w.images, tagged(image)) {
			return false
		}
		w.images = append(slices.Clip(w.images), tagged(image))
		return true
	})
}

// SetVolumesInUse has a node report the attachable volumes of its pods.
func (c *Controller) SetVolumesInUse(name string, volumes []corev1.UniqueVolumeName) {
	c.editWorkload(name, 0, func(w *workload) bool {
		changed := w.volumes == nil || !slices.Equal(*w.volumes, volumes)
		w.volumes = &volumes
		return changed
	})
}

// SetMemoryPressure has a node report whether its pods have left it short of memory.
func (c *Controller) SetMemoryPressure(name string, pressure bool) {
	c.editWorkload(name, 0, func(w *workload) bool {
		changed := w.memoryPressure != pressure
		w.memoryPressure = pressure
		return changed
	})
}

// tagged returns the name under which the scheduler looks for an image.
func tagged(image string) string {
	if strings.LastIndex(image, ":") <= strings.LastIndex(image, "/") {
		return image + ":latest"
	}
	return image
}

func lists(status *corev1.NodeStatus, image string) bool {
	return slices.ContainsFunc(status.Images, func(listed corev1.ContainerImage) bool { return slices.Contains(listed.Names, image) })
}

// showWorkload edits the status in place.
func (d *draft) showWorkload(w workload) {
	for _, image := range w.images {
		if len(d.Status.Images) < maxListedImages && !lists(&d.Status, image) {
			d.Status.Images = append(d.Status.Images, corev1.ContainerImage{Names: []string{image}, SizeBytes: ImageSize})
		}
	}
	if w.volumes != nil {
		d.Status.VolumesInUse = slices.Clone(*w.volumes)
	}
}

// announceDriver has the controller manager attach the volumes of a CSI driver to the node.
func (d *draft) announceDriver(driver string) {
	if _, set := d.Annotations[attachAnnotation]; !set {
		d.Annotations[attachAnnotation] = "true"
	}
	ids := map[string]string{}
	if json.Unmarshal([]byte(d.Annotations[driversAnnotation]), &ids) != nil || ids == nil {
		ids = map[string]string{}
	}
	if ids[driver] != d.Name {
		ids[driver] = d.Name
		text, _ := json.Marshal(ids) // Strings cannot fail to encode.
		d.Annotations[driversAnnotation] = string(text)
	}
}
