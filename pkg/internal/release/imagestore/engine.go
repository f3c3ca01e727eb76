package imagestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

var (
	errNoEngine    = errors.New("the engine is not installed")
	errNotInEngine = errors.New("the engine lacks the image")

	// The engines exit with the same status for a missing image as for any other error.
	noSuchImage = regexp.MustCompile(`(?i)no such (image|object)|image not known|failed to find image`)
)

// Engines lists the commands that may have an image, in the order in which they are asked.
func Engines() []string { return []string{"docker", "podman", "nerdctl"} }

// inspect returns the ID of an image in a local engine. The engine's command knows its
// contexts and sockets, and podman's has no socket at all, so no API is called.
func inspect(ctx context.Context, engine, image string) (v1.Hash, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, download.StallTimeout, fmt.Errorf("no answer within %s; check that the engine runs", download.StallTimeout))
	defer cancel()
	output, err := call(ctx, engine, "image", "inspect", "--format", "{{.ID}}", image)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return v1.Hash{}, errNoEngine
	case err != nil && noSuchImage.MatchString(err.Error()):
		return v1.Hash{}, errNotInEngine
	case err != nil:
		return v1.Hash{}, err
	}
	return v1.NewHash("sha256:" + strings.TrimPrefix(output, "sha256:"))
}

// save asks by ID, as the tag may move meanwhile. nerdctl's ID is the digest of the image's configuration,
// but it finds images only by name or by their manifest's digest. So it is asked by name, and the answer is checked.
func save(ctx context.Context, engine, name string, id v1.Hash, scratch string) (v1.Image, error) {
	byName := engine == "nerdctl"
	if !byName {
		name = id.Hex
	}
	archive := filepath.Join(scratch, "image.tar")
	if _, err := call(ctx, engine, "save", "--output", archive, name); err != nil {
		return nil, err
	}
	image, err := tarball.ImageFromPath(archive, nil)
	if err != nil || !byName {
		return image, err
	}
	saved, err := image.ConfigName()
	if err == nil && saved != id {
		err = errors.New("its tag moved while nerdctl saved it; try again")
	}
	return image, err
}

func call(ctx context.Context, engine string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, engine, args...)
	command.Stderr, command.WaitDelay = &stderr, time.Second
	output, err := command.Output()
	if err != nil && ctx.Err() != nil {
		return "", fmt.Errorf("%s %s: %w", engine, strings.Join(args, " "), context.Cause(ctx))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", engine, strings.Join(args, " "), err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return strings.TrimSpace(string(output)), nil
}
