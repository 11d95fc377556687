package heap

import "testing"

func TestGarbageGetsTheSameRoomWithinBounds(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, room / 2: 100, 2 * room: 50, 4 * room: 25, 100 * room: 20} {
		if got := percentFor(live); got != want {
			t.Errorf("with %d bytes live, GOGC is %d, not %d", live, got, want)
		}
	}
}
