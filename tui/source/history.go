package source

import "sweeptui/results/report"

// A History is the trend of each config over several runs, with the warnings from reading those runs.
type History struct {
	*report.History
	Warnings []string
}
