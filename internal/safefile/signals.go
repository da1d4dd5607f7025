package safefile

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// ErrInterrupted says that a signal arrived while a file was being replaced. The file is whole.
var ErrInterrupted = errors.New("interrupted")

// OwnsSignals is set by a program that lets a signal end it. One that uses the packages may have other plans.
var OwnsSignals atomic.Bool

// catchSignals returns a channel for the signals that would end the process.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 1)
	for _, each := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(each) { // as under nohup
			signal.Notify(signals, each)
		}
	}
	return signals
}

// uninterrupted holds signals back while a temporary file exists. At any other time they end the process at once.
func uninterrupted(do func() error) error {
	signals := catchSignals()
	err := do()
	signal.Stop(signals)
	if len(signals) > 0 {
		return ErrInterrupted
	}
	return err
}

// TempDir makes a private folder, and returns the function that removes it. With OwnsSignals, a signal removes it too
// before it ends the process.
func TempDir() (path string, remove func(), err error) {
	signals := make(chan os.Signal)
	if OwnsSignals.Load() {
		signals = catchSignals()
	}
	path, err = os.MkdirTemp("", "linkonce-")
	unused, removed := make(chan struct{}), make(chan struct{})
	go func() {
		var caught os.Signal
		select {
		case caught = <-signals:
		case <-unused:
		}
		removeAll(path)
		if signal.Stop(signals); len(signals) > 0 {
			caught = <-signals
		}
		if number, ok := caught.(syscall.Signal); ok {
			_ = syscall.Kill(os.Getpid(), number)
			return // remove waits for the end, so that nobody reports the files that have gone
		}
		close(removed)
	}()
	remove = sync.OnceFunc(func() {
		close(unused)
		<-removed
	})
	if err != nil {
		remove()
	}
	return path, remove, err
}

// removeAll starts again while other goroutines still add files.
func removeAll(folder string) {
	err := os.RemoveAll(folder)
	for errors.Is(err, syscall.ENOTEMPTY) {
		err = os.RemoveAll(folder)
	}
}
