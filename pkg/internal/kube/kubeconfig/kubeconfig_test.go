package kubeconfig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestFiles(t *testing.T) {
	cwd, err := os.Getwd()
	testutil.NoError(t, err)
	for name, tc := range map[string]struct {
		flag, env, home string
		set             bool
		want            []string
	}{
		"default":            {home: "/h", want: []string{"/h/.kube/config"}},
		"colon in HOME":      {home: "/h:1", want: []string{"/h:1/.kube/config"}},
		"no HOME":            {},
		"variable":           {home: "/h", env: "/a::/b:/a", want: []string{"/a", "/b"}},
		"flag over variable": {home: "/h", env: "/a", set: true, flag: "~/x:y z", want: []string{"/h/x", cwd + "/y z"}},
		"empty flag":         {home: "/h", env: "/a", set: true},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Files(tc.flag, tc.set, func(key string) string {
				return map[string]string{"HOME": tc.home, "KUBECONFIG": tc.env}[key]
			})
			testutil.NoError(t, err)
			equal(t, "files", got, tc.want)
		})
	}
	_, err = Files("~/x", true, func(string) string { return "" })
	testutil.WantError(t, err, "HOME is not set")
}

func TestConfig(t *testing.T) {
	data, err := clientcmd.Write(*entry("a").Config())
	testutil.NoError(t, err)
	got := seen(t, put(t, filepath.Join(t.TempDir(), "config"), string(data)))
	context := got.Contexts[got.CurrentContext]
	cluster, user := got.Clusters[context.Cluster], got.AuthInfos[context.AuthInfo]
	equal(t, "entry", Entry{got.CurrentContext, cluster.Server, cluster.CertificateAuthority, user.ClientCertificate, user.ClientKey, false}, entry("a"))
}

// A step is +add, -remove or =use-context, then the context that is current after it.
func TestCurrentContext(t *testing.T) {
	for name, steps := range map[string]string{
		"one":               "+a:a -a:work",
		"nested":            "+a:a +b:b -b:a -a:work",
		"chain":             "+a:a +b:b -a:b -b:work",
		"middle of a chain": "+a:a +b:b +c:c -b:c -c:a -a:work",
		"added twice":       "+a:a +a:a -a:work -a:work",
		"added again later": "+a:a +b:b +a:a -a:b -b:work",
		"user moved on":     "+a:a +b:b =work:work -b:work -a:work",
		"user moved back":   "+a:a +b:b =a:a -a:work =b:b -b:work",
	} {
		t.Run(name, func(t *testing.T) {
			files := []string{usersFile(t)}
			for _, step := range strings.Fields(steps) {
				subject, want, _ := strings.Cut(step[1:], ":")
				switch step[0] {
				case '+':
					testutil.NoError(t, Add(t.Context(), files, entry(subject)))
				case '-':
					testutil.NoError(t, Remove(t.Context(), files, entry(subject)))
				case '=':
					rewrite(t, files[0], func(c *clientcmdapi.Config) { c.CurrentContext = subject })
				}
				equal(t, "current context after "+step, seen(t, files...).CurrentContext, want)
			}
			equal(t, "file", read(t, files[0]), usersConfig)
		})
	}
}

func rewrite(t *testing.T, path string, change func(*clientcmdapi.Config)) {
	t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	testutil.NoError(t, err)
	change(config)
	testutil.NoError(t, clientcmd.WriteToFile(*config, path))
}

