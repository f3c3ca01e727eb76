// Package imagestore unpacks container images into the cache, as the roots of running
// containers, and says how their programs run on the host, with no container.
package imagestore

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Scheme marks an image among the paths and URLs that name programs.
const Scheme = "image://"

// Reference is IMAGE or IMAGE#PROGRAM.
type Reference struct {
	// Image is as the user wrote it, since each engine completes a short name in its own way.
	Image string
	// Program is a path in the image, or a name on its PATH. Empty, the image decides.
	Program string

	parsed name.Reference
}

// Is reports whether a program's source is an image.
func Is(source string) bool { return strings.HasPrefix(source, Scheme) }

// Parse reads a reference, with or without the Scheme.
func Parse(text string) (Reference, error) {
	image, program, hasProgram := strings.Cut(strings.TrimPrefix(text, Scheme), "#")
	if before, after, _ := strings.Cut(image, "@"); strings.Contains(before, "://") || (after != "" && !strings.HasPrefix(after, "sha256:")) {
		// The text may hold a password, so it is not repeated.
		return Reference{}, errors.New("want an image such as example.test/scheduler:v1, with no scheme or credentials; those come from `docker login` or `podman login`")
	}
	parsed, err := name.ParseReference(image)
	switch {
	case err != nil || strings.HasPrefix(image, "-") || strings.HasPrefix(image, "/") || strings.HasPrefix(image, "."):
		return Reference{}, fmt.Errorf("want an image such as example.test/scheduler:v1 or NAME@sha256:DIGEST, in lower case, found %q", image)
	case hasProgram && program == "":
		return Reference{}, fmt.Errorf("want the path of a program after the #, as in %s#/bin/scheduler", image)
	}
	return Reference{Image: image, Program: program, parsed: parsed}, nil
}

// RegistryAddress is the IP address that names the image's registry. It is invalid if a host name does.
func (r Reference) RegistryAddress() netip.Addr {
	address, _ := netip.ParseAddr((&url.URL{Host: r.parsed.Context().RegistryStr()}).Hostname())
	return address.Unmap().WithZone("")
}

func (r Reference) isDigest() bool {
	_, is := r.parsed.(name.Digest)
	return is
}

// isLocal reports whether the name is one that podman gives to what it builds, which no registry has.
func (r Reference) isLocal() bool { return strings.HasPrefix(r.Image, "localhost/") }
