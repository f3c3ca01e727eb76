package kubeconfig

import (
	"fmt"
	"io"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// maxFileSize is far above any real kubeconfig.
const maxFileSize = 64 << 20

func checkSize(path string, size int64) error {
	if size > maxFileSize {
		return fmt.Errorf("kubeconfig %s is larger than the limit of %d MiB; correct the path", path, maxFileSize>>20)
	}
	return nil
}

// Read merges kubeconfigs as kubectl does. A single path must exist, and may be a pipe.
func Read(paths []string) (*clientcmdapi.Config, error) {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil || info.IsDir() || sameFile(path, os.DevNull): // clientcmd handles these.
		case info.Mode().IsRegular():
			if err := checkSize(path, info.Size()); err != nil {
				return nil, err
			}
		case len(paths) == 1:
			return readPipe(path)
		default:
			return nil, fmt.Errorf("kubeconfig %s is not a regular file; give it alone, with --kubeconfig", path)
		}
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: paths}
	if len(paths) == 1 {
		rules.ExplicitPath = paths[0]
	}
	return rules.Load()
}

func readPipe(path string) (*clientcmdapi.Config, error) {
	pipe, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pipe.Close() }()
	data, err := io.ReadAll(io.LimitReader(pipe, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if err := checkSize(path, int64(len(data))); err != nil {
		return nil, err
	}
	return clientcmd.Load(data)
}
