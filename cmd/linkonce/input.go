package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"linkonce/detect"
)

// inputFlags are the flags of every command that takes a PATH.
func inputFlags() []cli.Flag {
	return []cli.Flag{
		files("objects", "read link inputs, in link order, from `FILE` (- is standard input)"),
		option("no-discover", "read only what is named, not the debug map or the build system's lists"),
		files("plugin", "have the program open `PATH`: a library, a folder or a package; repeat in load order"),
		files("global-plugin", "as --plugin, but open `PATH` first, and with RTLD_GLOBAL"),
		option("together", "take the libraries that no program loads as linked into one"),
		files("library-path", "search `DIR` for libraries first, as LD_LIBRARY_PATH or DYLD_LIBRARY_PATH would"),
		file("sysroot", "look for absolute paths, the loader's default folders and debug files under `DIR`"),
		&cli.StringFlag{Name: "arch", DefaultText: "all", Usage: "check only the slice `NAME` of universal files"},
		file("source-root", "give locations relative to `DIR` (default: the git checkout, else the working folder)"),
		&cli.IntFlag{Name: "jobs", DefaultText: "one a core", Usage: "use `N` workers"},
		option("timings", "print the time of each pass to standard error"),
	}
}

// withInputs calls a function like detect.Scan with the options that inputFlags give for the paths.
// It shows progress meanwhile, and prints the timings afterwards.
func withInputs[T any](
	c *cli.Context, paths []string, use func(context.Context, detect.Options) (T, error),
) (T, error) {
	if jobs := c.Int("jobs"); jobs < 0 {
		var none T
		return none, fmt.Errorf("--jobs %d: want a positive number, or 0 for one a core", jobs)
	}
	meter := startMeter()
	if c.Bool("timings") {
		defer meter.WriteTimings(c.App.ErrWriter)
	}
	if isTerminal(c.App.ErrWriter) {
		defer meter.Show(c.App.ErrWriter)()
	}
	return use(c.Context, detect.Options{
		Paths:         paths,
		ObjectLists:   c.StringSlice("objects"),
		Stdin:         c.App.Reader,
		NoDiscover:    c.Bool("no-discover"),
		Arch:          c.String("arch"),
		SourceRoot:    c.String("source-root"),
		Jobs:          c.Int("jobs"),
		Plugins:       c.StringSlice("plugin"),
		GlobalPlugins: c.StringSlice("global-plugin"),
		Together:      c.Bool("together"),
		LibraryPaths:  c.StringSlice("library-path"),
		Sysroot:       c.String("sysroot"),
		PassStarted:   meter.PassStarted,
		PassEnded:     meter.PassEnded,
	})
}
