package etcddata

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestSourceHoldsLittleOfItsFile(t *testing.T) {
	const count, size = 8000, 16 << 10
	content := keys{}
	for index := range count {
		content[fmt.Sprint("/", index)] = strings.Repeat("x", size)
	}
	path := save(t, content)
	checked, err := os.Stat(path)
	check(t, err)
	file := &source{path: path, checked: checked}
	defer func() { check(t, file.close()) }()
	live, err := file.live()
	check(t, err)
	if len(live) != count {
		t.Fatalf("it has %d keys", len(live))
	}
	resident := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(path) + `\n.*?Rss: +(\d+) kB`)
	read := 0
	for _, at := range live { // In no order.
		_, err := file.record(at)
		check(t, err)
		if read++; read%1000 != 0 {
			continue
		}
		mappings, err := os.ReadFile("/proc/self/smaps")
		check(t, err)
		found := resident.FindSubmatch(mappings)
		if found == nil {
			t.Fatal("the file is not mapped")
		}
		if kib, _ := strconv.Atoi(string(found[1])); kib<<10 > count*size/2 {
			t.Fatalf("after %d records, %d KiB of the file are in memory", read, kib)
		}
	}
}
