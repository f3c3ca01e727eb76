package etcddata

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
)

type keys map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, object runtime.Object) string {
	t.Helper()
	value, err := encode(object)
	check(t, err)
	return string(value)
}

func service(t *testing.T, address string) string {
	return stored(t, &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: address, ClusterIPs: []string{address}}})
}

func authority(t *testing.T, certificate string) string {
	return stored(t, &corev1.ConfigMap{Data: map[string]string{"ca.crt": certificate}})
}

// clusterWith is the least that counts as a cluster, and more.
func clusterWith(t *testing.T, prefix, certificate string, more keys) keys {
	all := keys{
		prefix + "/namespaces/kube-system":              stored(t, &corev1.Namespace{}),
		prefix + "/configmaps/default/kube-root-ca.crt": authority(t, certificate),
	}
	for name, value := range more {
		all[prefix+"/"+name] = value
	}
	return all
}

func ourCluster() etcdfile.Target {
	return etcdfile.Target{
		Prefix: "/registry", Authority: []byte("our CA"), ServiceRanges: []netip.Prefix{netip.MustParsePrefix("10.128.0.0/29")},
		Version: version.MajorMinor(1, 33), Linked: true, Quota: 1 << 30,
	}
}

func withStore(t *testing.T, path string, use func(mvcc.KV)) {
	t.Helper()
	database := backend.NewDefaultBackend(logger(), path)
	tx := database.BatchTx()
	tx.LockOutsideApply()
	for _, bucket := range schema.AllBuckets {
		tx.UnsafeCreateBucket(bucket)
	}
	tx.Unlock()
	store := mvcc.NewStore(logger(), database, &lease.FakeLessor{}, mvcc.StoreConfig{})
	use(store)
	check(t, errors.Join(store.Close(), database.Close()))
}

// save makes a snapshot, whose history also has a key that was deleted.
func save(t *testing.T, content keys) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "snapshot.db")
	withStore(t, path, func(store mvcc.KV) {
		store.Put([]byte("/registry/secrets/a/gone"), []byte("k8s:enc:"), lease.NoLease)
		store.DeleteRange([]byte("/registry/secrets/a/gone"), nil)
		for key, value := range content {
			store.Put([]byte(key), []byte(value), lease.NoLease)
		}
	})
	return seal(t, path)
}

// seal makes a snapshot of a database.
func seal(t *testing.T, path string) string {
	t.Helper()
	database, err := os.ReadFile(path)
	check(t, err)
	digest := sha256.Sum256(database)
	check(t, os.WriteFile(path, append(database, digest[:]...), 0o600))
	return path
}

