package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/anymode"
	"github.com/kwokctl/kwokctl/pkg/internal/base/atomicfile"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// FormatVersion is the layout of a cluster's directory that this program
// writes. Raise it, with a migration in Load, when an older program could no
// longer run the cluster correctly.
const FormatVersion = 1

// The clusters that this program must leave untouched.
var (
	// ErrForeign marks a cluster of kubernetes-sigs/kwok, which uses the same work directory.
	ErrForeign = errors.New("this kwokctl leaves it untouched")
	// ErrNewer marks a cluster in a format newer than FormatVersion.
	ErrNewer = errors.New("this kwokctl cannot read it")
)

// Load reads the stored configuration.
func (d Dir) Load() (*v1alpha1.KwokctlConfiguration, error) {
	data, err := os.ReadFile(d.ConfigFile())
	if err != nil {
		return nil, err
	}
	// The header comes first, as the rest of a newer format may not parse.
	var header struct {
		Kind   string `json:"kind"`
		Status struct {
			Version       string `json:"version"`
			FormatVersion int    `json:"formatVersion"`
		} `json:"status"`
	}
	if err := yaml.Unmarshal(data, &header); err != nil {
		return nil, d.damaged(err)
	}
	switch status := header.Status; {
	case header.Kind != v1alpha1.KwokctlConfigurationKind || (status.Version == "" && status.FormatVersion == 0):
		return nil, d.damaged(errors.New("it is not a cluster's KwokctlConfiguration"))
	case status.FormatVersion == 0:
		return nil, fmt.Errorf("cluster %q was made by kubernetes-sigs/kwok %s, and %w: manage or delete it with that program, or give this one another --name or KWOK_WORKDIR",
			d.Name(), status.Version, ErrForeign)
	case status.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("cluster %q is stored in format %d, newer than format %d, and %w: use kwokctl %s or later; this one can only stop it, or delete it with --force",
			d.Name(), status.FormatVersion, FormatVersion, ErrNewer, status.Version)
	}
	var stored v1alpha1.KwokctlConfiguration
	if err := yaml.Unmarshal(data, &stored); err != nil {
		return nil, d.damaged(err)
	}
	if options := stored.Options; options.KubeAuthorization == nil || options.KubeAdmission == nil || options.NodeLeaseDurationSeconds == nil {
		return nil, d.damaged(errors.New("options are missing"))
	}
	for _, program := range stored.Status.Programs {
		if _, err := semver.NewVersion(program.Version); err != nil && program.Source != string(skew.Named) {
			return nil, d.damaged(fmt.Errorf("%s has no version", program.Name))
		}
	}
	return &stored, nil
}

func (d Dir) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w): repair it, or remove the cluster with `kwokctl delete cluster --name %s --force`", d.ConfigFile(), cause, d.Name())
}

// Save replaces the stored configuration atomically.
func (d Dir) Save(stored *v1alpha1.KwokctlConfiguration) error {
	data, err := yaml.Marshal(stored)
	if err != nil {
		return err
	}
	return WriteFile(d.ConfigFile(), data)
}

// WriteFile replaces a file atomically and durably. Only its owner can read it.
func WriteFile(path string, data []byte) error { return atomicfile.WriteFile(path, data, 0o600) }

// MarkUnfinished hides the cluster until MarkFinished.
func (d Dir) MarkUnfinished() error { return os.WriteFile(d.Unfinished(), nil, 0o600) }

// Begin marks a new cluster as unfinished. It also makes the directory private, as a user may have made it beforehand.
func (d Dir) Begin() error {
	// A mounted volume may belong to someone else.
	if err := os.Chmod(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return d.MarkUnfinished()
}

// MarkFinished makes the cluster visible to other commands.
func (d Dir) MarkFinished() error { return os.Remove(d.Unfinished()) }

// Empty removes everything in the directory except the unfinished marker.
func (d Dir) Empty() error {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return err
	}
	var problems []error
	for _, entry := range entries {
		if path := d.Path(entry.Name()); path != d.Unfinished() {
			problems = append(problems, anymode.RemoveAll(path))
		}
	}
	return errors.Join(problems...)
}

// Remove removes the directory so that, if interrupted, it leaves no cluster
// that looks complete.
func (d Dir) Remove() error {
	// On a full disk the marker cannot be written, and removal must still work.
	if err := d.MarkUnfinished(); err != nil {
		if err := os.Remove(d.ConfigFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := d.Empty(); err != nil {
		return err
	}
	return anymode.RemoveAll(string(d))
}
