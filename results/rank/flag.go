package rank

import (
	"slices"
	"strings"
)

// A FlagName is a kind of fault that a row (a config in a ranking) can have.
type FlagName string

const (
	FlagReplaced   FlagName = "replaced"   // an edit of the sweep took it out of the plan
	FlagPending    FlagName = "pending"    // no trial yet
	FlagInvalid    FlagName = "invalid"    // no trial is valid
	FlagCut        FlagName = "cut"        // its trial was stopped early, having clearly missed a limit
	FlagErrors     FlagName = "errors"     // too many requests failed
	FlagShort      FlagName = "short"      // replies were shorter than asked for
	FlagTokens     FlagName = "tokens"     // the server's token counts differ from what was sent and asked for
	FlagContext    FlagName = "context"    // conversations ended early, as at the server's limit on context
	FlagOverloaded FlagName = "overloaded" // the server did not keep up with an open loop
	FlagQueueing   FlagName = "queueing"   // a closed loop's requests mostly waited in a queue
	FlagSLO        FlagName = "slo"        // it misses a limit
	FlagEval       FlagName = "eval"       // its accuracy eval failed or scored too low
	FlagProbe      FlagName = "probe"      // a load that a search tried, but did not end on
	FlagMissing    FlagName = "missing"    // it lacks the ranked figure
	FlagClient     FlagName = "client"     // the load client was the bottleneck
	FlagUnsteady   FlagName = "unsteady"   // its trials are too short for a steady window
)

// relativeFlags are the flags that can come from comparing a config with other configs.
var relativeFlags = []FlagName{FlagShort, FlagTokens, FlagContext, FlagOverloaded, FlagQueueing, FlagProbe}

// A Flag is a fault or a warning on a row, with the reason in words.
type Flag struct {
	Name     FlagName `json:"flag"`
	Reason   string   `json:"reason"`   // may quote a server, so a terminal needs [display.Printable]
	Excludes bool     `json:"excludes"` // the row does not rank, unless the user asks to rank all rows; false for a mere warning
}

func (r *Row) exclude(name FlagName, reason string) {
	r.Flags = append(r.Flags, Flag{Name: name, Reason: reason, Excludes: true})
}

func (r *Row) warn(name FlagName, reason string) {
	r.Flags = append(r.Flags, Flag{Name: name, Reason: reason})
}

// Has reports whether the row carries a flag.
func (r *Row) Has(name FlagName) bool {
	return slices.ContainsFunc(r.Flags, func(f Flag) bool { return f.Name == name })
}

// FlagNames lists the row's flags.
func (r *Row) FlagNames() []string {
	names := make([]string, len(r.Flags))
	for i, f := range r.Flags {
		names[i] = string(f.Name)
	}
	return names
}

// Flagged returns the flags that came from comparison with other configs, as name and reason.
// Saved in [model.Config.Flagged], they keep the row's judgement the same when it is read without those configs.
func (r *Row) Flagged() map[string]string {
	flagged := map[string]string{}
	for _, f := range r.Flags {
		if slices.Contains(relativeFlags, f.Name) && (f.Excludes || f.Name == FlagQueueing) {
			flagged[string(f.Name)] = f.Reason
		}
	}
	return flagged
}

// Reasons joins the reasons of all the row's flags.
func (r *Row) Reasons() string { return reasons(r.Flags) }

func reasons(flags []Flag) string {
	parts := make([]string, len(flags))
	for i, f := range flags {
		parts[i] = f.Reason
	}
	return strings.Join(parts, "; ")
}

// ExcludingFlags returns the flags that exclude the row, other than those named.
func (r *Row) ExcludingFlags(except ...FlagName) (faults []Flag) {
	for _, f := range r.Flags {
		if f.Excludes && !slices.Contains(except, f.Name) {
			faults = append(faults, f)
		}
	}
	return faults
}

// eligible reports whether no flag excludes the row.
func (r *Row) eligible() bool { return r.eligibleDespite() }

// eligibleDespite reports whether no flag excludes the row, other than those named.
func (r *Row) eligibleDespite(except ...FlagName) bool {
	return !slices.ContainsFunc(r.Flags, func(f Flag) bool { return f.Excludes && !slices.Contains(except, f.Name) })
}
