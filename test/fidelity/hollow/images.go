//go:build linux

package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	apitest "k8s.io/cri-api/pkg/apis/testing"
)

// imageService can pull every image, and has those with the policy Never already, unless their pod says otherwise.
type imageService struct {
	*apitest.FakeImageService
	machine *machine
}

// lookup goes by the containers that use an image.
func (s *imageService) lookup(image string) (unavailable, preloaded bool) {
	pods, _ := s.machine.running.List(labels.Everything()) // A lister never fails.
	for _, pod := range pods {
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if c.Image == image || c.Image+":latest" == image {
				unavailable = unavailable || program{pod, c.Name}.setting("image-pull-failure") == "true"
				preloaded = preloaded || c.ImagePullPolicy == corev1.PullNever
			}
		}
	}
	return unavailable, preloaded && !unavailable
}

func (s *imageService) ImageStatus(ctx context.Context, image *runtimeapi.ImageSpec, verbose bool) (*runtimeapi.ImageStatusResponse, error) {
	if _, preloaded := s.lookup(image.Image); preloaded {
		if _, err := s.FakeImageService.PullImage(ctx, image, nil, nil); err != nil {
			return nil, err
		}
	}
	return s.FakeImageService.ImageStatus(ctx, image, verbose)
}

func (s *imageService) PullImage(ctx context.Context, image *runtimeapi.ImageSpec, auth *runtimeapi.AuthConfig, sandbox *runtimeapi.PodSandboxConfig) (string, error) {
	if unavailable, _ := s.lookup(image.Image); unavailable {
		return "", errors.New("simulated failure")
	}
	return s.FakeImageService.PullImage(ctx, image, auth, sandbox)
}

func (s *imageService) ImageFsInfo(context.Context) (*runtimeapi.ImageFsInfoResponse, error) {
	usage := []*runtimeapi.FilesystemUsage{{Timestamp: time.Now().UnixNano(), FsId: &runtimeapi.FilesystemIdentifier{Mountpoint: "/"}, UsedBytes: &runtimeapi.UInt64Value{}}}
	return &runtimeapi.ImageFsInfoResponse{ImageFilesystems: usage, ContainerFilesystems: usage}, nil
}

func (s *imageService) names() []string {
	s.Lock()
	defer s.Unlock()
	return slices.Collect(maps.Keys(s.Images))
}
