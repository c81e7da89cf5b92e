package cli

import (
	"runtime"
	"runtime/debug"
	"sync"

	"sweeptui/model"
)

// Reading results allocates mostly memory that stays in use, so garbage collection during it takes time and frees little.
// No one of these rules suits all commands: collecting seldom costs an export a tenth more memory, and collecting as usual costs a
// history a fifth more time.

// postponeFirstCollection lets the heap reach 32 MB before the first collection, in place of Go's 4 MB. Later ones come as usual.
var postponeFirstCollection = sync.OnceFunc(func() {
	usual := debug.SetGCPercent(800)
	garbage := new([64]byte) // the first collection finds it unused, and runs its cleanup
	runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, usual)
})

// collectSeldom lets the heap grow fourfold between collections, until restore is called.
func collectSeldom() (restore func()) {
	usual := debug.SetGCPercent(300)
	return func() { debug.SetGCPercent(usual) }
}

// collectAfterReading frees what it took to read large results, before more work. Otherwise the collector's goal would stay at
// twice all of that, and the heap would grow to it.
func collectAfterReading(results *model.Results) {
	const manyConfigs = 1000
	if len(results.Configs) >= manyConfigs {
		runtime.GC()
	}
}
