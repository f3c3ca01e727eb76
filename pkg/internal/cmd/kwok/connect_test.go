package kwok

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestConnection(t *testing.T) {
	home := t.TempDir()
	for name, user := range map[string]string{"good": "token: file", "broken": "client-certificate: gone, client-key: gone"} {
		text := `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
			clusters: [{name: c, cluster: {server: "https://file.invalid"}}], users: [{name: u, user: {` + user + `}}]}`
		testutil.NoError(t, os.WriteFile(filepath.Join(home, name), []byte("---\n"+text), 0o600))
	}
	const pod, master = "pod.invalid", "https://master.invalid"
	for name, test := range map[string]struct{ flag, variable, master, pod, want string }{
		"a tilde":                     {flag: "~/good", want: "<https://file.invalid file>"},
		"the variable":                {variable: "~/absent:~/good", want: "<https://file.invalid file>"},
		"another server":              {flag: "~/good", master: master, want: "<https://master.invalid file>"},
		"only a server":               {master: master, want: "<https://master.invalid >"},
		"nothing":                     {want: "no cluster is configured"},
		"a missing file":              {flag: "~/absent", variable: "~/good", want: "absent: no such file"},
		"a pod":                       {pod: pod, want: "<https://pod.invalid pod>"},
		"a pod with a file":           {pod: pod, variable: "~/good", want: "<https://file.invalid file>"},
		"a pod with a missing file":   {pod: pod, flag: "~/absent", variable: "~/good", want: "<https://pod.invalid pod>"},
		"a pod with a broken file":    {pod: pod, flag: "~/broken", want: "unable to read client-cert"},
		"a pod with another server":   {pod: pod, master: master, want: "<https://master.invalid pod>"},
		"a pod with a server by HTTP": {pod: pod, master: "http://master.invalid", want: "<http://master.invalid >"},
	} {
		t.Run(name, func(t *testing.T) {
			env := map[string]string{"HOME": home, "KUBECONFIG": test.variable, "KUBERNETES_SERVICE_HOST": test.pod}
			p := program{
				arguments: arguments{kubeconfig: test.flag, master: test.master},
				getenv:    func(name string) string { return env[name] }, logger: slog.New(slog.DiscardHandler),
			}
			connection, err := p.connection(func() (*rest.Config, error) { return &rest.Config{Host: "https://" + pod, BearerToken: "pod"}, nil })
			var got string
			if err != nil {
				got = err.Error()
			} else {
				got = "<" + connection.Host + " " + connection.BearerToken + ">"
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
