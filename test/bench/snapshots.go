package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// growth is the ratio of the two sizes that are compared.
	growth = 10
	// objectsPerNamespace and objectsPerOwner shape the generated objects.
	objectsPerNamespace = 1000
	objectsPerOwner     = 10
)

// cost is that of one command.
type cost struct{ seconds, peakMiB float64 }

// streamSnapshots restores and saves two sizes of snapshot, each in a cluster of its own.
func streamSnapshots(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	small, err := restoreAndSave(ctx, c, n.Objects)
	if err != nil {
		return nil, err
	}
	if _, err := c.kwokctl(ctx, "delete", "cluster"); err != nil {
		return nil, err
	}
	if err := c.create(ctx); err != nil {
		return nil, err
	}
	large, err := restoreAndSave(ctx, c, growth*n.Objects)
	if err != nil {
		return nil, err
	}
	var figures []figure
	for _, verb := range []string{"restore", "save", "etcd save", "etcd restore"} {
		figures = append(figures,
			figure{fmt.Sprintf("%s %d objects", verb, n.Objects), seconds, small[verb].seconds},
			figure{fmt.Sprintf("%s %d objects", verb, growth*n.Objects), seconds, large[verb].seconds},
			figure{"growth of the time to " + verb, times, large[verb].seconds / small[verb].seconds},
			figure{fmt.Sprintf("peak memory (RSS) to %s %d", verb, n.Objects), mebibytes, small[verb].peakMiB},
			figure{fmt.Sprintf("peak memory (RSS) to %s %d", verb, growth*n.Objects), mebibytes, large[verb].peakMiB},
			figure{"growth of the memory to " + verb, times, large[verb].peakMiB / small[verb].peakMiB},
		)
	}
	return figures, nil
}

// restoreAndSave returns the cost of each, once the saved file has shown that all objects and links went through.
func restoreAndSave(ctx context.Context, c *cluster, objects int) (map[string]cost, error) {
	paths := map[string]string{
		"restore": filepath.Join(c.dir, fmt.Sprintf("generated-%d.yaml", objects)),
		"save":    filepath.Join(c.dir, fmt.Sprintf("saved-%d.yaml", objects)),
	}
	if err := generateSnapshot(paths["restore"], objects); err != nil {
		return nil, err
	}
	costs := map[string]cost{}
	measure := func(name, verb, format, path string) error {
		began := time.Now()
		_, ended, err := c.execute(ctx, "snapshot", verb, "--format", format, "--path", path)
		if err == nil {
			// Linux counts in KiB.
			costs[name] = cost{time.Since(began).Seconds(), float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
		}
		return err
	}
	for _, verb := range []string{"restore", "save"} {
		if err := measure(verb, verb, "k8s", paths[verb]); err != nil {
			return nil, err
		}
	}
	for _, line := range []string{payloadLine, ownerLine} {
		want, wantErr := countLines(paths["restore"], line)
		got, gotErr := countLines(paths["save"], line)
		if err := errors.Join(wantErr, gotErr); err != nil {
			return nil, err
		}
		if got != want {
			return nil, fmt.Errorf("the saved file has %d of the %d lines %q", got, want, line)
		}
	}
	for _, verb := range []string{"save", "restore"} {
		if err := measure("etcd "+verb, verb, "etcd", filepath.Join(c.dir, fmt.Sprintf("etcd-%d.db", objects))); err != nil {
			return nil, err
		}
	}
	return costs, nil
}

const (
	payloadLine = "  payload: some text that stands for the settings of a program"
	ownerLine   = "    kind: ConfigMap"
)

// generateSnapshot writes ConfigMaps, for which no controller adds work of its own. Each owner follows its dependents.
func generateSnapshot(path string, objects int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file) // It keeps its first error for Flush.
	uid := func(index int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", index) }
	for index := range objects {
		namespace := fmt.Sprint("load-", index/objectsPerNamespace)
		if index%objectsPerNamespace == 0 {
			_, _ = fmt.Fprintf(out, "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n", namespace)
		}
		_, _ = fmt.Fprintf(out, "---\napiVersion: v1\ndata:\n%s\nkind: ConfigMap\nmetadata:\n  name: map-%d\n  namespace: %s\n  uid: %s\n",
			payloadLine, index, namespace, uid(index))
		if owner := min(index-index%objectsPerOwner+objectsPerOwner, objects) - 1; owner != index {
			_, _ = fmt.Fprintf(out, "  ownerReferences:\n  - apiVersion: v1\n%s\n    name: map-%d\n    uid: %s\n", ownerLine, owner, uid(owner))
		}
	}
	return errors.Join(out.Flush(), file.Close())
}

func countLines(path, line string) (count int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if lines.Text() == line {
			count++
		}
	}
	return count, lines.Err()
}
