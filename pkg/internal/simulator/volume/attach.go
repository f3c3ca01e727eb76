package volume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/reference"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

const (
	attachWorkers = 16
	// byNode indexes the pods that have claims.
	byNode = "claims by node"
)

// Attacher is the driver's part on the nodes: it registers with each, attaches volumes, and reports which are in use.
type Attacher struct {
	client    kubernetes.Interface
	nodes     *node.Controller
	share     *shard.Share
	logger    *slog.Logger
	pods      cache.TypedIndexer[*corev1.Pod]
	informers []cache.SharedIndexInformer
	listed    []cache.DoneChecker

	claims      *workloop.Cache[*corev1.PersistentVolumeClaim]
	volumes     *workloop.Cache[*corev1.PersistentVolume]
	drivers     *workloop.Cache[*storagev1.CSIDriver]
	csiNodes    *workloop.Cache[*storagev1.CSINode]
	attachments *workloop.Cache[*storagev1.VolumeAttachment]

	nodeLoop, attachmentLoop *workloop.Loop
}

// NewAttacher returns an Attacher that shares the provisioner's caches. The caller starts all informers afterwards.
func NewAttacher(provisioner *Controller, nodeInformer cache.SharedIndexInformer, nodes *node.Controller, pods coreinformers.PodIndexInformer,
	share *shard.Share, logger *slog.Logger,
) (*Attacher, error) {
	client := provisioner.client
	drivers := storageinformers.NewCSIDriverInformer(client, 0, nil)
	csiNodes := storageinformers.NewCSINodeInformer(client, 0, nil)
	attachments := storageinformers.NewVolumeAttachmentInformer(client, 0, nil)
	a := &Attacher{
		client: client, nodes: nodes, share: share, logger: logger, pods: pods.GetTypedIndexer(),
		informers: []cache.SharedIndexInformer{drivers, csiNodes, attachments},
		listed: append([]cache.DoneChecker{drivers.HasSyncedChecker(), csiNodes.HasSyncedChecker(), attachments.HasSyncedChecker(), pods.HasSyncedChecker()},
			provisioner.listed...),
		claims: provisioner.claims, volumes: provisioner.volumes,
		drivers:     workloop.NewCache[*storagev1.CSIDriver](drivers.GetStore()),
		csiNodes:    workloop.NewCache[*storagev1.CSINode](csiNodes.GetStore()),
		attachments: workloop.NewCache[*storagev1.VolumeAttachment](attachments.GetStore()),
	}
	a.nodeLoop, a.attachmentLoop = workloop.New(logger, attachWorkers, a.syncNode), workloop.New(logger, attachWorkers, a.syncAttachment)
	hostOfClaims := func(pod *corev1.Pod) []string {
		if pod == nil || pod.Spec.NodeName == "" || len(reference.MountedClaims(pod)) == 0 {
			return nil
		}
		return []string{pod.Spec.NodeName}
	}
	_, podErr := pods.AddTypedEventHandler(workloop.Handler(func(_ workloop.Key, before, after *corev1.Pod) {
		for _, pod := range []*corev1.Pod{before, after} {
			for _, host := range hostOfClaims(pod) {
				a.nodeLoop.Add(workloop.Key{Name: host})
			}
		}
	}))
	share.OnNodes(func(func(string) bool) {
		a.nodeLoop.AddAll(nodeInformer.GetStore())
		a.attachmentLoop.AddAll(attachments.GetStore())
	})
	if err := errors.Join(
		podErr, pods.AddTypedIndexers(coreinformers.PodIndexers{byNode: func(pod *corev1.Pod) ([]string, error) { return hostOfClaims(pod), nil }}),
		workloop.OnEvent(nodeInformer, a.nodeLoop.Add), workloop.OnEvent(csiNodes, a.nodeLoop.Add), workloop.OnEvent(attachments, a.attachmentLoop.Add),
	); err != nil {
		return nil, fmt.Errorf("watch attachments: %w", err)
	}
	return a, nil
}

// Informers are those that only the Attacher needs.
func (a *Attacher) Informers() []cache.SharedIndexInformer { return a.informers }

// Run works until ctx ends.
func (a *Attacher) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { a.nodeLoop.Run(ctx, a.listed...) })
	running.Go(func() { a.attachmentLoop.Run(ctx, a.listed...) })
	running.Wait()
}

// Attached reports whether the driver's volumes that a pod mounts are attached to its node.
func (a *Attacher) Attached(pod *corev1.Pod) bool {
	needed, known := a.volumesOf(pod)
	host := a.nodes.Cached(pod.Spec.NodeName)
	return known && host != nil && !slices.ContainsFunc(needed, func(name corev1.UniqueVolumeName) bool {
		return !slices.ContainsFunc(host.Status.VolumesAttached, func(attached corev1.AttachedVolume) bool { return attached.Name == name })
	})
}

// volumesOf names a pod's volumes that the driver must attach. It is not known while a claim has no volume in the cache.
func (a *Attacher) volumesOf(pod *corev1.Pod) (names []corev1.UniqueVolumeName, known bool) {
	driver := a.drivers.Peek(workloop.Key{Name: Provisioner})
	if driver != nil && !ptr.Deref(driver.Spec.AttachRequired, true) {
		return nil, true
	}
	known = true
	for _, mounted := range reference.MountedClaims(pod) {
		var volume *corev1.PersistentVolume
		if claim := a.claims.Peek(workloop.Key{Namespace: pod.Namespace, Name: mounted.Name}); claim != nil {
			volume = a.volumes.Peek(workloop.Key{Name: claim.Spec.VolumeName})
		}
		if volume == nil {
			known = false
		} else if csi := volume.Spec.CSI; csi != nil && csi.Driver == Provisioner {
			names = append(names, corev1.UniqueVolumeName("kubernetes.io/csi/"+Provisioner+"^"+csi.VolumeHandle))
		}
	}
	return names, known
}

func (a *Attacher) syncNode(ctx context.Context, key workloop.Key) (time.Duration, error) {
	host := a.nodes.Cached(key.Name)
	if info := a.nodes.Lookup(key.Name); host == nil || !info.Managed() || info.Silent {
		return 0, nil
	}
	leave, ours := a.share.EnterNode(key.Name)
	if !ours {
		return 0, nil
	}
	defer leave()
	pods, _ := a.pods.ByTypedIndex(byNode, key.Name) // It fails only for an unknown index.
	var inUse []corev1.UniqueVolumeName
	for _, pod := range pods {
		if pod.Status.StartTime != nil && !kubestatus.Finished(pod.Status.Phase) {
			names, _ := a.volumesOf(pod) // The node changes when such a volume is attached.
			inUse = append(inUse, names...)
		}
	}
	slices.Sort(inUse)
	a.nodes.SetVolumesInUse(key.Name, slices.Compact(inUse))
	return 0, a.register(ctx, host)
}

func (a *Attacher) syncAttachment(ctx context.Context, key workloop.Key) (time.Duration, error) {
	attachment, err := a.attachments.Get(key)
	if attachment == nil || attachment.Spec.Attacher != Provisioner || attachment.Status.Attached || attachment.DeletionTimestamp != nil {
		return 0, err
	}
	leave, ours := a.share.EnterNode(attachment.Spec.NodeName)
	if !ours {
		return 0, nil
	}
	defer leave()
	attachment = attachment.DeepCopy()
	attachment.Status.Attached = true
	_, err = a.attachments.Update(ctx, attachment, a.client.StorageV1().VolumeAttachments().UpdateStatus)
	return 0, err
}
