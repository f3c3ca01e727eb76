package imagestore

import (
	"archive/tar"
	"debug/elf"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func TestProgram(t *testing.T) {
	image := unpacked(t, v1.Config{}, []entry{
		program("go-runner"), program("usr/local/bin/kube-scheduler"), program("app/mine"), programFor("app/foreign", elf.EM_MIPS),
		symlink("bin/linked", "/app/mine"), file("start.sh", "#!/bin/sh\nexec kube-scheduler\n"),
	})
	words := strings.Fields
	for name, test := range map[string]struct {
		config                 v1.Config
		program, want, refusal string
	}{
		"Kubernetes' own":         {config: v1.Config{Entrypoint: words("/go-runner")}, want: "/usr/local/bin/kube-scheduler"},
		"a base image's shell":    {config: v1.Config{Cmd: words("/bin/sh")}, want: "/usr/local/bin/kube-scheduler"},
		"beside the stock one":    {config: v1.Config{Entrypoint: words("/app/mine")}, want: "/app/mine"},
		"behind a launcher":       {config: v1.Config{Entrypoint: words("/go-runner --log-file=x --"), Cmd: words("/app/mine")}, want: "/app/mine"},
		"in shell form":           {config: v1.Config{Entrypoint: []string{"/bin/sh", "-c", "exec /app/mine --v=2"}}, want: "/app/mine"},
		"in the work directory":   {config: v1.Config{Cmd: words("./mine"), WorkingDir: "/app"}, want: "/app/mine"},
		"on the image's PATH":     {config: v1.Config{Cmd: words("mine"), Env: words("PATH=/app")}, want: "/app/mine"},
		"a link keeps its name":   {config: v1.Config{Cmd: words("linked")}, want: "/bin/linked"},
		"named":                   {config: v1.Config{Entrypoint: words("/start.sh")}, program: "/app/mine", want: "/app/mine"},
		"a script":                {config: v1.Config{Entrypoint: words("/start.sh")}, refusal: "/start.sh is a script"},
		"a shell command":         {config: v1.Config{Cmd: []string{"sh", "-c", "a && b"}}, refusal: "it starts a shell script"},
		"a wrapper":               {config: v1.Config{Cmd: words("env kube-scheduler")}, refusal: "through env"},
		"a missing entry point":   {config: v1.Config{Entrypoint: words("/absent")}, refusal: "no executable file /absent; name the program to run, as in mine#/bin/kube-scheduler"},
		"a program of the host's": {program: "ls", refusal: "no ls on its PATH"},
		"another machine's":       {program: "/app/foreign", refusal: "was built for EM_MIPS"},
	} {
		t.Run(name, func(t *testing.T) {
			image.config = test.config
			got, err := image.Program(Reference{Image: "mine", Program: test.program}, "kube-scheduler")
			if test.refusal != "" {
				testutil.WantError(t, err, test.refusal)
			} else if err != nil || image.Inside(got) != test.want {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestLaunch(t *testing.T) {
	image := unpacked(t, v1.Config{
		Entrypoint: []string{"/app/mine", "--model=model.json", "--data=/mnt/data", "--scratch=/empty"}, Cmd: []string{"serve"},
		Env: []string{"PATH=/app", "MODEL=/app/model.json", "MODE=image"}, WorkingDir: "/app",
	}, []entry{program("app/mine"), file("app/model.json", "{}"), file("app/serve", ""), file("dev/null", "x"), {"empty/", "", tar.TypeDir}})
	const fixed = "name --model=ROOT/app/model.json --data=/host/data --scratch=/empty "
	for name, test := range map[string]struct{ source, args, want string }{
		"defaults":        {"mine", "name", fixed + "serve"},
		"own arguments":   {"mine", "name --a=/app/model.json /dev/null", fixed + "--a=ROOT/app/model.json /dev/null"},
		"a named program": {"mine#/app/mine", "name", "name"},
	} {
		t.Run(name, func(t *testing.T) {
			asked := Process{Path: image.onHost("mine"), Args: strings.Fields(test.args), Env: []string{"MODE=own"}}
			process, err := Launch(Scheme+test.source, asked, strings.NewReplacer("/mnt", "/host").Replace)
			testutil.NoError(t, err)
			got := strings.ReplaceAll(strings.Join(append(process.Args, process.Env...), " "), image.onHost("/"), "ROOT")
			if want := test.want + " MODEL=ROOT/app/model.json MODE=image MODE=own"; got != want {
				t.Errorf("want %s\n got %s", want, got)
			}
		})
	}
}

func TestDynamicallyLinkedProgram(t *testing.T) {
	cat, err := exec.LookPath("cat")
	testutil.NoError(t, err)
	listing, err := exec.Command("ldd", cat).Output()
	if err != nil || !strings.Contains(string(listing), "libc.so.6") {
		t.Skipf("%s is not linked with glibc", cat)
	}
	copied := func(name, source string) entry {
		content, err := os.ReadFile(source)
		testutil.NoError(t, err)
		return file(name, string(content))
	}
	entries := []entry{copied("bin/cat", cat)}
	var loader, libc string
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(listing), -1) {
		entries = append(entries, copied(library, library))
		if strings.HasSuffix(library, "/libc.so.6") {
			libc = library
		} else if strings.Contains(library, "/ld-") {
			loader = library
		}
	}
	image := unpacked(t, v1.Config{}, entries)
	path, err := image.Program(Reference{}, "cat")
	testutil.NoError(t, err)
	process, err := Launch("mine", Process{Path: path, Args: []string{"cat", "/proc/self/maps"}}, strings.Clone)
	testutil.NoError(t, err)
	maps, err := (&exec.Cmd{Path: process.Path, Args: process.Args, Env: []string{"LC_ALL=C"}}).Output()
	testutil.NoError(t, err)
	if !regexp.MustCompile(`/images/sha256-\w+/root` + regexp.QuoteMeta(libc)).Match(maps) {
		t.Errorf("it did not load the image's libc:\n%s", maps)
	}

	for _, missing := range []struct{ path, want string }{{libc, "needs the library libc.so.6"}, {loader, "needs the loader " + loader}} {
		testutil.NoError(t, os.Remove(image.onHost(missing.path)))
		_, err := image.Program(Reference{}, "cat")
		testutil.WantError(t, err, missing.want)
	}
}
