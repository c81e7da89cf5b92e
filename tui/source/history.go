package source

import "sweeptui/results/report"

// A History is runs that have been read and followed, with what went wrong in reading them.
type History struct {
	*report.History
	Warnings []string
}
