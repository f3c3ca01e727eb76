package volume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
)

const workers = 4

// Controller manages the default class, and the volumes of every class that names Provisioner.
type Controller struct {
	client                            kubernetes.Interface
	informers                         []cache.SharedIndexInformer
	nodeStore, classStore, claimStore cache.Store
	listed                            []cache.DoneChecker

	classes *workloop.Cache[*storagev1.StorageClass]
	claims  *workloop.Cache[*corev1.PersistentVolumeClaim]
	volumes *workloop.Cache[*corev1.PersistentVolume]

	claimStages, volumeStages *stages.Player

	classLoop, claimLoop, volumeLoop *workloop.Loop
	// installed belongs to the class loop.
	installed bool
	// attaches is true if an Attacher runs.
	attaches bool
}

// NewController returns a Controller. The caller starts nodes and Informers afterwards.
func NewController(client kubernetes.Interface, nodes cache.SharedIndexInformer, claimStages, volumeStages *stages.Player, attaches bool,
	logger *slog.Logger,
) (*Controller, error) {
	classes := storageinformers.NewStorageClassInformer(client, 0, nil)
	claims := coreinformers.NewPersistentVolumeClaimInformer(client, metav1.NamespaceAll, 0, nil)
	volumes := coreinformers.NewPersistentVolumeInformer(client, 0, nil)
	c := &Controller{
		client:      client,
		attaches:    attaches,
		claimStages: claimStages, volumeStages: volumeStages,
		informers: []cache.SharedIndexInformer{classes, claims, volumes},
		nodeStore: nodes.GetStore(), classStore: classes.GetStore(), claimStore: claims.GetStore(),
		listed:  []cache.DoneChecker{classes.HasSyncedChecker(), claims.HasSyncedChecker(), volumes.HasSyncedChecker(), nodes.HasSyncedChecker(), claimStages.Listed()},
		classes: workloop.NewCache[*storagev1.StorageClass](classes.GetStore()),
		claims:  workloop.NewCache[*corev1.PersistentVolumeClaim](claims.GetStore()),
		volumes: workloop.NewCache[*corev1.PersistentVolume](volumes.GetStore()),
	}
	err := errors.Join(
		workloop.OnEvent(classes, c.classChanged),
		workloop.OnEvent(claims, func(key workloop.Key) { c.claimLoop.Add(key) }),
		workloop.OnEvent(volumes, c.volumeChanged),
	)
	if err != nil {
		return nil, fmt.Errorf("watch storage: %w", err)
	}
	c.classLoop = workloop.New(logger, 1, c.syncClass)
	c.claimLoop = workloop.New(logger, workers, c.syncClaim)
	c.volumeLoop = workloop.New(logger, workers, c.syncVolume)
	claimStages.Subscribe(func() { c.claimLoop.AddAll(c.claimStore) })
	volumeStages.Subscribe(func() { c.volumeLoop.AddAll(volumes.GetStore()) })
	c.classLoop.Add(workloop.Key{Name: ClassName})
	return c, nil
}

func listed[T workloop.Object](store cache.Store) []T {
	var objects []T
	for _, item := range store.List() {
		objects = append(objects, item.(T))
	}
	return objects
}

// Informers are those that only this Controller needs.
func (c *Controller) Informers() []cache.SharedIndexInformer { return c.informers }

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.classLoop.Run(ctx, c.listed[0]) })
	running.Go(func() { c.claimLoop.Run(ctx, c.listed...) })
	running.Go(func() { c.volumeLoop.Run(ctx, c.listed...) })
	running.Wait()
}

// ClassMade reports whether the default class has been made, now or earlier, or keeps being refused.
func (c *Controller) ClassMade() bool { return c.classLoop.Progress().FirstPassDone }

func (c *Controller) classChanged(workloop.Key) {
	c.classLoop.Add(workloop.Key{Name: ClassName})
	for _, claim := range listed[*corev1.PersistentVolumeClaim](c.claimStore) {
		if awaitsVolume(claim) {
			c.claimLoop.Add(cache.MetaObjectToName(claim))
		}
	}
}

func (c *Controller) volumeChanged(key workloop.Key) {
	c.volumeLoop.Add(key)
	if volume := c.volumes.Peek(key); volume != nil && ours(volume) && volume.Spec.ClaimRef != nil {
		c.claimLoop.Add(workloop.Key{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name})
	}
}

func (c *Controller) syncClaim(ctx context.Context, key workloop.Key) (time.Duration, error) {
	claim, err := c.claims.Get(key)
	switch {
	case claim == nil || c.claimStages.Handles(claim):
	case awaitsVolume(claim):
		err = c.provision(ctx, claim)
	case awaitsExpansion(claim):
		err = c.expand(ctx, claim)
	}
	return 0, err
}

func (c *Controller) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class := c.classes.Peek(workloop.Key{Name: storagehelpers.GetPersistentVolumeClaimClass(claim)})
	if class == nil || class.Provisioner != Provisioner {
		return nil
	}
	var topology labels.Set
	if selected := claim.Annotations[storagehelpers.AnnSelectedNode]; selected != "" {
		node, fits, _ := c.nodeStore.GetByKey(selected) // An informer's store never fails.
		if fits {
			topology, fits = topologyFor(node.(*corev1.Node), class.AllowedTopologies)
		}
		if !fits {
			// This tells the scheduler to choose again.
			claim = claim.DeepCopy()
			delete(claim.Annotations, storagehelpers.AnnSelectedNode)
			_, err := c.claims.Update(ctx, claim, c.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update)
			return err
		}
	} else if mode := class.VolumeBindingMode; mode != nil && *mode == storagev1.VolumeBindingWaitForFirstConsumer {
		return nil
	} else if len(class.AllowedTopologies) > 0 {
		topology = chooseTopology(listed[*corev1.Node](c.nodeStore), class.AllowedTopologies, claim.Name)
	}
	volume := provisioned(claim, class, topology)
	if c.volumes.Peek(workloop.Key{Name: volume.Name}) != nil {
		return nil
	}
	if _, err := c.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// expand grows the volume. The volume's watch event syncs the claim again, which then grows too.
func (c *Controller) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := c.volumes.Peek(workloop.Key{Name: claim.Spec.VolumeName})
	if volume == nil || !ours(volume) {
		return nil
	}
	if size := claim.Spec.Resources.Requests.Storage(); size.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		volume = volume.DeepCopy()
		volume.Spec.Capacity[corev1.ResourceStorage] = *size
		_, err := c.client.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{})
		return err
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity = volume.Spec.Capacity
	_, err := c.claims.Update(ctx, claim, c.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus)
	return err
}

func (c *Controller) syncVolume(ctx context.Context, key workloop.Key) (time.Duration, error) {
	volume, err := c.volumes.Get(key)
	if volume == nil || !awaitsDeletion(volume) || c.volumeStages.Handles(volume) {
		return 0, err
	}
	return 0, c.volumes.Delete(ctx, volume, c.client.CoreV1().PersistentVolumes().Delete)
}
