package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// sidecarLogPrefix is followed by the number of a --with, from 1.
const sidecarLogPrefix = "with-"

// sidecarLogs hold the output of each --with. It is not masked yet, so the files have no names, and go with this process.
type sidecarLogs []*os.File

// newSidecarLogs returns files that the caller must close, also after an error.
func newSidecarLogs(count int) (logs sidecarLogs, err error) {
	for range count {
		file, err := os.CreateTemp("", "kwokctl-with-")
		if err == nil {
			logs, err = append(logs, file), os.Remove(file.Name())
		}
		if err != nil {
			return logs, fmt.Errorf("make a file for the output of --with: %w; set TMPDIR to a directory that you can write to", err)
		}
	}
	return logs, nil
}

func (logs sidecarLogs) save(dir string, mask dump.Mask) (err error) {
	for index, file := range logs {
		err = errors.Join(err, inspect.WriteFile(filepath.Join(dir, fmt.Sprintf("%s%d.log", sidecarLogPrefix, index+1)), func(out io.Writer) error {
			if _, err := file.Seek(0, io.SeekStart); err != nil {
				return err
			}
			text, err := io.ReadAll(file)
			if err == nil {
				_, err = io.WriteString(out, mask.Log(string(text)))
			}
			return err
		}))
	}
	if err != nil {
		return fmt.Errorf("save the output of --with: %w", err)
	}
	return nil
}

func (logs sidecarLogs) close() {
	for _, file := range logs {
		_ = file.Close()
	}
}
