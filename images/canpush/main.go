// Command canpush fails unless each image that it is given could be pushed. It starts an upload
// and cancels it, so nothing is published. Credentials are Docker's or, if it has no configuration file, podman's.
package main

import (
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	if err := check(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(images []string) error {
	for _, image := range images {
		reference, err := name.ParseReference(image)
		if err != nil {
			return err
		}
		if err := remote.CheckPushPermission(reference, authn.DefaultKeychain, remote.DefaultTransport); err != nil {
			return fmt.Errorf("%s cannot be pushed: %w; log in with write access to it, with DOCKER_CONFIG=DIR and REGISTRY_AUTH_FILE=DIR/config.json", image, err)
		}
	}
	return nil
}
