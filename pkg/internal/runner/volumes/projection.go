package volumes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/volume"
	"k8s.io/kubernetes/pkg/volume/configmap"
	"k8s.io/kubernetes/pkg/volume/downwardapi"
	"k8s.io/kubernetes/pkg/volume/secret"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"
)

// payload has the files of a projection, by path.
type payload = map[string]volumeutil.FileProjection

// projection is a volume whose files the daemon writes: ConfigMap, Secret, downward API or projected.
type projection struct {
	name, dir string
	source    *corev1.ProjectedVolumeSource
	// written is nil unless the last write succeeded.
	written payload
	// problem is the last failure that was logged.
	problem string
}

// asProjected returns the projected volume that has the same files as volume, or nil.
func asProjected(volume corev1.Volume) *corev1.ProjectedVolumeSource {
	single := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	if v := volume.ConfigMap; v != nil {
		return single(v.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional,
		}})
	}
	if v := volume.Secret; v != nil {
		return single(v.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional,
		}})
	}
	if v := volume.DownwardAPI; v != nil {
		return single(v.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.Items}})
	}
	return volume.Projected
}

func (s *Set) addProjection(ctx context.Context, pod *corev1.Pod, p *projection) error {
	if err := makeDirectory(p.dir, emptyDirMode(pod, nil)); err != nil {
		return err
	}
	// A daemon that was killed during a write leaves this link, and every later write would fail on it.
	if err := os.Remove(filepath.Join(p.dir, "..data_tmp")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.projections = append(s.projections, p)
	return s.project(ctx, pod, p)
}

// project brings a projection's files up to date. A reader sees either all the old files or all the new ones.
func (s *Set) project(ctx context.Context, pod *corev1.Pod, p *projection) error {
	// Every file belongs to the container's user, who is also the daemon's, so the owner must be able to read it.
	readable := int32(0o400)
	if hasFSGroup(pod) {
		readable = 0o440
	}
	files := payload{}
	for index := range p.source.Sources {
		part, err := s.collect(ctx, pod, p, index)
		if err != nil {
			return err
		}
		for path, file := range part {
			files[path] = volumeutil.FileProjection{Data: file.Data, Mode: file.Mode | readable}
		}
	}
	if p.written != nil && maps.EqualFunc(files, p.written, func(a, b volumeutil.FileProjection) bool { return bytes.Equal(a.Data, b.Data) }) {
		return nil
	}
	p.written = nil
	writer, err := volumeutil.NewAtomicWriter(p.dir, fmt.Sprintf("pod %s/%s volume %s", pod.Namespace, pod.Name, p.name))
	if err != nil {
		return err
	}
	if err := writer.Write(files, nil); err != nil {
		return err
	}
	p.written = files
	return nil
}

// collect returns the files of one source.
func (s *Set) collect(ctx context.Context, pod *corev1.Pod, p *projection, index int) (payload, error) {
	source, mode := p.source.Sources[index], ptr.Deref(p.source.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	switch {
	case source.ConfigMap != nil:
		optional := ptr.Deref(source.ConfigMap.Optional, false)
		object, err := s.configMaps.get(ctx, source.ConfigMap.Name, optional)
		if err != nil {
			return nil, err
		}
		return configmap.MakePayload(source.ConfigMap.Items, object, &mode, nil, optional)
	case source.Secret != nil:
		optional := ptr.Deref(source.Secret.Optional, false)
		object, err := s.secrets.get(ctx, source.Secret.Name, optional)
		if err != nil {
			return nil, err
		}
		return secret.MakePayload(source.Secret.Items, object, &mode, nil, optional)
	case source.DownwardAPI != nil:
		host := allocatableHost{allocatable: func() (corev1.ResourceList, error) { return s.nodeAllocatable(ctx, pod.Spec.NodeName) }}
		return downwardapi.CollectData(source.DownwardAPI.Items, pod, host, &mode, nil)
	}
	// A kubelet keeps credentials from other users if it knows who is to read them.
	if hasFSGroup(pod) || volumeutil.FsUserFrom(pod) != nil {
		mode = 0o600
	}
	switch {
	case source.ServiceAccountToken != nil:
		value, err := s.token(ctx, pod, source.ServiceAccountToken)
		return payload{source.ServiceAccountToken.Path: {Data: []byte(value), Mode: mode}}, err
	case source.ClusterTrustBundle != nil:
		anchors, err := s.manager.trustAnchors(ctx, source.ClusterTrustBundle)
		return payload{source.ClusterTrustBundle.Path: {Data: anchors, Mode: mode}}, err
	case source.PodCertificate != nil:
		return s.manager.certificateFiles(ctx, pod, p, index, mode)
	}
	return nil, nil
}

// allocatableHost has the one method that upstream's downward API calls on its host.
type allocatableHost struct {
	volume.VolumeHost
	allocatable func() (corev1.ResourceList, error)
}

func (h allocatableHost) GetNodeAllocatable() (corev1.ResourceList, error) { return h.allocatable() }

func (s *Set) nodeAllocatable(ctx context.Context, name string) (corev1.ResourceList, error) {
	if s.allocatable == nil {
		node, err := s.manager.options.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("read the node's allocatable resources: %w", err)
		}
		s.allocatable = corev1.ResourceList{}
		maps.Copy(s.allocatable, node.Status.Allocatable)
	}
	return s.allocatable, nil
}
