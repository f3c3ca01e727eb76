package download

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"syscall"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/mod/module"
)

// firstLibraryMinor is the first minor whose libraries were tagged v0.MINOR. Below it, v0.x is a program's own numbering.
const firstLibraryMinor = 17

// errOtherPlatform marks a valid program that was built for another platform.
var errOtherPlatform = errors.New("this machine is " + thisPlatform)

// Identify returns the release of Kubernetes, or of etcd, that the program was built from, or nil if
// that is unknown. It reads the Go build info, and runs the program only if that does not tell.
// A vendor's suffix is dropped; alpha.N, beta.N and rc.N are kept. A file that cannot run is an error.
// loader is the command to start the program through, if it needs one.
func Identify(ctx context.Context, path, component string, loader ...string) (*semver.Version, error) {
	if err := checkExecutable(path); err != nil {
		return nil, err
	}
	version, err := identify(ctx, path, component, loader...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return version, nil
}

func identify(ctx context.Context, path, component string, loader ...string) (*semver.Version, error) {
	var built *semver.Version
	platform := thisPlatform
	if info, err := buildinfo.ReadFile(path); err == nil {
		built = builtFrom(info, component)
		if goos := setting(info, "GOOS"); goos != "" {
			platform = goos + "/" + setting(info, "GOARCH")
		}
	}
	// Another platform's program may still run, under emulation. Running it is the only way to know.
	if built != nil && platform == thisPlatform {
		return built, nil
	}
	output, err := queryVersion(ctx, path, component, loader)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, err
	case err != nil && platform != thisPlatform:
		return nil, fmt.Errorf("it was built for %s, and %w", platform, errOtherPlatform)
	case errors.Is(err, syscall.ENOEXEC):
		return nil, fmt.Errorf("it is not a program for %s: %w", thisPlatform, syscall.ENOEXEC)
	case err != nil || built != nil:
		return built, err
	}
	return parseVersionOutput(output, component), nil
}

func builtFrom(info *debug.BuildInfo, component string) *semver.Version {
	modulePath, major := "k8s.io/kubernetes", uint64(1)
	if component == etcd {
		modulePath, major = "go.etcd.io/etcd/server/v3", 3
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path != modulePath {
			continue
		}
		if m.Replace != nil {
			m = m.Replace
		}
		tag := m.Version
		if base, err := module.PseudoVersionBase(tag); err == nil {
			tag = base
		}
		if version, err := semver.NewVersion(tag); err == nil && version.Major() == major {
			return upstreamVersion(version)
		}
	}
	// A build with -trimpath does not record its linker flags.
	stamp := regexp.MustCompile(`k8s\.io/component-base/version\.gitVersion=(v[^\s'"]+)`).FindStringSubmatch(setting(info, "-ldflags"))
	if stamp == nil || component == etcd {
		return nil
	}
	return kubernetesVersion(stamp[1])
}

func setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// parseVersionOutput reads the output of queryVersion.
func parseVersionOutput(output, component string) *semver.Version {
	pattern := `(?m)^Kubernetes (v\S+)`
	switch component {
	case etcd:
		pattern = `(?m)^etcd Version: (\S+)`
	case kubectl:
		pattern = `"gitVersion":\s*"([^"]+)"`
	}
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	if component != etcd {
		return kubernetesVersion(match[1])
	}
	version, err := semver.NewVersion(match[1])
	if err != nil {
		return nil
	}
	return upstreamVersion(version)
}

// kubernetesVersion parses the version that a program prints. Scheduler plugins use v0.MINOR, with a patch number of their own.
func kubernetesVersion(text string) *semver.Version {
	switch version, err := semver.NewVersion(text); {
	case err != nil:
		return nil
	case version.Major() == 1:
		return upstreamVersion(version)
	case version.Major() == 0 && version.Minor() >= firstLibraryMinor:
		return semver.New(1, version.Minor(), 0, "", "")
	}
	return nil
}

// upstreamVersion drops what vendors and builds add to a release's version.
func upstreamVersion(v *semver.Version) *semver.Version {
	prerelease := regexp.MustCompile(`^(alpha|beta|rc)\.\d+`).FindString(v.Prerelease())
	return semver.New(v.Major(), v.Minor(), v.Patch(), prerelease, "")
}
