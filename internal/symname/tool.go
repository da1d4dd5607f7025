package symname

import (
	"context"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"linkonce/internal/swift/mangling"
	"linkonce/internal/work"
)

const toolTimeout = 10 * time.Second

var (
	// swift-demangle garbles a name that holds LLVM's numbering, as in "…TA.13Tu".
	numbering = regexp.MustCompile(`\.\d+`)
	// It reads its input as text with names in it, so only these characters make one name.
	oneWord = regexp.MustCompile(`^[\w$.]+$`)
)

// ReadableAll returns the readable form of each name. Swift names go through one call of swift-demangle where that is
// installed, since it knows manglings newer than ours; whatever it does not answer is left to Readable.
func ReadableAll(pool *work.Pool, names []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	return readableAll(ctx, pool, names)
}

func readableAll(ctx context.Context, pool *work.Pool, names []string) []string {
	readable := askTool(ctx, names)
	pool.Each(len(names), func(_, i int) {
		if readable[i] == "" {
			readable[i] = Readable(names[i])
		}
	})
	return readable
}

// askTool returns swift-demangle's answer for each name, which is empty if it has none, is absent or fails.
func askTool(ctx context.Context, names []string) []string {
	readable := make([]string, len(names))
	if !slices.ContainsFunc(names, mangling.Is) {
		return readable
	}
	command := exec.CommandContext(ctx, "swift-demangle", "--simplified")
	if command.Err != nil && runtime.GOOS == "darwin" { // Xcode keeps it off PATH
		command = exec.CommandContext(ctx, "xcrun", "swift-demangle", "--simplified")
	}
	if command.Err != nil {
		return readable
	}
	var asked []int
	var questions []string
	for i, name := range names {
		if mangling.Is(name) && oneWord.MatchString(name) {
			asked = append(asked, i)
			questions = append(questions, numbering.ReplaceAllString(name, ""))
		}
	}
	command.Stdin = strings.NewReader(strings.Join(questions, "\n") + "\n")
	command.WaitDelay = time.Second
	output, err := command.Output()
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(answers) != len(questions) {
		return readable
	}
	for i, answer := range answers {
		if answer != questions[i] {
			readable[asked[i]] = mangling.Clip(answer)
		}
	}
	return readable
}
