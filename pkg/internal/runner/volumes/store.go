package volumes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/anymode"
)

// store has a directory NAME/UID for each object of one kind, for as long as the object exists.
type store struct {
	dir        string
	currentUID func(ctx context.Context, name string) (types.UID, error)
	// lock keeps a sweep from removing NAME while a UID is being made in it.
	lock sync.Mutex
}

func uidGetter[T metav1.Object](get func(context.Context, string, metav1.GetOptions) (T, error)) func(context.Context, string) (types.UID, error) {
	return func(ctx context.Context, name string) (types.UID, error) {
		object, err := get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return object.GetUID(), nil
	}
}

// directory returns an object's directory, which it makes with mode if it is new.
func (s *store) directory(name string, uid types.UID, mode fs.FileMode) (string, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	dir := filepath.Join(s.dir, name, string(uid))
	return dir, makeDirectory(dir, mode)
}

// sweep removes the directories of objects that the API server says are gone. Any other failure to read one keeps its data.
func (s *store) sweep(ctx context.Context) error {
	names, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		err = errors.Join(err, s.sweepName(ctx, name.Name()))
	}
	return err
}

func (s *store) sweepName(ctx context.Context, name string) error {
	// The directories are listed before the object is read, so none of them can belong to a newer object.
	dir := filepath.Join(s.dir, name)
	uids, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	current, err := s.currentUID(ctx, name)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	for _, uid := range uids {
		if uid.Name() == string(current) {
			continue
		}
		if err := anymode.RemoveAll(filepath.Join(dir, uid.Name())); err != nil {
			return err
		}
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		return err
	}
	return os.Remove(dir)
}

// makeDirectory makes the root of a volume with mode, whatever the umask. One that exists keeps the
// mode that a container gave it. No container sees the parent, so none can have put a link at path.
func makeDirectory(path string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
