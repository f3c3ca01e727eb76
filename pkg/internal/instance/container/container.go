package container

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// ownerLabel distinguishes a cluster's container from an unrelated one of the same name.
const ownerLabel = "dev.kwokctl.cluster"

// Container records a cluster's container and image. It is stored before either
// is created, so that even a cluster whose configuration is damaged can be cleaned up.
type Container struct {
	Engine Engine `json:"engine"`
	Image  string `json:"image"`
	User   string `json:"user"`
	// Owner is the value of ownerLabel.
	Owner string `json:"owner"`

	dir workdir.Dir
}

// Name returns the name of a cluster's container, which is also its host name on its network.
func Name(dir workdir.Dir) string { return dir.Context() }

// Plan returns the container that Prepare will probably use, without calling the engine.
func Plan(engine Engine, dir workdir.Dir, binary Binary) (Container, error) {
	c := Container{Engine: engine, User: engine.defaultUser(), Owner: fmt.Sprintf("%.6x", sha256.Sum256([]byte(dir))), dir: dir}
	var err error
	if c.Image, err = binary.Released(); c.Image == "" {
		c.Image = builtImage + ":" + c.Owner
	}
	return c, err
}

// Open reads what Prepare stored. The error is fs.ErrNotExist for a cluster that has never had a container.
func Open(dir workdir.Dir) (Container, error) {
	c := Container{dir: dir}
	data, err := os.ReadFile(dir.Container())
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return c, fmt.Errorf("%s is damaged (%w): remove it, and container %s if there is one", dir.Container(), err, Name(dir))
	}
	return c, nil
}

// IsBuilt reports whether the image is built from the running binary, rather than pulled.
func (c Container) IsBuilt() bool { return strings.HasPrefix(c.Image, builtImage+":") }

// Prepare makes sure that the container can be run: its name is free, and the engine has its image.
func (c Container) Prepare(ctx context.Context, binary Binary, network string) (err error) {
	if err := c.Engine.Check(); err != nil {
		return err
	}
	if c.User, err = c.Engine.user(ctx); err != nil {
		return err
	}
	if err := c.claimName(ctx); err != nil {
		return err
	}
	if network != "" {
		if err := c.Engine.run(ctx, "network", "inspect", network); err != nil {
			return fmt.Errorf("--network: %w; `%s network create %s` makes it", err, c.Engine, network)
		}
	}
	if c.IsBuilt() {
		return c.build(ctx, binary)
	}
	defer binary.lock(ctx)()
	if err := c.replaceStored(ctx); err != nil || c.Engine.has(ctx, c.Image) {
		return err
	}
	if err := c.Engine.run(ctx, "pull", c.Image); err != nil {
		return fmt.Errorf("%w; load that image by hand, or use the default runtime", err)
	}
	return nil
}

func (c Container) claimName(ctx context.Context) error {
	names, err := c.Engine.output(ctx, nil, "ps", "--all", "--format", "{{.Names}}")
	if err != nil {
		return fmt.Errorf("%w; check that you can use %s, or use the default runtime", err, c.Engine)
	}
	for name := range strings.FieldsSeq(names) {
		if name != Name(c.dir) {
			continue
		}
		// It is ours if the cluster's directory was removed by hand.
		if found, err := c.remove(ctx); found || err != nil {
			return err
		}
		return fmt.Errorf("%s has a container %s that is not this cluster's, perhaps from another KWOK_WORKDIR: remove it, or give the cluster another --name", c.Engine, name)
	}
	return nil
}

func (c Container) build(ctx context.Context, binary Binary) error {
	file, err := os.Open(binary.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	built, err := newImage(file)
	if err != nil {
		return fmt.Errorf("read %s: %w", binary.Path, err)
	}
	// Each kwokctl build gets its own tag, as moving a tag would leave a dangling image.
	c.Image += "-" + built.id()[:12]
	defer binary.lock(ctx)()
	if err := c.replaceStored(ctx); err != nil {
		return err
	}
	return c.Engine.provide(ctx, built, c.Image)
}

func (c Container) replaceStored(ctx context.Context) error {
	old, err := Open(c.dir)
	if err == nil && old == c {
		return nil
	}
	if err == nil && old.Image != c.Image {
		if err := old.removeImage(ctx); err != nil {
			return err
		}
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return workdir.WriteFile(c.dir.Container(), data)
}

// remove selects by label, so that it never removes an unrelated container of the same name.
func (c Container) remove(ctx context.Context) (found bool, err error) {
	list := func() (string, error) {
		return c.Engine.output(ctx, nil, "ps", "--all", "--quiet", "--filter", "label="+ownerLabel+"="+c.Owner)
	}
	ids, err := list()
	if err != nil || ids == "" {
		return false, err
	}
	if err := c.Engine.run(ctx, append([]string{"rm", "--force", "--volumes"}, strings.Fields(ids)...)...); err != nil {
		// The engine may have been removing it by itself.
		if ids, listErr := list(); listErr != nil || ids != "" {
			return true, err
		}
	}
	return true, nil
}

// Remove removes the container, if one may be left. The caller ensures that nothing is starting it.
func (c Container) Remove(ctx context.Context) error {
	if _, err := os.Stat(c.dir.ContainerLock()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return c.clear(ctx)
}

func (c Container) clear(ctx context.Context) error {
	if _, err := c.remove(ctx); err != nil {
		return fmt.Errorf("remove container %s: %w; try again once %s works", Name(c.dir), err, c.Engine)
	}
	return os.RemoveAll(c.dir.ContainerLock())
}

// RemoveImage removes the cluster's tag from a built image, which is deleted with its last tag. A pulled image stays.
func (c Container) RemoveImage(ctx context.Context) error {
	defer Binary{Path: process.Self()}.lock(ctx)()
	return c.removeImage(ctx)
}

func (c Container) removeImage(ctx context.Context) error {
	if !c.IsBuilt() {
		return nil
	}
	err := c.Engine.run(ctx, "rmi", c.Image)
	if err == nil {
		return nil
	}
	// Unlike `image inspect`, `images` distinguishes a missing image from an engine that is down.
	if found, listErr := c.Engine.output(ctx, nil, "images", "--quiet", c.Image); listErr == nil && found == "" {
		return nil
	}
	return fmt.Errorf("remove the cluster's image: %w", err)
}
