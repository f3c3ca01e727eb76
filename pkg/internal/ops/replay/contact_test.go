package replay

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyALongOutageEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answer error
		cluster := contact{ask: func(context.Context) error { return answer }, timeout: time.Minute}
		for i, phase := range []struct {
			answer, want error
			seconds      int
		}{
			{nil, nil, 90},
			{syscall.ECONNREFUSED, nil, 50},
			{nil, nil, 10},
			{syscall.ECONNREFUSED, nil, 50},
			{syscall.ECONNREFUSED, syscall.ECONNREFUSED, 20},
		} {
			answer = phase.answer
			var err error
			for second := 0; second < phase.seconds && err == nil; second++ {
				time.Sleep(time.Second)
				err = cluster.check(t.Context(), time.Now())
			}
			if !errors.Is(err, phase.want) {
				t.Fatalf("phase %d: got %v, want %v", i, err, phase.want)
			}
		}
	})
}
