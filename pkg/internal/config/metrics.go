package config

import (
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage/series"
)

func (l *loader) checkMetrics() {
	language := usage.NewLanguage()
	for _, object := range l.KwokObjects {
		if err := series.Check(language, object.Object); err != nil {
			l.fail(object.Source+": "+object.Kind+" "+object.Object.GetName(), err)
		}
	}
}
