package kubeconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

// Files returns the absolute paths of the user's kubeconfig files: those of
// --kubeconfig if the flag is set, else those of $KUBECONFIG, else
// ~/.kube/config. An empty flag gives none, and so does the default with no HOME.
func Files(flagValue string, flagSet bool, getenv func(string) string) ([]string, error) {
	home, list := getenv("HOME"), flagValue
	if !flagSet {
		list = getenv(clientcmd.RecommendedConfigPathEnvVar)
		if list == "" && home != "" {
			list = filepath.Join("~", clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
		}
	}
	var files []string
	for _, path := range filepath.SplitList(list) {
		if path == "" {
			continue
		}
		if path == "~" || strings.HasPrefix(path, "~/") {
			if home == "" {
				return nil, fmt.Errorf("kubeconfig %s: HOME is not set; give the full path", path)
			}
			path = home + path[1:]
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("kubeconfig %s: %w; give the full path", path, err)
		}
		if !slices.Contains(files, absolute) {
			files = append(files, absolute)
		}
	}
	return files, nil
}

// maxLinks is how many dangling symbolic links resolve follows.
const maxLinks = 40

// resolve is filepath.EvalSymlinks for a path whose end need not exist yet.
func resolve(path string, linksLeft int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if linksLeft == 0 {
		return "", syscall.ELOOP
	}
	dir, err := resolve(filepath.Dir(path), linksLeft)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, filepath.Base(path))
	link, err := os.Readlink(path)
	if err != nil {
		return path, nil // Missing, and not a link.
	}
	if !filepath.IsAbs(link) {
		link = filepath.Join(dir, link)
	}
	return resolve(link, linksLeft-1)
}

// sameFile reports whether both paths lead to one existing file.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
