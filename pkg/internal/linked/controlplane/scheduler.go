package controlplane

import (
	"context"
	"errors"
	"io"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"
	schedulerconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/utils/clock"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/schedcache"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/volumebinder"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/virtualtime"
)

// runScheduler runs upstream's scheduler with in-process clients, and without
// leader election or a listener.
func (h *Host) runScheduler(ctx context.Context, args []string, log io.Writer, started func(Health)) error {
	var flags *options.Options
	err := h.parseFlags(componentname.KubeScheduler, func() cliflag.NamedFlagSets {
		flags = options.NewOptions()
		flags.SecureServing.BindPort = 0
		return *flags.Flags
	}, args)
	if err != nil {
		return err
	}
	ctx = withLog(ctx, log, int(flags.Logs.Verbosity))
	logger := klog.FromContext(ctx)
	logger.Info("Starting embedded in the cluster's daemon", "version", version.Kubernetes)

	if flags.ComponentConfig, err = latest.Default(); err != nil {
		return err
	}
	if problems := flags.Validate(); len(problems) > 0 {
		return errors.Join(problems...)
	}
	var settings schedulerconfig.Config
	if err := flags.ApplyTo(logger, &settings); err != nil {
		return err
	}
	connection, err := h.Connect(settings.KubeConfig)
	if err != nil {
		return err
	}
	connection.UserAgent = userAgent(componentname.KubeScheduler) + "/scheduler"
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return err
	}
	dynamicClient, err := dynamic.NewForConfig(connection)
	if err != nil {
		return err
	}

	informers := scheduler.NewInformerFactory(client, 0, nil)
	if err := h.shareObjects(informers, connection); err != nil {
		return err
	}
	dynamicInformers := dynamicinformer.NewDynamicSharedInformerFactory(dynamicClient, 0)
	broadcaster := events.NewEventBroadcasterAdapterWithContext(ctx, client)
	defer broadcaster.Shutdown()
	file := settings.ComponentConfig
	var queueClock clock.WithTicker = clock.RealClock{}
	if h.virtual != nil {
		queueClock = &virtualtime.OrderedClock{}
	}
	engine, err := scheduler.New(ctx, client, informers, dynamicInformers, broadcaster.NewRecorder,
		scheduler.WithClock(queueClock),
		scheduler.WithKubeConfig(connection),
		scheduler.WithComponentConfigVersion(file.APIVersion),
		scheduler.WithProfiles(file.Profiles...),
		scheduler.WithExtenders(file.Extenders...),
		scheduler.WithParallelism(file.Parallelism),
		scheduler.WithPercentageOfNodesToScore(file.PercentageOfNodesToScore),
		scheduler.WithPodInitialBackoffSeconds(file.PodInitialBackoffSeconds),
		scheduler.WithPodMaxBackoffSeconds(file.PodMaxBackoffSeconds),
		scheduler.WithPodMaxInUnschedulablePodsDuration(settings.PodMaxInUnschedulablePodsDuration),
	)
	if err != nil {
		return err
	}
	if h.virtual != nil {
		virtualtime.FlushMetricsSeldom(engine)
		h.virtual.MakeRepeatable(engine, settings.PodMaxInUnschedulablePodsDuration)
	}
	if h.recordDecision != nil {
		observe(engine, h.recordDecision)
	}
	// After observe, so that it notes the answers that the scheduler gets.
	if h.fastPaths {
		profiles, err := schedcache.Accelerate(engine, file.Profiles, informers, utilfeature.DefaultMutableFeatureGate)
		if err != nil {
			return err
		}
		logger.Info("Fast paths serve the profiles with default plugins, arguments and gates", "profiles", profiles)
		for _, profile := range engine.Profiles {
			volumebinder.Accelerate(profile, h.virtual != nil) // On a virtual clock, upstream's waits cost nothing.
		}
	}

	broadcaster.StartRecordingToSink(ctx.Done())
	informers.StartWithContext(ctx) // Its failures then go to this component's log.
	dynamicInformers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	dynamicInformers.WaitForCacheSync(ctx.Done())
	if err := engine.WaitForHandlersSync(ctx); err != nil {
		return err
	}
	// Upstream's readiness check asks no more than this: the handlers have synced.
	started(func(context.Context) error { return ctx.Err() })
	engine.Run(ctx)
	return nil
}
