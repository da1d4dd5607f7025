package run

import (
	"maps"
	"slices"

	"linkonce/internal/link"
	"linkonce/internal/load"
	"linkonce/internal/object"
)

// waitingRoom holds back the link of a library until a program loads it. One pass over the code then serves both,
// and it sees as far into other libraries in a large build as in a small one.
type waitingRoom struct {
	check func([]*link.Inputs, []*link.Program)

	arrivals map[*link.Inputs]int // of those that wait: the place of each among all
	count    int
	byBinary map[*object.File]*link.Inputs
}

func newWaitingRoom(check func([]*link.Inputs, []*link.Program)) *waitingRoom {
	return &waitingRoom{check: check, arrivals: map[*link.Inputs]int{}, byBinary: map[*object.File]*link.Inputs{}}
}

// admit adds links, and checks some programs with the links that they load. An executable comes with its programs, if
// it has any, and the loader is about to let go of it.
func (w *waitingRoom) admit(links []*link.Inputs, programs []*link.Program) {
	var executables []*link.Inputs
	for _, l := range links {
		w.arrivals[l], w.byBinary[l.Binary] = w.count, l
		if w.count++; isExecutable(l.Binary) {
			executables = append(executables, l)
		}
	}
	for batch := range slices.Chunk(programs, load.BatchSize) {
		var loaded []*link.Inputs
		for _, program := range batch {
			for _, image := range program.Images {
				if l := w.byBinary[image.File]; l != nil {
					loaded = append(loaded, l)
					delete(w.byBinary, image.File) // others of the batch may load it too
				}
			}
		}
		w.check(w.release(loaded), batch)
	}
	w.checkAlone(executables)
}

// close checks the links that no program has taken.
func (w *waitingRoom) close() { w.checkAlone(slices.Collect(maps.Keys(w.arrivals))) }

func (w *waitingRoom) checkAlone(links []*link.Inputs) {
	isInner := map[*link.Inputs]bool{}
	for _, l := range links {
		for _, inner := range l.Inner {
			isInner[inner] = true
		}
	}
	links = w.inOrder(slices.DeleteFunc(links, func(l *link.Inputs) bool { return isInner[l] }))
	for batch := range slices.Chunk(links, load.BatchSize) {
		w.check(w.release(batch), nil)
	}
}

// release ends the wait of some links, and of the prelinks in them.
func (w *waitingRoom) release(links []*link.Inputs) []*link.Inputs {
	links = w.inOrder(slices.Clone(withInner(links)))
	for _, l := range links {
		delete(w.arrivals, l)
		delete(w.byBinary, l.Binary)
	}
	return links
}

// inOrder returns those of some links that wait, in the order of their arrival.
func (w *waitingRoom) inOrder(links []*link.Inputs) []*link.Inputs {
	links = slices.DeleteFunc(links, func(l *link.Inputs) bool { _, waits := w.arrivals[l]; return !waits })
	slices.SortFunc(links, func(a, b *link.Inputs) int { return w.arrivals[a] - w.arrivals[b] })
	return links
}

func isExecutable(binary *object.File) bool {
	if binary == nil || !binary.Linked() {
		return false
	}
	dynamic, err := binary.Dynamic()
	return err == nil && dynamic.Runnable
}
