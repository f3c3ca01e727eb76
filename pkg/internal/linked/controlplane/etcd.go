package controlplane

import (
	"context"
	"errors"
	"flag"
	"io"

	"go.etcd.io/etcd/pkg/v3/flags"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc/grpclog"
)

// localEtcd is the etcd that runs in this process.
type localEtcd struct {
	server    *etcdserver.EtcdServer
	clientURL string
}

func (h *Host) runEtcd(ctx context.Context, args []string, log io.Writer, started func(Health)) error {
	config, err := etcdConfig(args, log, h.exit)
	if err != nil {
		return err
	}
	if h.fastPaths {
		// The plan's short ticks are for a quick election, and would wake the process all day.
		config.TickMs, config.ElectionMs = idleTickMs, 5*idleTickMs
	}
	serve := func(*etcdserver.EtcdServer) (func(), error) { return func() {}, nil }
	if h.virtual != nil {
		serve = h.virtual.AdaptEtcd(config)
	}
	// gRPC would log through klog, which the API server configures while etcd's listeners are starting.
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, log, io.Discard))
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	defer etcd.Close()
	if h.fastPaths {
		go electNow(ctx, etcd.Server)
	}

	select {
	case <-etcd.Server.ReadyNotify():
	case err := <-etcd.Err():
		return err
	case <-ctx.Done():
		etcd.Server.Stop() // Close alone waits for the server to become ready.
		return nil
	}
	stopServing, err := serve(etcd.Server)
	if err != nil {
		return err
	}
	defer stopServing()
	if h.fastPaths {
		h.etcd.Store(&localEtcd{server: etcd.Server, clientURL: config.AdvertiseClientUrls[0].String()})
		if h.virtual == nil {
			go unmapHistory(ctx, etcd.Server.Backend())
		}
	}
	client := v3client.New(etcd.Server)
	started(func(ctx context.Context) error {
		if alarms := etcd.Server.Alarms(); len(alarms) > 0 {
			return errors.New("alarm " + alarms[0].GetAlarm().String())
		}
		_, err := client.Get(ctx, "health")
		return err
	})

	select {
	case err := <-etcd.Err():
		return err
	case <-etcd.Server.StopNotify():
		return errors.New("the server stopped by itself")
	case <-ctx.Done():
		return nil
	}
}

// etcdConfig reads the arguments that a plan gives an embedded etcd. The
// lists that only etcd's own command line fills in are not among them: with
// arguments of the user's, etcd runs as a child.
func etcdConfig(args []string, log io.Writer, exit func(status int)) (*embed.Config, error) {
	config := embed.NewConfig()
	set := flag.NewFlagSet("etcd", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	config.AddFlags(set)
	if err := set.Parse(args); err != nil {
		return nil, err
	}
	config.ListenClientUrls = flags.UniqueURLsFromFlag(set, "listen-client-urls")
	config.AdvertiseClientUrls = flags.UniqueURLsFromFlag(set, "advertise-client-urls")
	config.ListenPeerUrls = flags.UniqueURLsFromFlag(set, "listen-peer-urls")
	config.AdvertisePeerUrls = flags.UniqueURLsFromFlag(set, "initial-advertise-peer-urls")

	level, err := zapcore.ParseLevel(config.LogLevel)
	if err != nil {
		return nil, err
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.AddSync(log), level)
	if level > zapcore.DebugLevel {
		core = withoutTraces{core}
	}
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(core, zap.WithFatalHook(fatalHook(exit))))
	return config, nil
}

// fatalHook ends the process after etcd has logged a fatal error.
type fatalHook func(status int)

func (exit fatalHook) OnWrite(*zapcore.CheckedEntry, []zapcore.Field) { exit(1) }

// withoutTraces drops the trace that etcd logs of each request over 100 ms, a limit that no flag moves.
type withoutTraces struct{ zapcore.Core }

func (c withoutTraces) With(fields []zapcore.Field) zapcore.Core {
	return withoutTraces{c.Core.With(fields)}
}

func (c withoutTraces) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == "trace" {
		return checked
	}
	return c.Core.Check(entry, checked)
}
