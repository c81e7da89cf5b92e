package stats

import (
	"flag"

	"sweeptui/model"
)

var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/metrics.md")

var ttft, tpot, e2e = model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.E2E.At(model.Mean)
