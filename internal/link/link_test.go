package link

import (
	"slices"
	"testing"

	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const closure = "$s5PacerAAC3napAByxGySdYaYbKc_tcfcfA_ySdYaYbKcfU_"

func TestWinnerGoesByTheBinaryAndNotByOrder(t *testing.T) {
	for _, c := range []struct {
		folder, binary, name string
		want                 []string
	}{
		{"sleep-swift6.0-arm64-macos", "split", closure, []string{"Pacer.o"}},
		{"sleep-swift6.0-arm64-macos", "split", closure + "Tu", []string{"Second.o"}},
		{"sleep-swift6.0-arm64-macos", "reversed", closure, []string{"Main.o"}},
		{"sleep-swift6.0-x86_64-macos", "split", closure, []string{"Pacer.o"}},
		// ELF has no debug map, and these two copies are the same.
		{"sleep-swift6.0-x86_64-linux", "reversed", closure, []string{"Main.o", "Second.o"}},
		{"sleep-swift6.0-arm64-macos", "split-stripped", closure, nil},
	} {
		from := &Inputs{Binary: testutil.File(t, c.folder, c.binary)}
		for _, name := range []string{"Main.o", "Second.o", "Pacer.o"} {
			from.Objects = append(from.Objects, testutil.File(t, c.folder, name))
		}
		l := Index(&work.Pool{Context: t.Context()}, from)
		winner, err := l.Winner(l.Group(c.name))
		var got []string
		for _, candidate := range winner.Candidates {
			got = append(got, candidate.File.Name)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s/%s %s: got %v, %v, want %v", c.folder, c.binary, c.name, got, err, c.want)
		}
	}
}

func TestACopyThatWasMadeLocalCompetesWithNothing(t *testing.T) {
	copies := func(second string) (most int) {
		const folder = "deploy-swift6.3-arm64-macos"
		from := &Inputs{}
		from.Objects = append(from.Objects, testutil.File(t, folder, "App.o"), testutil.File(t, folder, second))
		for _, group := range Index(&work.Pool{Context: t.Context()}, from).Groups() {
			if group.Name[len(group.Name)-2:] == "Tu" {
				most = max(most, len(group.Copies))
			}
		}
		return most
	}
	if plain, prelinked := copies("Heartbeat.o"), copies("Heartbeat-module.o"); plain != 2 || prelinked != 1 {
		t.Errorf("got %d and %d copies, want 2 and 1", plain, prelinked)
	}
}
