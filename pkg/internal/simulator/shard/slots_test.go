package shard

import (
	"fmt"
	"testing"
)

func TestAssignIsEvenAndMovesLittle(t *testing.T) {
	var replicas []string
	var before map[string]slots
	for size := 1; size <= 12; size++ {
		replicas = append(replicas, fmt.Sprint("replica-", size))
		byReplica := assign(replicas)
		var all slots
		moved := 0
		for _, replica := range replicas {
			own := byReplica[replica]
			if extra := own.count() - nodeSlots/size; extra < 0 || extra > 1 || !own.within(all).empty() {
				t.Errorf("%s of %d has %d slots, of which %d are another's", replica, size, own.count(), own.within(all).count())
			}
			all, moved = all.with(own), moved+before[replica].without(own).count()
		}
		if all.count() != nodeSlots || all.has(leaderSlot) {
			t.Errorf("%d replicas have the slots %s", size, all)
		}
		if needed := nodeSlots / size; moved > 2*needed {
			t.Errorf("replica %d moved %d slots, where %d must", size, moved, needed)
		}
		before = byReplica
	}
}

// Old and new replicas run side by side in a rolling update.
func TestSlotsAreStable(t *testing.T) {
	// The SHA-256 of "abc" begins with ba.
	if got := slotOf("abc"); got != 0xba {
		t.Errorf("the slot of abc is %#x", got)
	}
	var some slots
	some.add(1)
	some.add(leaderSlot)
	if text := fmt.Sprintf("02%062d01", 0); some.String() != text || parseSlots(text) != some {
		t.Errorf("%s is written as %s and read as %s", text, some, parseSlots(text))
	}
	for _, text := range []string{"", "00", "not hex"} {
		if got := parseSlots(text); got.count() != nodeSlots || !got.has(leaderSlot) {
			t.Errorf("the unreadable claim %q is taken for %s, not for all", text, got)
		}
	}
}
