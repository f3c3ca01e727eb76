// Package labelindex answers a controller's lists of pods from an index of one label. Upstream's lister matches every pod of the namespace.
package labelindex

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/core"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Factory returns the informers of shared, with a lister of pods that uses the index for selectors which require one value of label.
func Factory(shared informers.SharedInformerFactory, label string) (informers.SharedInformerFactory, error) {
	pods := shared.Core().V1().Pods()
	err := pods.Informer().AddIndexers(cache.Indexers{label: func(object any) ([]string, error) {
		if value, labelled := object.(*corev1.Pod).Labels[label]; labelled {
			return []string{value}, nil
		}
		return nil, nil
	}})
	indexed := podInformer{pods, podLister{pods.Lister(), index{pods.Informer().GetIndexer(), label}}}
	return factory{shared, group{shared.Core(), version{shared.Core().V1(), indexed}}}, err
}

type factory struct {
	informers.SharedInformerFactory
	core group
}

func (f factory) Core() core.Interface { return f.core }

type group struct {
	core.Interface
	v1 version
}

func (g group) V1() coreinformers.Interface { return g.v1 }

type version struct {
	coreinformers.Interface
	pods podInformer
}

func (v version) Pods() coreinformers.TypedPodInformer { return v.pods }

type podInformer struct {
	coreinformers.TypedPodInformer
	lister podLister
}

func (i podInformer) Lister() corelisters.PodLister { return i.lister }

type index struct {
	pods  cache.Indexer
	label string
}

type podLister struct {
	corelisters.PodLister
	index index
}

func (l podLister) Pods(namespace string) corelisters.PodNamespaceLister {
	return namespaceLister{l.PodLister.Pods(namespace), l.index, namespace}
}

type namespaceLister struct {
	corelisters.PodNamespaceLister
	index     index
	namespace string
}

func (l namespaceLister) List(selector labels.Selector) (pods []*corev1.Pod, err error) {
	value, required := selector.RequiresExactMatch(l.index.label)
	if !required || l.namespace == corev1.NamespaceAll {
		return l.PodNamespaceLister.List(selector)
	}
	candidates, err := l.index.pods.ByIndex(l.index.label, value)
	for _, candidate := range candidates {
		if pod := candidate.(*corev1.Pod); pod.Namespace == l.namespace && selector.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	return pods, err
}