// mustHold returns the directory's revision. A client that has seen no later one than seen must have to list anew.
func mustHold(t *testing.T, dataDir string, want keys, seen int64) (latest int64) {
	t.Helper()
	withStore(t, datadir.ToBackendFileName(dataDir), func(store mvcc.KV) {
		found, err := store.Range(t.Context(), []byte("/"), []byte("0"), mvcc.RangeOptions{})
		check(t, err)
		got := keys{}
		for _, pair := range found.KVs {
			got[string(pair.Key)] = string(pair.Value)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if _, err := store.Range(t.Context(), []byte("/"), nil, mvcc.RangeOptions{Rev: seen + 1}); !errors.Is(err, mvcc.ErrCompacted) {
			t.Errorf("revision %d gives %v, and is not compacted", seen+1, err)
		}
		latest = store.Rev()
	})
	return latest
}

func TestRevisionsOnlyGrow(t *testing.T) {
	content := clusterWith(t, "/registry", "our CA", nil)
	restore, err := Editor{}.Prepare(save(t, content), ourCluster())
	check(t, err)
	root := t.TempDir()
	dir := func(index int) string { return filepath.Join(root, fmt.Sprint(index)) }
	check(t, restore.Write(dir(1), dir(0)))
	seen := mustHold(t, dir(1), content, 10)
	check(t, restore.Write(dir(2), dir(1)))
	seen = mustHold(t, dir(2), content, seen)
	check(t, Editor{}.Empty().Write(dir(3), dir(2)))
	seen = mustHold(t, dir(3), keys{}, seen)
	check(t, Editor{}.Advance(dir(1), dir(3)))
	seen = mustHold(t, dir(1), content, seen)

	check(t, os.WriteFile(datadir.ToBackendFileName(dir(1)), []byte("damaged"), 0o600))
	check(t, restore.Write(dir(4), dir(1)))
	mustHold(t, dir(4), content, seen)
}

func TestAdaptsASnapshotOfAnotherCluster(t *testing.T) {
	token := func(data map[string][]byte) string {
		return stored(t, &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, Data: data})
	}
	site := keys{"example.test/sites/a/b": `{"apiVersion":"example.test/v1","kind":"Site"}`}
	for name, c := range map[string]struct {
		prefix, authority string
		saved, want       keys
		warns             bool
	}{
		"its own stays as it is":  {"/registry", "our CA", keys{"masterleases/a": "x"}, keys{"masterleases/a": "x"}, false},
		"another prefix":          {"/other", "our CA", site, site, false},
		"a prefix within our own": {"/registry/namespaces", "our CA", site, site, false},
		"no prefix":               {"", "our CA", site, site, false},
		"a trust bundle of a later version": {
			"/registry", "their CA", keys{servingBundles + "a": `{"apiVersion":"certificates.k8s.io/v9","kind":"ClusterTrustBundle"}`}, nil, false,
		},
		"other keys": {
			"/registry", "their CA",
			keys{clientAuthorities: authority(t, "their CA"), "masterleases/a": "x", "secrets/a/b": token(map[string][]byte{"token": {1}, "own": {2}})},
			keys{"secrets/a/b": token(map[string][]byte{"own": {2}})}, false,
		},
		"another Service range": {
			"/registry", "their CA",
			keys{
				apiService: service(t, "10.0.0.1"), "ipaddresses/10.0.0.9": "x",
				servicesPrefix + "a/stray": service(t, "10.0.0.9"), servicesPrefix + "b/fits": service(t, "10.128.0.2"), servicesPrefix + "c/headless": service(t, "None"),
			},
			keys{servicesPrefix + "a/stray": service(t, "10.128.0.3"), servicesPrefix + "b/fits": service(t, "10.128.0.2"), servicesPrefix + "c/headless": service(t, "None")},
			true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			restore, err := Editor{}.Prepare(save(t, clusterWith(t, c.prefix, c.authority, c.saved)), ourCluster())
			check(t, err)
			if (len(restore.Warnings) > 0) != c.warns {
				t.Errorf("the warnings are %q", restore.Warnings)
			}
			dataDir := filepath.Join(t.TempDir(), "etcd")
			check(t, restore.Write(dataDir, dataDir))
			mustHold(t, dataDir, clusterWith(t, "/registry", "our CA", c.want), 20)
		})
	}
}

