// Command linkonce finds the faults that a linker creates when it merges link-once duplicates that differ.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"linkonce/internal/memory"
	"linkonce/internal/plain"
	"linkonce/internal/safefile"
)

// The exit statuses. An action returns cli.Exit("", statusFindings) for findings; any plain error is statusUnchecked.
const (
	statusClean       = 0
	statusFindings    = 1
	statusUnchecked   = 2
	statusInterrupted = 130
)

func main() {
	memory.Pace()
	safefile.OwnsSignals.Store(true)
	memory.Ending.Store(len(os.Args) > 1 && os.Args[1] == "scan")
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run is the whole command. Actions reach the streams as c.App.Reader, c.App.Writer and c.App.ErrWriter.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := newApp()
	app.Reader, app.Writer, app.ErrWriter = stdin, stdout, stderr
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, args...))
	}
	if err == nil {
		return statusClean
	}
	for line := range strings.Lines(err.Error()) {
		complain(stderr, strings.TrimSuffix(line, "\n"))
	}
	if errors.Is(err, safefile.ErrInterrupted) {
		return statusInterrupted
	}
	//nolint:errorlint // a wrapped error of a child process has an ExitCode too
	if exit, ok := err.(cli.ExitCoder); ok {
		return exit.ExitCode()
	}
	return statusUnchecked
}

// complain writes one line of error to stderr, in the form that Xcode shows.
func complain(stderr io.Writer, message string) { remark(stderr, "error: "+message) }

// remark writes one line to stderr, where a failure has nowhere left to be reported.
func remark(stderr io.Writer, message string) {
	_, _ = fmt.Fprintln(stderr, plain.Line("linkonce: "+message))
}

func newApp() *cli.App {
	app := &cli.App{
		Name:     "linkonce",
		HelpName: "linkonce",
		Usage:    "find the bugs that a linker creates when it merges weak duplicates that differ",
		Description: `Examples:
   linkonce scan .build                   check every link of a SwiftPM build
   linkonce scan App.app --sarif out.sarif
   linkonce rules async-context-overrun   what a rule means, and the fix

Exit status: 0 checked and clean, 1 findings, 2 could not check.`,
		Version: buildVersion(),
		Commands: []*cli.Command{
			scanCommand(), explainCommand(), selftestCommand(), triageCommand(), guardCommand(), repairCommand(),
			rulesCommand(), completionCommand(),
		},
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // run decides the status
		OnUsageError:              usageError,
		Action:                    noCommand,
	}
	for _, command := range app.Commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true // a path or a program may be called "help"
	}
	return app
}