func TestRemoveAfterUserEdits(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(c *clientcmdapi.Config)
		current string
	}{
		"earlier context deleted": {func(c *clientcmdapi.Config) { delete(c.Contexts, "work") }, ""},
		"our context deleted":     {func(c *clientcmdapi.Config) { delete(c.Contexts, "a") }, ""},
		"our cluster deleted":     {func(c *clientcmdapi.Config) { delete(c.Clusters, "a") }, "work"},
		"only our user left":      {func(c *clientcmdapi.Config) { delete(c.Clusters, "a"); delete(c.Contexts, "a") }, ""},
		"path made relative":      {func(c *clientcmdapi.Config) { c.Clusters["a"].CertificateAuthority = "a/ca.crt" }, "work"},
		"flattened": {func(c *clientcmdapi.Config) {
			c.Clusters["a"] = &clientcmdapi.Cluster{CertificateAuthorityData: []byte("x")}
		}, "work"},
	} {
		t.Run(name, func(t *testing.T) {
			path := usersFile(t)
			e := entryIn(filepath.Dir(path), "a")
			testutil.NoError(t, Add(t.Context(), []string{path}, e))
			rewrite(t, path, tc.edit)
			testutil.NoError(t, Remove(t.Context(), []string{path}, e))
			got := seen(t, path)
			equal(t, "current context", got.CurrentContext, tc.current)
			equal(t, "entries left", (&file{config: got}).defines("a"), false)
		})
	}
}

func TestList(t *testing.T) {
	t.Run("first existing file, and a current context from a later one", func(t *testing.T) {
		dir := t.TempDir()
		files := []string{os.DevNull, dir + "/missing", put(t, dir+"/empty", ""), put(t, dir+"/work", usersConfig)}
		testutil.NoError(t, Add(t.Context(), files, entry("a")))
		got := seen(t, files...)
		equal(t, "current context", got.CurrentContext, "a")
		equal(t, "place", got.Clusters["a"].LocationOfOrigin, files[2])
		equal(t, "later file", read(t, files[3]), usersConfig)
		testutil.NoError(t, Remove(t.Context(), files, entry("a")))
		equal(t, "current context", seen(t, files...).CurrentContext, "work")
		equal(t, "first file's own", seen(t, files[2]).CurrentContext, "")
		wantNames(t, dir, "empty", "work")
	})
	t.Run("last file if none exists", func(t *testing.T) {
		dir := t.TempDir()
		testutil.NoError(t, Add(t.Context(), []string{dir + "/x/one", dir + "/two"}, entry("a")))
		wantNames(t, dir, "two")
	})
	t.Run("replaced where it is", func(t *testing.T) {
		files := []string{usersFile(t), filepath.Join(t.TempDir(), "ours")}
		testutil.NoError(t, Add(t.Context(), files[1:], entryIn("/old", "a")))
		testutil.NoError(t, Add(t.Context(), files, entry("a")))
		got := seen(t, files...)
		equal(t, "current context", got.CurrentContext, "a")
		equal(t, "place", got.Clusters["a"].LocationOfOrigin, files[1])
		equal(t, "CA", got.Clusters["a"].CertificateAuthority, entry("a").CAFile)
		testutil.NoError(t, Remove(t.Context(), files, entry("a")))
		equal(t, "first file", read(t, files[0]), usersConfig)
	})
	t.Run("one file under two names", func(t *testing.T) {
		path := usersFile(t)
		testutil.NoError(t, os.Symlink(path, path+"2"))
		files := []string{path + "2", path}
		testutil.NoError(t, Add(t.Context(), files, entry("a")))
		testutil.NoError(t, Remove(t.Context(), files, entry("a")))
		equal(t, "file", read(t, path), usersConfig)
	})
	t.Run("no files", func(t *testing.T) {
		for _, files := range [][]string{nil, {os.DevNull}} {
			testutil.NoError(t, Check(files, entry("a")))
			testutil.NoError(t, Add(t.Context(), files, entry("a")))
			testutil.NoError(t, Remove(t.Context(), files, entry("a")))
		}
		equal(t, "type of /dev/null", stat(t, os.DevNull).Mode().Type(), os.ModeDevice|os.ModeCharDevice)
	})
}