func TestRefuses(t *testing.T) {
	with := func(more keys) keys { return clusterWith(t, "/registry", "their CA", more) }
	several := clusterWith(t, "/a", "", nil)
	maps.Copy(several, clusterWith(t, "/b", "", nil))
	secret := keys{"secrets/a/b": "k8s:enc:aescbc:v1:key:"}
	for want, c := range map[string]struct {
		saved  keys
		adjust func(*etcdfile.Target)
	}{
		"holds no Kubernetes cluster":         {saved: keys{"/a": "b"}},
		"several clusters, under /a/ and /b/": {saved: several},
		"same encryption-provider-config":     {saved: with(secret)},
		"cannot move to another prefix":       {with(secret), func(to *etcdfile.Target) { to.Decrypts, to.Prefix = true, "/a" }},
		"larger --etcd-quota-backend-size":    {with(nil), func(to *etcdfile.Target) { to.Quota = 1000 }},
		"no address for Service":              {with(keys{servicesPrefix + "a/b": service(t, "fd00::5")}), nil},
		"which this API server does not know": {saved: with(keys{"podsecuritypolicy/a": `{"apiVersion":"policy/v0","kind":"PodSecurityPolicy"}`})},
		"came with Kubernetes 1.34":           {saved: with(keys{"deviceclasses/a": `{"apiVersion":"resource.k8s.io/v1","kind":"DeviceClass"}`})},
	} {
		t.Run(want, func(t *testing.T) {
			target := ourCluster()
			if c.adjust != nil {
				c.adjust(&target)
			}
			if _, err := (Editor{}).Prepare(save(t, c.saved), target); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestLargeSnapshotFitsAQuotaOfItsOwnSize(t *testing.T) {
	more := keys{}
	for index := range 5000 { // More than one map and one batch take.
		more[fmt.Sprint("configmaps/a/", index)] = strings.Repeat(fmt.Sprintf("%5d", index), 500)
	}
	for _, certificate := range []string{"our CA", "their CA"} {
		path, target := save(t, clusterWith(t, "/registry", certificate, more)), ourCluster()
		target.Quota = sizeOf(t, path)
		restore, err := Editor{}.Prepare(path, target)
		check(t, err)
		dataDir := filepath.Join(t.TempDir(), "etcd")
		check(t, restore.Write(dataDir, dataDir))
		// A few pages hold the new member, and the ends of batches.
		if size := sizeOf(t, datadir.ToBackendFileName(dataDir)); size > target.Quota*21/20 {
			t.Errorf("with %s, %d bytes become %d", certificate, target.Quota, size)
		}
		mustHold(t, dataDir, clusterWith(t, "/registry", "our CA", more), 6000)
	}
}

func sizeOf(t *testing.T, path string) (size int64) {
	t.Helper()
	check(t, transact(path, false, func(tx *bolt.Tx) error {
		size = tx.Size()
		return nil
	}))
	return size
}

func TestKeepsLeasesAndOtherKeysButNoLockOut(t *testing.T) {
	for _, prefix := range []string{"/registry", "/other"} {
		path := filepath.Join(t.TempDir(), "snapshot.db")
		withStore(t, path, func(store mvcc.KV) {
			store.Put([]byte(prefix+"/events/a/b"), []byte("old"), lease.NoLease)
			for key, value := range clusterWith(t, prefix, "our CA", nil) {
				store.Put([]byte(key), []byte(value), lease.NoLease)
			}
			store.Put([]byte("/a-tool/key"), []byte("own"), lease.NoLease)
			store.Put([]byte("/registry/events/a/b"), []byte("in the way"), lease.NoLease)
			store.Put([]byte(prefix+"/events/a/b"), []byte("new"), 7)
		})
		buckets := []backend.Bucket{schema.Lease, schema.Alarm, schema.Auth}
		check(t, transact(path, true, func(tx *bolt.Tx) (err error) {
			for _, bucket := range buckets {
				err = errors.Join(err, tx.Bucket(bucket.Name()).Put([]byte("mark"), []byte("set")))
			}
			return err
		}))
		restore, err := Editor{}.Prepare(seal(t, path), ourCluster())
		check(t, err)
		dataDir := filepath.Join(t.TempDir(), "etcd")
		check(t, restore.Write(dataDir, dataDir))
		want := clusterWith(t, "/registry", "our CA", keys{"events/a/b": "new"})
		want["/a-tool/key"] = "own"
		mustHold(t, dataDir, want, 10)
		withStore(t, datadir.ToBackendFileName(dataDir), func(store mvcc.KV) {
			found, err := store.Range(t.Context(), []byte("/registry/events/a/b"), nil, mvcc.RangeOptions{})
			check(t, err)
			// Only the cluster's own snapshot keeps its resource versions.
			if event := found.KVs[0]; event.Lease != 7 || (event.ModRevision < margin) != (prefix == "/registry") {
				t.Errorf("from %s, the event is %v", prefix, event)
			}
		})
		check(t, transact(datadir.ToBackendFileName(dataDir), false, func(tx *bolt.Tx) error {
			for _, bucket := range buckets {
				if kept := tx.Bucket(bucket.Name()).Get([]byte("mark")) != nil; kept != (bucket.ID() == schema.Lease.ID()) {
					t.Errorf("from %s, the bucket %s is kept: %t", prefix, bucket, kept)
				}
			}
			return nil
		}))
	}
}

func TestSnapshotThatChangesAfterItsCheckIsRefused(t *testing.T) {
	path := save(t, clusterWith(t, "/registry", "our CA", nil))
	restore, err := Editor{}.Prepare(path, ourCluster())
	check(t, err)
	check(t, os.Rename(save(t, keys{"/a": "b"}), path))
	dataDir := filepath.Join(t.TempDir(), "etcd")
	if err := restore.Write(dataDir, dataDir); err == nil || !strings.Contains(err.Error(), "changed while it was read") {
		t.Errorf("got %v", err)
	}
}

func TestNewDataNamesItsMemberAsTheVoter(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "etcd")
	check(t, Editor{}.Empty().Write(dataDir, dataDir))
	database := backend.NewDefaultBackend(logger(), datadir.ToBackendFileName(dataDir))
	defer func() { check(t, database.Close()) }()
	members, _ := schema.NewMembershipBackend(logger(), database).MustReadMembersFromBackend()
	voters := schema.UnsafeConfStateFromBackend(logger(), database.ReadTx()).GetVoters()
	for id := range members {
		if len(voters) == 1 && voters[0] == uint64(id) {
			return
		}
	}
	t.Errorf("the voters are %x, and the members %v", voters, members)
}
