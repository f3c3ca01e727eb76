package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

const configFlag = "--config"

// SchedulerConfig returns the file that configures the scheduler, or "": that of an extra argument, else of the
// option, else of its image's arguments. The scheduler gets a copy that is connected to this cluster, as the
// file itself may lead it to a real one.
func SchedulerConfig(cluster *v1alpha1.KwokctlConfiguration) string {
	b := builder{cluster: cluster, options: cluster.Options}
	if !b.has(componentname.KubeScheduler) {
		return ""
	}
	// Any other argument would hide those of an image's CMD.
	extra, _ := b.extraArgs(componentname.KubeScheduler).last("config")
	args := defaults{}
	args.setIf("config", cmp.Or(extra, b.options.KubeSchedulerConfig))
	scheduler := Component{
		Name: componentname.KubeScheduler, Path: b.program(componentname.KubeScheduler).Path, Args: args.with(nil).render(),
		Image: config.ImageOf(cluster, componentname.KubeScheduler), Mounts: config.MountsOf(cluster, componentname.KubeScheduler),
	}
	words := scheduler.Args
	// A dry run may not have the image, and a launch reports any other error.
	if process, err := scheduler.Process(); err == nil {
		words = process.Args
	}
	for index, word := range slices.Backward(words) {
		if file, is := strings.CutPrefix(word, configFlag+"="); is {
			return file
		}
		if word == configFlag && index+1 < len(words) {
			return words[index+1]
		}
	}
	return ""
}
