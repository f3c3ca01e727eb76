package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/securitycontext"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/environment"
)

// The reasons for which a container waits.
const (
	reasonPullError   = "ErrImagePull"
	reasonPullBackOff = "ImagePullBackOff"
	reasonNeverPull   = "ErrImageNeverPull"
	reasonInvalidName = "InvalidImageName"
	reasonConfigError = "CreateContainerConfigError"
	reasonCreateError = "CreateContainerError"
)

// nonRootUser stands in for the USER of an image that a program or a directory replaces. It is distroless's.
const nonRootUser = 65532

// prepared is all that is needed to start and stop a container.
type prepared struct {
	container *corev1.Container
	podIP     string
	spec      sandbox.ContainerSpec
	imageID   string
	// variables are those of the pod's spec, which alone $(NAME) can refer to.
	variables  []string
	stopSignal sandbox.Signal
}

// prepare resolves the image, variables and mounts of the container. The reason goes with an error.
func (r *run) prepare(ctx context.Context) (ready *prepared, reason string, err error) {
	object := r.pod.current()
	container := containerOf(object, r.name)
	image, err := r.pod.runner.options.Images.Resolve(ctx, r.image, container.ImagePullPolicy)
	if err != nil {
		return nil, imageReason(err), err
	}
	ready = &prepared{container: container, podIP: object.Status.PodIP, imageID: image.ID, stopSignal: stopSignal(container, image)}
	if ready.variables, err = environment.Variables(ctx, r.pod.runner.client, object, container, r.sandbox.volumes); err != nil {
		return nil, reasonConfigError, err
	}
	security := securitycontext.DetermineEffectiveSecurityContext(object, container)
	user, err := userOf(security, image)
	if err != nil {
		return nil, reasonConfigError, fmt.Errorf("%w (pod: %q, container: %s)", err, r.pod.name, r.name)
	}
	mounts, err := r.sandbox.volumes.Mounts(container, ready.variables)
	if err != nil {
		return nil, reasonConfigError, err
	}
	args, err := image.Args(environment.Expand(container.Command, ready.variables), environment.Expand(container.Args, ready.variables))
	if err != nil {
		return nil, reasonCreateError, err
	}
	messageFile, err := r.makeFiles(container)
	if err != nil {
		return nil, reasonCreateError, err
	}
	defaults := []string{"HOSTNAME=" + r.sandbox.hostname, "HOME=" + user.home}
	if container.TTY {
		defaults = append(defaults, "TERM=xterm")
	}
	ready.spec = sandbox.ContainerSpec{
		Root:         image.Root,
		ReadOnlyRoot: ptr.Deref(security.ReadOnlyRootFilesystem, false),
		Mounts:       lastOfEach(slices.Concat(image.Mounts, r.sandbox.etcFiles, messageFile, mounts), mountTarget),
		User:         user.uid,
		Group:        user.gid,
		Command: sandbox.Command{
			Args: args,
			Env:  lastOfEach(slices.Concat(defaults, image.Env, ready.variables), variableName),
			Dir:  cmp.Or(container.WorkingDir, image.WorkingDir),
		},
	}
	return ready, "", nil
}

func imageReason(err error) string {
	switch {
	case errors.Is(err, runimage.ErrNeverPull):
		return reasonNeverPull
	case errors.Is(err, runimage.ErrInvalidName):
		return reasonInvalidName
	}
	return reasonPullError
}

type user struct {
	uid, gid uint32
	home     string
}

// userOf decides who a container runs as, and enforces runAsNonRoot.
func userOf(security *corev1.SecurityContext, image runimage.Image) (is user, err error) {
	nonRoot := ptr.Deref(security.RunAsNonRoot, false)
	switch {
	case security.RunAsUser != nil && *security.RunAsUser == 0 && nonRoot:
		return is, errors.New("container's runAsUser breaks non-root policy")
	case security.RunAsUser != nil:
		is.uid = uint32(*security.RunAsUser) //nolint:gosec // The API server checks the range.
		is.gid, is.home = image.Account(is.uid)
	case nonRoot && !image.HasUser():
		is.uid, is.gid = nonRootUser, nonRootUser
	case nonRoot && image.UserName() != "":
		return is, fmt.Errorf("container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root; set runAsUser", image.UserName())
	default:
		if is.uid, is.gid, is.home, err = image.User(); err != nil {
			return is, err
		}
		if nonRoot && is.uid == 0 {
			return is, errors.New("container has runAsNonRoot and image will run as root")
		}
	}
	if security.RunAsGroup != nil {
		is.gid = uint32(*security.RunAsGroup) //nolint:gosec // The API server checks the range.
	}
	is.home = cmp.Or(is.home, "/")
	return is, nil
}

func stopSignal(container *corev1.Container, image runimage.Image) sandbox.Signal {
	name := strings.ToUpper(image.StopSignal)
	if container.Lifecycle != nil && container.Lifecycle.StopSignal != nil {
		name = string(*container.Lifecycle.StopSignal)
	}
	if number, err := strconv.Atoi(name); err == nil {
		return sandbox.Signal(number)
	}
	name = strings.TrimPrefix(name, "SIG")
	// These are Linux's numbers as container runtimes count them, after the two that the C library keeps.
	for base, number := range map[string]int{"RTMIN": 34, "RTMAX": 64} {
		if offset, found := strings.CutPrefix(name, base); found {
			distance, _ := strconv.Atoi(offset) // There may be none.
			return sandbox.Signal(number + distance)
		}
	}
	return cmp.Or(unix.SignalNum("SIG"+name), syscall.SIGTERM)
}

func mountTarget(mount sandbox.Mount) string { return path.Join("/", mount.Target) }

func variableName(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}

// lastOfEach keeps the last of the items that have the same key.
func lastOfEach[T any](items []T, key func(T) string) []T {
	last := map[string]int{}
	for i, item := range items {
		last[key(item)] = i
	}
	kept := make([]T, 0, len(last))
	for _, i := range slices.Sorted(maps.Values(last)) {
		kept = append(kept, items[i])
	}
	return kept
}
