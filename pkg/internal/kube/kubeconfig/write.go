package kubeconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/tools/clientcmd"
)

// edit lets change alter the files' configs under the lock, and writes the files
// that it returns, in that order. change may run several times, on fresh copies.
func edit(ctx context.Context, paths []string, change func(fileList) ([]*file, error)) error {
	return inspect(ctx, paths, func(list fileList) error {
		list.removeScratch() // A killed process may have left some.
		defer list.removeScratch()
		changed, err := change(list)
		if err != nil {
			return err
		}
		return save(changed)
	})
}

// save does all that is slow or likely to fail before it touches the first file.
func save(changed []*file) error {
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			_ = d.pending.Cleanup()
		}
	}()
	for i, f := range changed {
		if slices.Contains(changed[:i], f) {
			continue
		}
		if err := f.checkWritable(); err != nil {
			return err
		}
		d, err := f.draft()
		if err != nil {
			return fmt.Errorf("write kubeconfig %s: %w", f.path, err)
		}
		drafts = append(drafts, d)
	}
	for _, d := range drafts {
		if err := d.checkKubectlLock(); err != nil {
			return err
		}
		if d.changedOnDisk() {
			return fmt.Errorf("kubeconfig %s keeps changing: %w", d.path, errBusy)
		}
	}
	for _, d := range drafts {
		if err := d.commit(); err != nil {
			return fmt.Errorf("write kubeconfig %s: %w", d.path, err)
		}
	}
	return nil
}

// checkWritable reports why f cannot be replaced, or not without a loss.
func (f *file) checkWritable() error {
	// The mode counts even for root: it shows the user's intent.
	if f.exists() && (f.info.Mode()&0o222 == 0 || unix.Access(f.target, unix.W_OK) != nil) {
		return fmt.Errorf("kubeconfig %s is read-only; make it writable", f.path)
	}
	dir := f.dir()
	for errors.Is(unix.Access(dir, unix.F_OK), fs.ErrNotExist) {
		dir = filepath.Dir(dir)
	}
	if err := unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("kubeconfig %s cannot be written: directory %s: %w; make it writable", f.path, dir, err)
	}
	if err := checkNothingIgnored(f.data); err != nil {
		return fmt.Errorf("kubeconfig %s would lose content if rewritten: %w; repair it or move it away", f.path, err)
	}
	return f.checkKubectlLock()
}

// checkNothingIgnored finds content that clientcmd silently ignores, and so
// would not write back: kubeconfigs appended to each other, or some other YAML.
func checkNothingIgnored(data []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var document map[string]yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(document) == 0 {
			continue
		}
		if !first {
			return errors.New("it has several YAML documents")
		}
		known := []string{"kind", "apiVersion", "clusters", "contexts", "users", "current-context", "preferences", "extensions"}
		if !slices.ContainsFunc(known, func(key string) bool { _, ok := document[key]; return ok }) {
			return errors.New("it is not a kubeconfig")
		}
	}
}

// draft is a file's new content in a temporary file that has yet to be renamed.
type draft struct {
	*file
	content []byte
	pending *renameio.PendingFile
	inPlace bool // The draft could not be given the file's owner.
}

func (f *file) draft() (*draft, error) {
	if !f.locked {
		// The directory was missing. Make it, and start over with its lock.
		if err := os.MkdirAll(f.dir(), 0o700); err != nil {
			return nil, err
		}
		return nil, errBusy
	}
	content, err := clientcmd.Write(*f.config)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(f.scratchDir(), 0o700); err != nil {
		return nil, err
	}
	pending, err := renameio.NewPendingFile(f.target, renameio.WithTempDir(f.scratchDir()),
		renameio.WithStaticPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	d := &draft{file: f, content: content, pending: pending}
	if f.exists() {
		// Under sudo the file must not become root's.
		if owner, ok := f.info.Sys().(*syscall.Stat_t); ok {
			d.inPlace = pending.Chown(int(owner.Uid), int(owner.Gid)) != nil
		}
	}
	if f.discard {
		return d, nil
	}
	if _, err = pending.Write(content); err == nil {
		err = pending.Sync()
	}
	if err != nil {
		return nil, errors.Join(err, pending.Cleanup())
	}
	return d, nil
}

func (d *draft) commit() error {
	if d.discard {
		return os.Remove(d.target)
	}
	if !d.inPlace {
		// A file mounted into a container by itself cannot be renamed over.
		if err := d.pending.CloseAtomicallyReplace(); !errors.Is(err, unix.EBUSY) {
			return err
		}
	}
	return os.WriteFile(d.target, d.content, 0o600)
}

// scratchDir has a fixed name, so that the next edit finds what a killed one left.
func (f *file) scratchDir() string {
	return filepath.Join(f.dir(), "."+filepath.Base(f.target)+".kwokctl-tmp")
}

func (l fileList) removeScratch() {
	for _, f := range l {
		if f.locked {
			_ = os.RemoveAll(f.scratchDir()) // If it stays, draft fails and names it.
		}
	}
}
