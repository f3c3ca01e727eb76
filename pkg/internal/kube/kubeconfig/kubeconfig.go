// Package kubeconfig merges a cluster's entries into the user's kubeconfig and
// removes them again, leaving the rest unchanged.
//
// Every function takes the files in kubectl's order of precedence, as Files
// returns them, and does nothing when there are none.
package kubeconfig

import (
	"context"
	"fmt"
	"slices"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Entry describes one cluster's context, cluster and user.
type Entry struct {
	// Name is the name of all three.
	Name string
	// Server is the API server's URL.
	Server string
	// CAFile, CertFile and KeyFile are absolute paths. CAFile also distinguishes this
	// cluster from one of the same name in another work directory.
	CAFile, CertFile, KeyFile string
	// Insecure says that Server needs no credentials, so the entry has no user and names no file.
	Insecure bool
}

// Config returns a kubeconfig that has only this entry, as its current context.
func (e Entry) Config() *clientcmdapi.Config {
	config := clientcmdapi.NewConfig()
	e.putInto(config)
	config.CurrentContext = e.Name
	return config
}

func (e Entry) putInto(config *clientcmdapi.Config) {
	if e.Insecure {
		config.Clusters[e.Name] = &clientcmdapi.Cluster{Server: e.Server}
		config.Contexts[e.Name] = &clientcmdapi.Context{Cluster: e.Name}
		delete(config.AuthInfos, e.Name)
		return
	}
	config.Clusters[e.Name] = &clientcmdapi.Cluster{Server: e.Server, CertificateAuthority: e.CAFile}
	config.AuthInfos[e.Name] = &clientcmdapi.AuthInfo{ClientCertificate: e.CertFile, ClientKey: e.KeyFile}
	config.Contexts[e.Name] = &clientcmdapi.Context{Cluster: e.Name, AuthInfo: e.Name}
}

// Check reports what would keep Add from succeeding. It changes nothing.
func Check(files []string, e Entry) error {
	err := inspect(context.Background(), files, func(list fileList) error {
		if err := e.checkReplaceable(list); err != nil {
			return err
		}
		return list.primary().checkWritable()
	})
	return withHint(err)
}

// Add writes the entry where kubectl would, in place of an earlier cluster's of the
// same name, and makes its context the current one.
func Add(ctx context.Context, files []string, e Entry) error {
	err := edit(ctx, files, func(list fileList) ([]*file, error) {
		if err := e.checkReplaceable(list); err != nil {
			return nil, err
		}
		primary := list.primary()
		home := list.first(func(f *file) bool { return f.defines(e.Name) })
		if home == nil {
			home = primary
		}
		replaced, _ := undoInfoOf(home.config.Contexts[e.Name])
		undo := undoInfo{
			CAFile:          e.CAFile,
			PreviousContext: primary.config.CurrentContext,
			CreatedFile:     !home.exists() || home.createdByUs(),
		}
		if undo.PreviousContext == e.Name {
			undo.PreviousContext = replaced.PreviousContext
		}
		relinked := list.relink(e.Name, replaced.PreviousContext)
		e.putInto(home.config)
		undo.storeIn(home.config.Contexts[e.Name])
		primary.config.CurrentContext = e.Name
		// A context is written before anything points at it.
		return append([]*file{home, primary}, relinked...), nil
	})
	return withHint(err)
}

// Update rewrites the entry's server wherever the entry exists.
func Update(ctx context.Context, files []string, e Entry) error {
	return editEntry(ctx, files, e, func(_, owned fileList) []*file {
		var changed []*file
		for _, f := range owned {
			if cluster := f.config.Clusters[e.Name]; cluster != nil && cluster.Server != e.Server {
				cluster.Server = e.Server
				changed = append(changed, f)
			}
		}
		return changed
	})
}

// Remove deletes the entry, unless another work directory's cluster has since
// taken its name. If its context is current, the one that was current before
// Add takes its place. A file that Add created is deleted once it is empty.
func Remove(ctx context.Context, files []string, e Entry) error {
	return editEntry(ctx, files, e, func(list, owned fileList) []*file {
		if len(owned) == 0 {
			return nil
		}
		undo, _ := undoInfoOf(owned[0].config.Contexts[e.Name])
		previous := undo.PreviousContext
		if list.first(func(f *file) bool { return f.config.Contexts[previous] != nil }) == nil {
			previous = ""
		}

		// References to a context are rewritten before the context is deleted.
		var changed []*file
		if list.first(func(f *file) bool { return f.defines(e.Name) }) == owned[0] {
			changed = list.relink(e.Name, undo.PreviousContext)
		}
		for _, f := range list {
			if f.config.CurrentContext == e.Name && slices.Contains(owned, list.definer(e.Name, f)) {
				f.config.CurrentContext = previous
				changed = append(changed, f)
			}
		}
		for _, f := range owned {
			created := f.createdByUs()
			delete(f.config.Contexts, e.Name)
			delete(f.config.Clusters, e.Name)
			delete(f.config.AuthInfos, e.Name)
			f.discard = created && clientcmdapi.IsConfigEmpty(f.config)
		}
		return append(changed, owned...)
	})
}

// editEntry applies change to the files that can be read, and then reports those
// that cannot but may hold the entry. owned are the files that do hold it.
func editEntry(ctx context.Context, files []string, e Entry, change func(list, owned fileList) []*file) error {
	var unread error
	err := edit(ctx, files, func(list fileList) ([]*file, error) {
		unread = list.filter(func(f *file) bool { return f.mayMention(e.Name) }).problems()
		return change(list, list.filter(e.isIn)), nil
	})
	if err != nil {
		return err
	}
	return unread
}

// isIn reports whether the entries called e.Name in f belong to this cluster.
func (e Entry) isIn(f *file) bool {
	if cluster := f.config.Clusters[e.Name]; cluster != nil && cluster.CertificateAuthority != "" {
		return f.refersTo(cluster.CertificateAuthority, e.CAFile)
	}
	if !e.wasGenerated(f) {
		return false // The user has put entries of their own in its place.
	}
	// The user has flattened the file or deleted a part of the entry.
	if undo, ok := undoInfoOf(f.config.Contexts[e.Name]); ok {
		return f.refersTo(undo.CAFile, e.CAFile)
	}
	user := f.config.AuthInfos[e.Name]
	return user != nil && user.ClientCertificate != "" && f.refersTo(user.ClientCertificate, e.CertFile)
}

func withHint(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf(`%w (--kubeconfig chooses another file, and --kubeconfig "" none)`, err)
}
