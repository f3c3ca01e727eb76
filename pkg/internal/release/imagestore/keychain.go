package imagestore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// podmanKeychain finds what `podman login` stored. The library's keychain
// looks there only if Docker has no configuration file, which many machines have.
type podmanKeychain struct{}

func (podmanKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	data, err := os.ReadFile(podmanAuthFile())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return authn.Anonymous, nil
	}
	var file struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("read podman's credentials in %s: %w", podmanAuthFile(), err)
	}
	// An entry is for a repository, for a namespace above it, or for the whole registry.
	for key := strings.Replace(target.String(), name.DefaultRegistry, "docker.io", 1); key != "."; key = path.Dir(key) {
		if credentials, found := file.Auths[key]; found {
			return authn.FromConfig(credentials), nil
		}
	}
	return authn.Anonymous, nil
}

// podmanAuthFile is where `podman login` writes on Linux.
func podmanAuthFile() string {
	file := filepath.Join("/run/containers", strconv.Itoa(os.Getuid()), "auth.json")
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		file = filepath.Join(dir, "containers", "auth.json")
	}
	return cmp.Or(os.Getenv("REGISTRY_AUTH_FILE"), file)
}