func TestNameCollisionIsLeftAlone(t *testing.T) {
	files := []string{usersFile(t)}
	testutil.NoError(t, Add(t.Context(), files, entry("a")))
	testutil.NoError(t, Add(t.Context(), files, entryIn("/other", "a")))
	before := stat(t, files[0])
	moved := entry("a")
	moved.Server = "https://127.0.0.1:7000"
	testutil.NoError(t, Update(t.Context(), files, moved))
	testutil.NoError(t, Remove(t.Context(), files, moved))
	equal(t, "same file", os.SameFile(before, stat(t, files[0])), true)
	equal(t, "server", seen(t, files...).Clusters["a"].Server, entry("a").Server)
	testutil.NoError(t, Remove(t.Context(), files, entryIn("/other", "a")))
	equal(t, "file", read(t, files[0]), usersConfig)
}

func TestUpdate(t *testing.T) {
	files := []string{usersFile(t)}
	moved := entry("a")
	moved.Server = "https://127.0.0.1:7000"
	testutil.NoError(t, Update(t.Context(), files, moved))
	equal(t, "file without the entry", read(t, files[0]), usersConfig)

	testutil.NoError(t, Add(t.Context(), files, entry("a")))
	testutil.NoError(t, Add(t.Context(), files, entry("b")))
	testutil.NoError(t, Update(t.Context(), files, moved))
	got := seen(t, files...)
	equal(t, "server", got.Clusters["a"].Server, moved.Server)
	equal(t, "current context", got.CurrentContext, "b")
}

func TestEntriesOfTheSameName(t *testing.T) {
	key := testutil.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	ca := testutil.Must(cert.NewSelfSignedCACert(cert.Config{CommonName: CAName}, key))(t)
	authority := base64.StdEncoding.EncodeToString(testutil.Must(cert.EncodeCertificates(ca))(t))
	const token = "users: [{name: a, user: {token: sesame}}]\n"
	for name, tc := range map[string]struct {
		content  string
		replaced bool
	}{
		"the user's three":   {`clusters: [{name: a, cluster: {server: "https://a.example.test"}}]` + "\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n" + token, false},
		"only a user":        {token, false},
		"only a context":     {"contexts: [{name: a, context: {cluster: work}}]", false},
		"another CA file":    {"clusters: [{name: a, cluster: {certificate-authority: /home/a/pki/ca.crt}}]", false},
		"on another machine": {`clusters: [{name: a, cluster: {server: "https://a.example.test", certificate-authority-data: ` + authority + "}}]", false},
		"ours, edited over":  {"contexts: [{name: a, context: {extensions: [{name: kwokctl.dev, extension: {caFile: /work/clusters/a/pki/ca.crt}}]}}]\n" + token, false},
		"printed by get":     {`clusters: [{name: a, cluster: {server: "https://127.0.0.1:1", certificate-authority-data: ` + authority + "}}]\n" + token, true},
		"left by kwok":       {"clusters: [{name: a, cluster: {certificate-authority: /old/clusters/a/pki/ca.crt}}]", true},
		"only our user left": {"users: [{name: a, user: {client-certificate: /old/clusters/a/pki/admin.crt}}]", true},
	} {
		t.Run(name, func(t *testing.T) {
			files := []string{usersFile(t), put(t, filepath.Join(t.TempDir(), "second"), tc.content)}
			e := Entry{Name: "a", Server: "https://127.0.0.1:6443", CAFile: "/work/clusters/a/pki/ca.crt", CertFile: "/work/clusters/a/pki/admin.crt"}
			if tc.replaced {
				testutil.NoError(t, Check(files, e))
				testutil.NoError(t, Add(t.Context(), files, e))
				equal(t, "server", seen(t, files...).Clusters["a"].Server, e.Server)
				return
			}
			testutil.WantError(t, Check(files, e), files[1], "did not write", "--name")
			testutil.WantError(t, Add(t.Context(), files, e), "did not write")
			testutil.NoError(t, Remove(t.Context(), files, e))
			equal(t, "file", read(t, files[1]), tc.content)
		})
	}
}
