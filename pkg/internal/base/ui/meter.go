package ui

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// rateWindow is short, so that work which stalls soon shows a rate of 0.
const rateWindow = 5 * time.Second

// meter tracks a step's progress and rate.
type meter struct {
	mu          sync.Mutex
	done, total int
	unit        string
	// history reaches just beyond rateWindow. It is empty until the first set.
	history []reading
	// text and share, once described, replace the count.
	text  string
	share float64
}

type reading struct {
	at   time.Time
	done int
}

func (m *meter) set(done, total int, unit string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The rate is measured from the first report, and again whenever the count goes down.
	if len(m.history) == 0 || done < m.done {
		m.history = []reading{{time.Now(), done}}
	}
	m.done, m.total, m.unit = done, total, unit
}

func (m *meter) describe(text string, share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text, m.share = text, min(share, 1)
}

// read gives text such as "412/1000 pods, 96/s" and the share that is done, which is negative if unknown.
func (m *meter) read() (text string, share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.text != "" {
		return m.text, m.share
	}
	if len(m.history) == 0 {
		return "", -1
	}
	now := time.Now()
	m.history = append(m.history, reading{now, m.done})
	for now.Sub(m.history[1].at) >= rateWindow {
		m.history = m.history[1:]
	}
	text, share = fmt.Sprint(m.done), -1
	if m.total > 0 {
		text, share = fmt.Sprintf("%d/%d", m.done, m.total), min(1, float64(m.done)/float64(m.total))
	}
	text = strings.TrimSpace(text + " " + m.unit)
	if first := m.history[0]; now.Sub(first.at) >= meterDelay/2 {
		rate, decimals := float64(m.done-first.done)/now.Sub(first.at).Seconds(), 0
		if 0 < rate && rate < 10 {
			decimals = 1
		}
		text += fmt.Sprintf(", %.*f/s", decimals, rate)
	}
	return text, share
}
