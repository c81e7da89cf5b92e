// Package tui is the root of sweeptui's screens: the one Bubble Tea model, and the routing between screens.
//
// The app (app.go) keeps a stack of screens, with the dialog, the prompt, the footer and the tasks over them.
// A sourceScreen (source_screen.go) shows one [source.Source], which is a run or some saved results. It reads the source in
// the background, and hands an immutable snapshot to the tab in view. routes.go lists all screens.
//
// Only Update changes state, and drawing changes none. All I/O, and all work that takes a pass over
// a run's results, happens in the background and comes back as a message.
package tui

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"sweeptui/results"
	"sweeptui/tui/source"
)

// Options say what to show.
type Options struct {
	// Paths are runs, result files, folders or zips. A single run is followed live. With no path, the list of runs opens.
	Paths []string
	// Adjustments, such as the price of a GPU-hour, apply to the results in Paths.
	Adjustments results.Adjustments
	// History is the trend of figures over several runs. If it is set, it is shown in place of Paths.
	History *source.History
}

// Exit says what was open when the user left.
type Exit struct {
	LiveRun string // the location of a run that goes on; empty if there is none
}

// framesPerSecond is the most that Bubble Tea allows. A finished frame waits for the next tick, so fewer would add up to 17 ms to every key.
const framesPerSecond = 120

// Show runs the screens until the user leaves or ctx ends. It returns an error if Paths cannot be read.
func Show(ctx context.Context, options Options) (Exit, error) {
	a := newApp(ctx, firstScreen(ctx, options))
	_, err := tea.NewProgram(a, tea.WithContext(ctx), tea.WithFPS(framesPerSecond)).Run()
	if errors.Is(err, tea.ErrInterrupted) || ctx.Err() != nil {
		err = nil
	}
	var left Exit
	if snapshot := a.snapshot(); snapshot != nil && snapshot.Run.Live() {
		left.LiveRun = snapshot.Locations[0]
	}
	return left, errors.Join(a.fatal, err)
}
