package cli

import (
	"runtime"
	"runtime/debug"
	"sync"

	"sweeptui/model"
)

// Reading results allocates mostly memory that stays in use, so garbage collection during it takes time and frees little.
// Each command picks its own remedy below: with runGCLessOften `export` needs a tenth more memory, and without it `history` takes a
// fifth more time.

// postponeFirstGC lets the heap reach 32 MB before the first collection, in place of Go's 4 MB. Later ones come as usual.
var postponeFirstGC = sync.OnceFunc(func() {
	usual := debug.SetGCPercent(800)
	garbage := new([64]byte) // the first collection finds it unused, and runs its cleanup
	runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, usual)
})

// runGCLessOften lets the heap grow fourfold between collections, until restore is called.
func runGCLessOften() (restore func()) {
	usual := debug.SetGCPercent(300)
	return func() { debug.SetGCPercent(usual) }
}

// runGCAfterReading frees the garbage from reading large results. Otherwise the collector's heap target would stay at twice the
// memory that was in use while reading, and later work would grow the heap to it.
func runGCAfterReading(results *model.Results) {
	const manyConfigs = 1000
	if len(results.Configs) >= manyConfigs {
		runtime.GC()
	}
}
