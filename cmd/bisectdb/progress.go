package main

import (
	"time"

	"github.com/cheggaaa/pb/v3"
	"github.com/spf13/cobra"
)

const eraseLine = "\r\x1b[K"

// A progress is a bar on standard error. It draws nothing unless that is a terminal.
type progress struct {
	*pb.ProgressBar
	cmd *cobra.Command
}

// startProgress starts a bar that counts up to total, or without an end if that is 0.
func startProgress(cmd *cobra.Command, label string, total int64) progress {
	layout := `{{string . "label"}} {{counters .}} {{bar . "[" "=" ">" " " "]"}} {{percent . "%.0f%%"}} {{speed . "%s/s" "?/s"}} {{rtime . "%s left" "%s" "?"}}`
	if total == 0 {
		layout = `{{string . "label"}} {{counters .}} {{speed . "%s/s" "?/s"}} {{etime .}}`
	}
	bar := pb.New64(total).SetTemplateString(layout).SetWriter(cmd.ErrOrStderr()).
		SetRefreshRate(200*time.Millisecond).SetMaxWidth(100).
		Set("label", label).Set(pb.CleanOnFinish, true)
	if isTerminal(cmd.ErrOrStderr()) {
		bar.Start()
	}
	return progress{bar, cmd}
}

// silentProgress is for work that is too short for a bar.
func silentProgress(cmd *cobra.Command) progress { return progress{pb.New(0), cmd} }

// inBytes makes the bar show its counts as sizes.
func (p progress) inBytes() progress {
	p.Set(pb.Bytes, true).Set(pb.SIBytesPrefix, true)
	return p
}

// stop takes the bar off the screen.
func (p progress) stop() {
	if p.IsStarted() {
		p.Finish()
		p.cmd.PrintErr(eraseLine) // with the ^C that the terminal may have echoed
	}
}

// wait replaces the bar with a label and a clock, for a last step whose length is unknown.
func (p progress) wait(label string) {
	p.Set("label", label).SetTemplateString(`{{string . "label"}}, {{etime .}} in all`)
}

// note prints a line in the bar's place. The bar comes back below it.
func (p progress) note(format string, args ...any) {
	if p.IsStarted() {
		p.cmd.PrintErr(eraseLine)
	}
	note(p.cmd, format, args...)
}
