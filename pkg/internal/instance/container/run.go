package container

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// stopGrace leaves time to remove the container before the command line kills this process.
const stopGrace = 40 * time.Second

// Spec is how a container is run.
type Spec struct {
	// Network is empty for the engine's default one.
	Network string
	// Published ports have the same number inside and outside.
	Published []Port
	Mounts    []Mount
	Volumes   []Volume
	// Env holds NAME=VALUE variables, and the names of those that the engine passes on.
	Env []string
	// Args are those of kwokctl.
	Args []string
}

// Port is where the host listens.
type Port struct {
	Host   string
	Number uint32
}

// Command is the engine's whole command line.
func (c Container) Command(spec Spec) []string {
	words := []string{
		string(c.Engine), "run", "--rm", "--interactive", "--pull=never", "--name=" + Name(c.dir), "--label=" + ownerLabel + "=" + c.Owner,
		"--user=" + c.User, "--read-only", "--security-opt=no-new-privileges", "--workdir=" + string(c.dir), "--entrypoint=" + program,
	}
	if c.Engine != config.Nerdctl {
		// Under SELinux the mounts would otherwise have to be relabelled. The released image's health check is for running that image by itself.
		words = append(words, "--security-opt=label=disable", "--no-healthcheck")
	}
	if spec.Network != "" {
		words = append(words, "--network="+spec.Network)
	}
	for _, port := range spec.Published {
		words = append(words, fmt.Sprintf("--publish=%s:%d", ports.Address(port.Host, port.Number), port.Number))
	}
	if !slices.ContainsFunc(spec.Mounts, func(m Mount) bool { return m.Path == "/tmp" }) {
		words = append(words, "--tmpfs=/tmp:exec,mode=1777")
	}
	for _, mount := range spec.Mounts {
		words = append(words, c.Engine.mountFlag(mount, mount.Path))
	}
	for _, volume := range spec.Volumes {
		words = append(words, c.Engine.mountFlag(volume.Mount, volume.At))
	}
	if c.Engine == config.Docker {
		// Docker adds the proxies of its own configuration, which would catch traffic for synthetic addresses.
		words = append(words, "--env=HTTP_PROXY=", "--env=HTTPS_PROXY=", "--env=http_proxy=", "--env=https_proxy=")
	}
	for _, variable := range spec.Env {
		words = append(words, "--env="+variable)
	}
	return slices.Concat(words, []string{c.Image}, spec.Args)
}

// mountFlag gives nerdctl a --volume, as its --mount is not CSV: it splits at every comma, and keeps quotes.
func (e Engine) mountFlag(m Mount, target string) string {
	switch {
	case e != config.Nerdctl:
		return "--mount=" + m.option(target)
	case m.Writable:
		return "--volume=" + m.Path + ":" + target
	}
	return "--volume=" + m.Path + ":" + target + ":ro"
}

// checkMounts refuses a path that the engine would split. nerdctl does so at a colon, with either flag.
func (e Engine) checkMounts(spec Spec) error {
	var paths []string
	for _, mount := range spec.Mounts {
		paths = append(paths, mount.Path)
	}
	for _, volume := range spec.Volumes {
		paths = append(paths, volume.Path, volume.At)
	}
	for _, path := range paths {
		if e == config.Nerdctl && strings.Contains(path, ":") {
			return fmt.Errorf("nerdctl cannot mount %s, as the path has a colon: use another path, or another runtime", path)
		}
	}
	return nil
}

// option is a line of CSV, so that a path may hold a comma or a colon.
func (m Mount) option(target string) string {
	fields := []string{"type=bind", "source=" + m.Path, "target=" + target}
	if !m.Writable {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // A strings.Builder never fails.
	return strings.TrimSuffix(line.String(), "\n")
}

// Run runs the container until it ends or ctx does, and removes it. Its program must
// stop at EOF on its stdin, which also comes if this process is killed.
// exit is how the engine's command ended; err says that the container may be left.
func (c Container) Run(ctx context.Context, spec Spec, log io.Writer) (exit, err error) {
	if err := os.WriteFile(c.dir.ContainerLock(), nil, 0o600); err != nil {
		return nil, err
	}
	uncancelled := context.WithoutCancel(ctx)
	attached, detach := context.WithCancel(uncancelled)
	defer detach()
	command := c.Engine.command(attached, c.Command(spec)[1:]...)
	command.Stdout, command.Stderr, command.WaitDelay = log, log, 5*time.Second
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() {
		_ = stdin.Close()
		if daemon, _, _ := process.Holder(c.dir.ContainerLock()); daemon > 0 {
			_ = syscall.Kill(daemon, syscall.SIGCONT) // A suspended one could not stop.
		}
		time.AfterFunc(stopGrace, detach)
	})()
	exit = command.Run()
	if attached.Err() != nil {
		exit = errors.Join(fmt.Errorf("it did not stop within %s", stopGrace), exit)
	}
	return exit, c.clear(uncancelled)
}
